// What an audit entry says: how it ended, what was done, and whether a query wants it.
/** @import { AuditEntry, AuditQuery, AuditResult, Warning } from '../..' */
const { isEnvironmentError, messageOf } = require('../errors')
const { showChat } = require('../policy/people')

/** @typedef {Pick<AuditEntry, 'outcome' | 'result'>} Ending */

const UNDO_DEEDS = { list: 'machine.changes', undo: 'machine.undo', release: 'machine.release' }

/**
 * @param {Exclude<AuditResult['kind'], 'failed' | 'incomplete'>} kind
 * @param {string | number | null} [value]
 * @returns {Ending}
 */
function endingOf(kind, value) {
  if (value === undefined) return { outcome: kind.replace('-', ' '), result: { kind } }
  return { outcome: `${kind} ${value}`, result: { kind, value: String(value) } }
}

/**
 * @param {unknown} error
 * @returns {Ending}
 */
function failureOf(error) {
  const { code, reason } = isEnvironmentError(error) ? error : {}
  return { outcome: `${code ?? 'error'}: ${messageOf(error)}`, result: { kind: 'failed', code, reason } }
}

/**
 * Of something that was done only in part. It is empty if there is no warning.
 * @param {Warning[]} warnings
 * @returns {Ending}
 */
function shortfallOf(warnings) {
  if (warnings.length === 0) return {}
  const outcome = warnings.map(({ message }) => `could not ${message}`).join('; ')
  return { outcome, result: { kind: 'incomplete', reason: warnings[0].reason } }
}

/**
 * @param {AuditEntry & { outcome: string }} entry
 * @returns {AuditResult}
 */
function resultFromText({ change, outcome }) {
  const [code] = /^[A-Z_]+(?=: )/.exec(outcome) ?? []
  if (change && !code) return { kind: 'incomplete' }
  if (outcome === 'ok' || outcome === 'timed out') return { kind: outcome === 'ok' ? 'ok' : 'timed-out' }
  const [, kind, value] = /^(exit|signal|job|scene) (.*)$/s.exec(outcome) ?? []
  return /** @type {AuditResult} */ (kind ? { kind, value } : { kind: 'failed', code })
}

/**
 * Format 1 had only text for a result and for what was done with a job, and took a kill for a read.
 * @param {AuditEntry} stored
 */
function completeEntry(stored) {
  const entry = { ...stored }
  const { tool, detail, outcome } = entry
  if (outcome) entry.result ??= resultFromText({ ...entry, outcome })
  if (tool !== 'machine_job' || entry.operation) return entry
  const [, name, id] = /^(list|output|wait|kill)(?: (.+))?$/.exec(detail) ?? []
  if (name) entry.operation = /** @type {AuditEntry['operation']} */ ({ name, ...id && { id } })
  if (name === 'kill' && entry.action === 'read') entry.action = 'killJob'
  return entry
}

/**
 * What was done, as a person tells one thing from another: a change, a tool, a chat command, or one such as `job.kill`.
 * @param {AuditEntry} entry
 * @returns {string}
 */
function deedOf({ change, tool, operation }) {
  if (change) return change
  if (tool === 'machine_job') return operation ? `job.${operation.name}` : tool
  return tool === 'machine_undo' ? Reflect.get(UNDO_DEEDS, operation?.name ?? 'undo') ?? tool : tool
}

/** @type {(id: string | undefined, wanted: string) => boolean} The platform may be left out. */
const isId = (id, wanted) => id === wanted || Boolean(id?.endsWith(`:${wanted}`))

/** @param {AuditEntry} entry */
const usersIn = ({ requester, approver, subject }) => [requester, approver, subject?.kind === 'user' ? subject.id : '']

/**
 * The chat, and the group that it is in.
 * @param {AuditEntry} entry
 */
function chatsIn(entry) {
  const { chat, guildId, subject } = entry
  if (!chat) return subject?.kind === 'chat' ? [subject.id] : []
  return guildId ? [showChat(entry), `${chat.slice(0, chat.lastIndexOf(':'))}:${guildId}`] : [chat]
}

/**
 * @param {AuditQuery} query
 * @param {(entry: AuditEntry) => (string | undefined)[]} namesIn More text to search.
 * @returns {(entry: AuditEntry) => boolean}
 */
function matcherOf({ machine, user, chat, action, verdict, since = 0, until = Infinity, text }, namesIn) {
  const words = text?.toLowerCase().split(/\s+/).filter(Boolean) ?? []
  /** @param {AuditEntry} entry */
  function hasWords(entry) {
    const { detail, cwd, tool, reason, outcome, conversationId, grant, copy } = entry
    const own = [detail, cwd, tool, entry.machine, reason, outcome, conversationId, grant, copy?.machine, copy?.path]
    const all = [...own, ...usersIn(entry), ...chatsIn(entry), ...namesIn(entry)].join('\n').toLowerCase()
    return words.every((word) => all.includes(word))
  }
  return (entry) => entry.time >= since && entry.time < until
    && (machine === undefined || entry.machine === machine)
    // A change has no verdict of its own.
    && (!verdict || (entry.verdict === verdict && !entry.change))
    && (!action || [deedOf(entry), entry.tool, entry.action].includes(action))
    && (!user || usersIn(entry).some((id) => isId(id, user)))
    && (!chat || chatsIn(entry).some((id) => isId(id, chat)))
    && (words.length === 0 || hasWords(entry))
}

module.exports = { chatsIn, completeEntry, deedOf, endingOf, failureOf, matcherOf, shortfallOf, usersIn }
