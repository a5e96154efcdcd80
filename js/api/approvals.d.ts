// Questions, their answers and the grants that they leave.
import type { FileStat } from '../..'

export type Action =
  | 'read' | 'readOutside' | 'write' | 'writeOutside' | 'protected' | 'execIsolated' | 'execShared' | 'execUnconfined'
  | 'writeIrreversible' | 'writeAutorun' | 'execReadOnly' | 'releaseJob' | 'reachHosts' | 'killJob'

export interface Chat {
  /** As `session.cid`. */
  chat: string
  /** The group, where the chat is one of its channels. Telegram's topics have the same ids in every group. */
  guildId?: string
}

interface Asked extends Chat {
  /** As `session.uid`. */
  requester: string
  machine: string
  action: Action
}

/** Someone who cannot approve, and who has changed files in a workspace lately. */
export interface Writer {
  /** As `session.uid`. */
  user: string
  name: string
  time: number
  /** The latest few. */
  paths: string[]
  /** There may be more, such as those of a command whose changes are not known. */
  isPartial: boolean
}

/** A file's size, and its start if that is text. `isCut` means that the file goes on. */
export interface Excerpt { size?: number, text?: string, isCut?: boolean }

/** `line` counts in the new text for an added line, and otherwise in the old. */
export interface DiffLine { sign: '-' | '+' | ' ', line: number, text: string }

/** One end of a copy names the other: where the data goes `to`, or comes `from`. */
export interface CopyPeer { direction: 'to' | 'from', machine: string, path: string }

/** What a call would do. If that changes before the answer, the call is refused. */
export type Preview =
  | { kind: 'edit', count: number, diff: DiffLine[], isCut: boolean }
  /** `replacedSize` is null for a new file, and missing where the requester may not know. */
  | { kind: 'write', replacedSize?: number | null } & Excerpt
  | { kind: 'move', from: string, to: string, type?: FileStat['type'] }
  /** The counts are the source's word. The copy fails if it turns out to be much larger. */
  | { kind: 'copy', type: 'file' | 'directory', files: number, folders: number, size: number }
  /** The counts are of what is in a folder. With `isPartial` there is more. */
  | { kind: 'remove', type: FileStat['type'], files: number, folders: number, size: number, isPartial: boolean }
  /** The workspace's scripts that the command names. With `isPartial` it names more. */
  | { kind: 'command', scripts: ({ path: string } & Excerpt)[], isPartial: boolean }
  /** The call would fail, for a reason that the requester may not know. */
  | { kind: 'failure', message: string }

export interface Approval extends Asked {
  code: string
  requesterName: string
  requesterIsApprover: boolean
  tool: string
  /** The model's own words. */
  reason?: string
  /** With `typing`: the keys that are to be typed, such as `ls<Enter>`. */
  command?: string
  cwd?: string
  stdin?: string
  /** The terminal: its job's command, its last lines up to the cursor, and the keys since the last Enter. */
  typing?: { jobId: string, startedWith: string, screen: string, unfinished: string }
  paths?: string[]
  /** With the action `reachHosts`: as in `allowHosts`. `command` is the one that wants them. */
  hosts?: string[]
  /** With the action `protected`: the paths are to be changed, not only read. */
  changes?: boolean
  /** It holds only what the requester may read without a question. */
  preview?: Preview
  /** Takes the place of `preview` for an approver alone. Never show it in a group, or to the model. */
  privatePreview?: Preview
  /** What is to be done with a change set, whose files are within `paths`. */
  changeSet?: { id: string, action: 'undo' | 'release' }
  copy?: CopyPeer
  /** For a command, which may run what they left there. */
  changedBy?: Writer[]
  /** What the answers `turn` and `hour` would cover, when the question is about paths. */
  folders?: string[]
  /** Whether the answer `hour` leaves a grant; otherwise it counts as `once`. */
  grantable: boolean
  /** The same for the answer `turn`, which is on offer only where `hour` is, and for no unconfined command. */
  offersTurn: boolean
  expiresAt: number
}

/**
 * `conversation` and `always` are for a question about hosts, and otherwise count as `once`. Such a question takes
 * `once` for `conversation`, and rejects `turn` and `hour`.
 */
export type Choice = 'once' | 'turn' | 'hour' | 'conversation' | 'always' | 'deny'

export interface Grant extends Asked {
  id: string
  folders?: string[]
  approver: string
  /** It covers only the turn that asked and the turns that its questions wake, and ends with them. */
  forTurn?: true
  /** With the action `reachHosts`: they are open to this conversation's sandbox until it ends, whoever speaks there. */
  hosts?: string[]
  conversationId?: string
  /** Infinity for hosts. */
  expiresAt: number
}

// Without this, a declaration file exports every name.
export {}
