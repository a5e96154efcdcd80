// Tells a mistyped `machine` command, which gets a hint, from a sentence that starts with the word, which is chat.
/** @import { Argv, Context, Next, Session } from 'koishi' */

/** The word, what joins it to the next, that word, and the rest. A Chinese keyboard types 。 for a dot. */
const START = /^machine([.。]|\s+)([a-z]{1,32})(.{0,200})/is
/** One slip in a word of four letters or more. After a dot, which no sentence has, somewhat more. */
const MIN_SIMILARITY = { spaced: 0.75, dotted: 0.6 }

/** @param {string} word */
const lettersOf = (word) => [...word].sort().join('')

/**
 * What a message says after its prefix.
 * @param {Session} session
 */
const textOf = ({ stripped: { content, prefix } }) => content.slice(prefix?.length)

/**
 * The subcommand that a text is close to, if any.
 * @param {Context} ctx
 * @param {string} text
 */
function guessSubcommand(ctx, text) {
  const [, joint, typed, rest] = START.exec(text) ?? []
  if (!typed) return undefined
  const word = typed.toLowerCase()
  const isDotted = joint.trim() !== ''
  const minSimilarity = MIN_SIMILARITY[isDotted ? 'dotted' : 'spaced']
  const words = rest.split(/\s+/).filter(Boolean)
  // More words than a command takes make a sentence.
  const names = ctx.$commander.get('machine').children
    .filter((command) => isDotted || (!/^\S/.test(rest) && words.length <= command._arguments.length))
    .map(({ name }) => name.slice('machine.'.length))
  return names.find((name) => lettersOf(name) === lettersOf(word) || ctx.i18n.compare(name, word, { minSimilarity }))
    ?? names.find((name) => isDotted && word.startsWith(name))
}

/**
 * Whether Koishi took a sentence for a command, as it does "machine learning" and "machine jobs are scarce".
 * @param {Argv} argv
 */
function isSentence({ root, session, command, args = [] }) {
  if (!root || !session || !command || args.length <= command._arguments.length) return false
  if (command.name === 'machine') return true
  const takesCode = command._arguments.some(({ required }) => required)
  return !takesCode && !session.stripped.prefix && /^machine\s/i.test(textOf(session))
}

/**
 * Sends each hint by running `machine` with an argument, so that Koishi's checks of a command apply to it.
 * @param {Context} ctx
 * @returns {(argv: Argv) => Next | undefined} For a sentence, gives the way to pass it on to the later middlewares.
 */
function hintAtMistakes(ctx) {
  /**
   * @param {Session} session
   * @param {string} text
   * @param {boolean} hasPrefix No sentence has one.
   */
  function hint(session, text, hasPrefix) {
    const guess = guessSubcommand(ctx, text)
    if (!guess && !(hasPrefix && /^machine[.。\s]/i.test(text))) return undefined
    return session.execute({ name: 'machine', args: [guess ?? ''] })
  }

  // A command's own `next` loops until Koishi's stack overflows, unless some middleware ends the chain.
  /** @type {WeakMap<Session['event'], Next>} */
  const continuations = new WeakMap()
  ctx.middleware((session, next) => {
    continuations.set(session.event, next)
    return next()
  }, true)

  ctx.middleware((session, next) => (
    (session.argv && hint(session, textOf(session), Boolean(session.stripped.prefix))) ?? next()
  ))

  // Telegram's commands pass no middleware.
  ctx.on('interaction/command', (session) => {
    if (session.argv && !session.argv.command) hint(session, session.content ?? '', true)
  })

  return (argv) => (argv.session && isSentence(argv) ? continuations.get(argv.session.event) : undefined)
}

module.exports = { guessSubcommand, hintAtMistakes }
