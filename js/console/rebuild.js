// The page's calls that rebuild sandboxes. A rebuild goes on when the browser leaves.
const { site: input } = require('./shapes')

/**
 * @param {import('koishi').Context} ctx
 * @returns {Pick<import('./types').MethodTable, 'rebuild' | 'cancelRebuild'>}
 */
function rebuildMethods(ctx) {
  return {
    rebuild: { input, run: ({ name, conversationId }, { environment }) => environment.rebuild(name, conversationId) },
    cancelRebuild: {
      input,
      run: ({ name, conversationId }) => ctx.chatluna_environment.cancelRebuild(name, conversationId),
    },
  }
}

module.exports = { rebuildMethods }
