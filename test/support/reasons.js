// Finds the reasons that the sources give. An error's reason is a field named `reason`, in C and in JavaScript,
// so this follows backwards all that flows into that name: assignments, arguments, constants and returned values.
// It knows no function and no area.
const { tokensOf } = require('./source-tokens')

const OPENING = new Set(['(', '[', '{'])
const CLOSING = new Set([')', ']', '}'])
/** A template is taken as it is written, so a computed reason counts as one that nothing explains. */
const REASON = /^["'`]([\w${}-]+\.[\w${}.-]+)["'`]$/
const isName = (token) => typeof token === 'string' && /^(?!(if|for|while|switch|catch)$)[a-z_]\w*$/i.test(token)

/** Each pair of brackets becomes an array that begins with the opening one. Gives them all, the outermost first. */
function groupsOf(tokens) {
  const open = [['']]
  const groups = [...open]
  for (const token of tokens) {
    if (OPENING.has(token)) {
      const group = [token]
      open.at(-1).push(group)
      open.push(group)
      groups.push(group)
    } else if (!CLOSING.has(token)) open.at(-1).push(token)
    else if (open.length > 1) open.pop()
  }
  return groups
}

function split(items, separators) {
  const parts = [[]]
  for (const item of items) separators.includes(item) ? parts.push([]) : parts.at(-1).push(item)
  return parts
}

/** The expression that starts there. Without a semicolon, it ends where the next statement's keyword is. */
function expressionAt(group, start) {
  const end = group.findIndex((item, at) => at >= start && /^([,;#]|const|let|if|return|throw)$/.test(item))
  return group.slice(start, end < 0 ? undefined : end)
}

/** What a file gives to each name, whom it calls with what, and its functions' parameters. */
function flowsOf(file, text) {
  const statics = [...text.matchAll(/^static [^(=;]*\b(\w+)\(/gm)].map(([, name]) => name)
  const flows = { file, values: [], calls: [], parameters: [], statics: file.endsWith('.c') ? statics : [] }
  const groups = groupsOf(tokensOf(file, text))
  const nested = (group) => [group, ...group.filter(Array.isArray).flatMap(nested)]
  const returnedBy = (body) => nested(body).flatMap((group) => (
    group.flatMap((item, at) => (item === 'return' ? [expressionAt(group, at + 1)] : []))
  ))
  for (const group of groups) {
    group.forEach((name, at) => {
      if (!isName(name)) return
      const give = (value) => flows.values.push({ name: group[at - 1] === '.' ? `.${name}` : name, value })
      const isArray = group[at + 1]?.[0] === '['
      const [next, ...rest] = group.slice(at + (isArray ? 2 : 1), at + 6)
      if (group[at - 1] === 'define') give([next])
      if (next === '=' || next === '??=' || (next === ':' && ['{', ','].includes(group[at - 1]))) {
        give(expressionAt(group, at + (isArray ? 3 : 2)))
      }
      const isArrow = next === '=' && rest[1] === '=>'
      const [list, body] = isArrow ? [rest[0], rest[2]] : [next, rest[0]]
      if (!Array.isArray(list) || list[0] !== '(') return
      const items = split(list.slice(1), [','])
      if (!isArrow && body?.[0] !== '{') return flows.calls.push({ name, items })
      items.forEach((item, index) => {
        flows.parameters.push({ name: split(item, ['='])[0].findLast(isName), of: name, index })
      })
      if (body[0] === '{') returnedBy(body).forEach(give)
      else give(expressionAt(group, at + 4))
    })
  }
  // C fills a struct by position: `struct error` after its code, and a file's own struct anywhere.
  const hasOwnStruct = /struct[\w ]*\{[^{}]*\*reason\b/.test(text)
  for (const group of groups.filter(([opening]) => opening === '{' && /\.[ch]$/.test(file))) {
    const items = split(group.slice(1), [','])
    if (hasOwnStruct || /^FAIL_\w+$/.test(items[0])) {
      flows.values.push(...items.filter((item) => item.length === 1).map((value) => ({ name: 'reason', value })))
    }
  }
  return flows
}

/**
 * @param {Record<string, string>} sources Texts by path.
 * @returns {Map<string, string>} Each reason, with a file that gives it.
 */
function findReasons(sources) {
  const all = Object.entries(sources).map(([file, text]) => flowsOf(file, text))
  const found = new Map()
  const followed = new Set()

  function read(flows, expression) {
    const operands = split(expression, [':', '??', '||']).map((part) => split(part, ['?', '&&']))
    for (const [first, second, ...more] of operands.map((parts) => parts.at(-1))) {
      const reason = typeof first === 'string' && REASON.exec(first)?.[1]
      if (reason) found.set(reason, flows.file)
      else if (Array.isArray(first)) split(first.slice(1), [',']).forEach((item) => read(flows, item))
      else if (flows.file.endsWith('.vue') && second === '.' && more[0] === 'value') follow(flows, first) // a ref
      else if (['.', '->'].includes(more.at(-2) ?? second)) follow(flows, `.${more.at(-1)}`)
      else if (isName(first) && more.length === 0 && (!second || Array.isArray(second))) follow(flows, first)
    }
  }

  /** Any file may give a value to a constant or to a member. */
  function follow(flows, name) {
    if (followed.has(`${flows.file} ${name}`)) return
    followed.add(`${flows.file} ${name}`)
    for (const each of /^[A-Z_\d]+$|^\./.test(name) ? all : [flows]) {
      for (const { value } of each.values.filter((given) => given.name === name)) read(each, value)
    }
    for (const { of, index } of flows.parameters.filter((parameter) => parameter.name === name)) {
      for (const caller of flows.statics.includes(of) ? [flows] : all) {
        for (const { items } of caller.calls.filter((call) => call.name === of)) read(caller, items[index] ?? [])
      }
    }
  }

  for (const flows of all) follow(flows, 'reason')
  follow(all[0], '.reason')
  return found
}

module.exports = { findReasons }
