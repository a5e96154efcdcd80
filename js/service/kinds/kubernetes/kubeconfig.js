// A kubeconfig's text, and the context that it selects. A message may name an entry, but never quotes a value.
const yaml = require('js-yaml')
const { z } = require('zod')
const { environmentError } = require('../../../errors')
const { cleanWord } = require('../../../typed')

const MAX_LISTED_CONTEXTS = 10
const MAX_SHOWN_CHARS = 100

/** kubectl writes an empty string or null for what is not set. */
const word = z.string().nullish().transform((value) => value || undefined)

const cluster = z.object({
  'server': word,
  'tls-server-name': word,
  'proxy-url': word,
  'certificate-authority': word,
  'certificate-authority-data': word,
  'insecure-skip-tls-verify': word,
})

const user = z.object({
  'client-certificate': word,
  'client-certificate-data': word,
  'client-key': word,
  'client-key-data': word,
  'token': word,
  'tokenFile': word,
  'as': word,
  'exec': z.unknown(),
  'auth-provider': z.unknown(),
})

const context = z.object({ cluster: word, user: word, namespace: word })
const entries = z.array(z.object({ name: word }).passthrough()).nullish().transform((list) => list ?? [])
const document = z.object({ 'clusters': entries, 'users': entries, 'contexts': entries, 'current-context': word })

/** @typedef {{ name: string, namespace?: string, cluster: z.output<cluster>, user: z.output<user> }} Context */

/** Every scalar stays text, so that a name such as 0123 or a token of digits is not taken for a number. */
const SCHEMA = yaml.FAILSAFE_SCHEMA.extend({
  implicit: [
    new yaml.Type('tag:yaml.org,2002:null', {
      kind: 'scalar', resolve: (text) => /^(?:~|null)$/.test(text), construct: () => null,
    }),
    new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
  ],
})

/**
 * @param {string} reason
 * @param {string} problem
 */
const unusable = (reason, problem) => environmentError('INVALID', `read the kubeconfig: ${problem}`, { reason })

/** @param {string | undefined} name */
const show = (name = '') => JSON.stringify(name.slice(0, MAX_SHOWN_CHARS))

/**
 * Takes off what chats and web pages add: a code fence, invisible marks, and spaces that do not break.
 * @param {string} pasted
 */
function cleanPaste(pasted) {
  return pasted.replace(/[\u200B\u200E\u200F\u202A-\u202E\u2060-\u2069\uFEFF]/g, '').replaceAll('\u00A0', ' ')
    .replace(/^[ \t]*```\w*[ \t]*$/gm, '')
}

/** @param {string} text */
function load(text) {
  try {
    return yaml.loadAll(cleanPaste(text), null, { schema: SCHEMA }).filter(Boolean)
  } catch (error) {
    // The library's message quotes the lines around the fault.
    const line = error instanceof yaml.YAMLException ? ` at line ${error.mark.line + 1}` : ''
    throw unusable('kubernetes.bad-kubeconfig', `it is not valid YAML${line}`)
  }
}

/**
 * @template {z.ZodTypeAny} S
 * @param {S} shape
 * @param {unknown} value
 * @param {string} subject
 * @returns {z.output<S>}
 */
function check(shape, value, subject) {
  const result = shape.safeParse(value)
  if (result.success) return result.data
  throw unusable('kubernetes.bad-kubeconfig', `${result.error.issues[0].path.join('.') || subject} has the wrong form`)
}

/**
 * The setting `context` has been cleaned, as all typed words are.
 * @param {z.output<entries>} list
 * @param {string | undefined} name
 */
function findEntry(list, name) {
  const exact = list.filter((entry) => entry.name === name)
  const [found, second] = exact.length > 0 ? exact : list.filter((entry) => cleanWord(entry.name ?? '') === name)
  if (second) throw unusable('kubernetes.bad-kubeconfig', `two entries are named ${show(name)}`)
  return found
}

/**
 * @param {z.output<document>} config
 * @param {string | undefined} chosen
 */
function findContext({ contexts, 'current-context': current }, chosen) {
  const name = chosen ?? current
  const found = name === undefined && contexts.length === 1 ? contexts[0] : findEntry(contexts, name)
  if (found) return found
  const names = contexts.slice(0, MAX_LISTED_CONTEXTS).map((each) => show(each.name)).join(', ')
  const problem = name === undefined ? 'has no current context' : `has no context ${show(name)}`
  throw environmentError('INVALID', `context: the kubeconfig ${problem}; it has ${names}`, {
    field: 'context',
    reason: 'kubernetes.no-context',
  })
}

/**
 * Only the selected context is checked, since a file often has others that need a plugin.
 * @param {string} text
 * @param {string | undefined} chosen Without one, the current context, or else the only one.
 * @returns {Context}
 */
function selectContext(text, chosen) {
  const documents = load(text)
  if (documents.length > 1) throw unusable('kubernetes.bad-kubeconfig', `it has ${documents.length} YAML documents`)
  const config = check(document, documents[0] ?? {}, 'the text')
  if (config.contexts.length === 0) throw unusable('kubernetes.bad-kubeconfig', 'it has no contexts')
  const entry = findContext(config, chosen)
  const names = check(context, entry.context, 'the context')

  /** @param {'cluster' | 'user'} part */
  function find(part) {
    const found = findEntry(config[`${part}s`], names[part])
    if (found) return found[part] ?? {}
    throw unusable('kubernetes.bad-kubeconfig', `it lacks the ${part} of the context ${show(entry.name)}`)
  }
  return {
    name: entry.name ?? '',
    namespace: names.namespace,
    cluster: check(cluster, find('cluster'), 'the cluster'),
    user: check(user, find('user'), 'the user'),
  }
}

module.exports = { selectContext, unusable }
