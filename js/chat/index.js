// The chat commands: `machine` and its subcommands.
/** @import { Argv, Context, Session } from 'koishi' */
/** @import { Config, Explanation } from '../..' */
/** @import { Conversations } from '../chatluna/conversations' */
/** @import { Policy } from '../policy/types' */
/** @import { Machines } from '../service/types' */
/** @import { Undo } from '../undo/types' */
/** @import { PostedQuestions } from './posted' */
const { isEnvironmentError } = require('../errors')
const { whoAndWhere } = require('../policy/people')
const approving = require('./approving')
const { Cooldowns } = require('./cooldowns')
const { participantOf } = require('./identity')
const { guessSubcommand, hintAtMistakes } = require('./mistyped')
const { patchAdapters } = require('./platforms')
const { withholdQuotedQuestions } = require('./quotes')
const { hearAnswers } = require('./replies')
const { toMessages, translator, visible } = require('./text')
const undoing = require('./undoing')
const using = require('./using')

/**
 * @typedef {{
 *   config: Required<Config>, machines: Machines, policy: Policy, conversations: Conversations, undo: Undo
 * }} Services
 */
/** @typedef {Services & { posted: PostedQuestions }} ChatServices */
/**
 * `recordRefusal` writes the command as it was typed to the audit log.
 * @typedef {ChatServices & {
 *   session: Session, explanation: Explanation, t: ReturnType<typeof translator>, recordRefusal(rule: string): void,
 *   rebuilders: Cooldowns
 * }} Invocation
 */
/**
 * Resolves to the lines of the reply.
 * @typedef {(invocation: Invocation, ...args: (string | undefined)[]) => Promise<string[]>} Handler
 */

/**
 * Koishi's own check of a command's authority passes when there is no user, and a grant of the
 * command would pass it too. So approvers are checked here.
 * @param {Handler} handler
 * @returns {Handler}
 */
function forApprovers(handler) {
  return async (invocation, ...args) => {
    const { config: { approverAuthority }, explanation, recordRefusal, t } = invocation
    if (explanation.authority >= approverAuthority) return handler(invocation, ...args)
    recordRefusal('not-approver')
    return [t('not-approver', { authority: approverAuthority })]
  }
}

/** @type {Record<string, Handler>} */
const SUBCOMMANDS = {
  'machine.use [name:string]': using.use,
  'machine.jobs [name:string]': using.jobs,
  'machine.reset [name:string]': using.reset,
  'machine.rebuild [name:string]': using.rebuild,
  'machine.changes [id:string]': undoing.changes,
  'machine.undo [id:string]': undoing.undo,
  'machine.release [id:string]': undoing.release,
  'machine.approve <code:string> [duration:text]': forApprovers(approving.approve),
  'machine.deny <code:string> [reason:text]': forApprovers(approving.deny),
  'machine.pending [code:string]': forApprovers(approving.pending),
  'machine.grants': forApprovers(approving.grants),
  'machine.revoke <id:string>': forApprovers(approving.revoke),
}
const NAMES = Object.keys(SUBCOMMANDS).map((declaration) => declaration.split(/[. ]/)[1])

/**
 * @param {Context} ctx
 * @param {ChatServices} services
 */
function apply(ctx, services) {
  const { conversations, policy } = services
  const rebuilders = new Cooldowns()

  /**
   * @param {Handler} handler
   * @param {Argv} argv
   */
  async function invoke(handler, { session, command, args = [] }) {
    if (!session) return undefined
    const t = translator(session, 'chat')
    const participant = participantOf(session)
    conversations.names.note(session)
    const typed = { tool: command?.name ?? '', machine: '', detail: args.join(' '), ...whoAndWhere(participant) }
    const recordRefusal = (/** @type {string} */ rule) => policy.record({ ...typed, verdict: 'refused', rule })
    // A model can run commands in the name of the person it answers, through markup or another plugin's tool.
    if (conversations.isModelTurn(session)) {
      recordRefusal('people-only')
      return toMessages(session.bot, t('people-only'))
    }
    try {
      const explanation = await policy.explain(participant.speaker)
      const invocation = { ...services, session, explanation, t, recordRefusal, rebuilders }
      const lines = await handler(invocation, ...args.map(String))
      return lines.length ? toMessages(session.bot, lines.join('\n')) : undefined
    } catch (error) {
      if (!isEnvironmentError(error)) throw error
      return toMessages(session.bot, t('failed', { message: visible(error.message) }))
    }
  }

  /** @type {Handler} */
  async function listOrHint(invocation, word) {
    if (word === undefined) return using.list(invocation)
    const { t } = invocation
    const name = guessSubcommand(ctx, `machine.${word}`)
    return [name ? t('did-you-mean', { name }) : t('no-such-command', { names: NAMES.join(', ') })]
  }

  const passOn = hintAtMistakes(ctx)
  for (const [declaration, handler] of Object.entries({ machine: listOrHint, ...SUBCOMMANDS })) {
    // Koishi would otherwise add the text of the message that a person replies to as one more argument.
    ctx.command(declaration, { captureQuote: false }).action((argv) => passOn(argv)?.() ?? invoke(handler, argv))
  }
  hearAnswers(ctx, services)
  withholdQuotedQuestions(ctx, services.posted)
  patchAdapters(ctx)
}

module.exports = { apply }
