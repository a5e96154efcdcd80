// An ESLint rule: code that drops a failure without looking at it must say why, in a comment above or in it.

/** A comment with nothing but JSDoc's tags gives no reason. */
const TAGS_ONLY = /^[\s*]*@/
/** A comment above a member of one of these speaks for all of that member. */
const LISTS = ['Program', 'BlockStatement', 'SwitchCase', 'ClassBody', 'ObjectExpression']

/** @type {import('eslint').Rule.RuleModule} */
module.exports = {
  meta: { type: 'problem', messages: { silent: 'Report this failure, or say in a comment why it does not matter.' } },
  create(context) {
    const { sourceCode } = context

    /** @param {import('eslint').Rule.Node} node */
    function check(node) {
      if (sourceCode.getTokens(node).some(({ value }) => value === 'throw')) return
      let statement = node
      while (statement.parent && !LISTS.includes(statement.parent.type)) statement = statement.parent
      const comments = [...sourceCode.getCommentsBefore(statement), ...sourceCode.getCommentsInside(node)]
      if (comments.every(({ value }) => TAGS_ONLY.test(value))) context.report({ node, messageId: 'silent' })
    }

    return {
      'CatchClause[param=null]': check,
      'CallExpression[callee.property.name="catch"] > :function.arguments[params.length=0]': check,
      'CallExpression[callee.property.name="then"] > :function.arguments:nth-child(2)[params.length=0]': check,
      'ExpressionStatement > AwaitExpression > CallExpression[callee.property.name="allSettled"]': check,
    }
  },
}
