// Tells a mistyped `machine` command, which gets a hint, from a sentence that starts with the word, which is chat.
/** @import { Context, Next, Session } from 'koishi' */

/** The word, what joins it to the next, that word, and the rest. A Chinese keyboard types 。 for a dot. */
const START = /^machine([.。]|\s+)([a-z]{1,32})(.{0,200})/is
/** One slip in a word of four letters or more. After a dot, which no sentence has, somewhat more. */
const MIN_SIMILARITY = { spaced: 0.75, dotted: 0.6 }
/** More words than any command takes make a sentence. */
const MAX_ARGUMENTS = 2

/** @param {string} word */
const lettersOf = (word) => [...word].sort().join('')

/**
 * The subcommand that a text is closest to, if it is close to any.
 * @param {Context} ctx
 * @param {string[]} names
 * @param {string} text
 */
function guessSubcommand(ctx, names, text) {
  const [, joint, typed, rest] = START.exec(text) ?? []
  if (!typed) return undefined
  const word = typed.toLowerCase()
  const isDotted = joint.trim() !== ''
  if (!isDotted && (rest.trim().split(/\s+/).length > MAX_ARGUMENTS || /^\S/.test(rest))) return undefined
  const minSimilarity = MIN_SIMILARITY[isDotted ? 'dotted' : 'spaced']
  return names.find((name) => lettersOf(name) === lettersOf(word) || ctx.i18n.compare(name, word, { minSimilarity }))
    ?? names.find((name) => isDotted && word.startsWith(name))
}

/**
 * Sends the hint by running `machine` with an argument, so that Koishi's checks of a command apply to it.
 * @param {Context} ctx
 * @param {string[]} names The subcommands.
 * @returns {(session: Session) => Next | undefined} Gives, once, the way to pass a message that
 *   Koishi took for the command `machine` on to the later middlewares.
 */
function hintAtMistakes(ctx, names) {
  /**
   * @param {Session} session
   * @param {string} text
   * @param {boolean} isCommand Whether it was typed with a prefix.
   */
  function hint(session, text, isCommand) {
    const guess = guessSubcommand(ctx, names, text)
    if (!guess && !(isCommand && /^machine[.。\s]/i.test(text))) return undefined
    return session.execute({ name: 'machine', args: [guess ?? ''] })
  }

  // A command's own `next` loops until Koishi's stack overflows, unless some middleware ends the chain.
  /** @type {WeakMap<Session['event'], Next>} */
  const continuations = new WeakMap()
  ctx.middleware((session, next) => {
    continuations.set(session.event, next)
    return next()
  }, true)

  ctx.middleware((session, next) => {
    continuations.delete(session.event)
    const { content, prefix } = session.stripped
    return (session.argv && hint(session, content.slice(prefix?.length), Boolean(prefix))) ?? next()
  })

  // Telegram's commands pass no middleware.
  ctx.on('interaction/command', (session) => {
    if (session.argv && !session.argv.command) hint(session, session.content ?? '', true)
  })

  return ({ event }) => {
    const next = continuations.get(event)
    continuations.delete(event)
    return next
  }
}

module.exports = { guessSubcommand, hintAtMistakes }
