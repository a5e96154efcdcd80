// The audit log.
import type { ErrorCode } from '../..'
import type { Action, Approval, Chat, Choice } from './approvals'

export type AuditedChange =
  | 'machine-added' | 'machine-edited' | 'machine-removed' | 'machine-closed' | 'conversation-closed'
  | 'default-set' | 'scene-added' | 'scene-edited' | 'scene-removed' | 'approver-named' | 'account-edited'
  | 'approver-removed' | 'chat-edited' | 'choice-cleared'
  | 'grant-given' | 'grant-ended' | 'job-killed' | 'job-watched' | 'terminal-opened'
  | 'terminal-resumed' | 'terminal-closed'
  | 'sandbox-rebuilt' | 'sandbox-preempted' | 'quota-ended-jobs' | 'quota-stopped-sandbox'
  | 'folder-listed' | 'file-viewed' | 'file-downloaded' | 'file-uploaded' | 'file-created' | 'file-edited'
  | 'file-moved' | 'file-removed' | 'sandbox-woken' | 'diff-viewed' | 'set-undone' | 'set-released'

/** A list has what was added to it and removed from it. Secrets and variables have only their names in those lists. */
export interface AuditEdit {
  field: string
  from?: unknown
  to?: unknown
  added?: unknown[]
  replaced?: unknown[]
  removed?: unknown[]
  /** How many items of its lists are left out. */
  omitted?: number
}

export interface AuditResult {
  /** `job`: the command became that job. `scene`: that scene refused it. */
  kind: 'ok' | 'exit' | 'signal' | 'timed-out' | 'job' | 'scene' | 'failed' | 'incomplete'
  value?: string
  code?: ErrorCode
  reason?: string
}

/** An entry must meet every condition. */
export interface AuditQuery {
  /** Ids. Pass the last entry's as `before` for the next page. */
  before?: number
  after?: number
  limit?: number
  machine?: string
  /** Words that must all occur, in any case. */
  text?: string
  /** Who asked, answered or was changed. Here and in `chat`, the platform may be left out. */
  user?: string
  /** A chat, or a group with all its channels. */
  chat?: string
  /** An `action`, a `tool`, a `change`, or `job.` and the name of an `operation`. */
  action?: string
  verdict?: AuditEntry['verdict']
  /** Times. `until` itself is left out. */
  since?: number
  until?: number
}

export interface AuditEntry extends Chat, Pick<Approval, 'requester' | 'machine' | 'copy'> {
  id: number
  time: number
  /** The tool or chat command, such as `machine_move`. */
  tool: string
  /** Set where the entry is not a call. Then `requester` made the change, and `tool` is empty. */
  change?: AuditedChange
  /** The scene, user or chat that was changed, or who got a grant. */
  subject?: { kind: 'scene' | 'user' | 'chat', id: string }
  edits?: AuditEdit[]
  /** The folders that a grant covers. */
  folders?: string[]
  /** What a call did with a job or a change set. `text` has the keys, the command or the paths. */
  operation?: { name: 'list' | 'output' | 'wait' | 'kill' | 'write' | 'release' | 'undo', id?: string, text?: string }
  /**
   * Missing when the call was refused before its action was known. A read outside the workspace that needed no
   * approval is a `read`, with the path as the model gave it.
   */
  action?: Action
  /** The conversation whose sandbox or job a change was made to. */
  conversationId?: string
  /** The command or the paths. */
  detail: string
  cwd?: string
  /**
   * A scene `allowed` it, a person `approved` it, or a grant covered it (`granted`). A rule `refused` it, a person
   * `denied` it, or nobody answered (`expired`). `cancelled` means that it was stopped, or failed, before a decision.
   */
  verdict: 'allowed' | 'approved' | 'granted' | 'refused' | 'denied' | 'expired' | 'cancelled'
  /** The rule behind a refusal, or why a grant ended. `dropped` marks a question that a restart or reload ended. */
  rule?: string
  approver?: string
  /** With the verdict `approved`. */
  answer?: Exclude<Choice, 'deny'>
  /** With the verdict `denied`: the approver's words. */
  reason?: string
  /** The id of the grant that was given, used or ended. */
  grant?: string
  /** What else the call did. */
  note?: 'download-link'
  /** In English. `result` says the same to a program. */
  outcome?: string
  result?: AuditResult
}
