// Change sets: what calls changed on a machine, kept so that it can be undone. docs/undo.md has the rules.
import type { FileOptions, FileStat } from './api'

/** Makes a call record its changes. With the machine's `undo` off, it is ignored. */
export interface Recording {
  /** The change set, which may exist already: 1 to 32 of `a-z` and `0-9`. It belongs to the conversation. */
  id: string
  /** Who asked: any JSON of up to 2 KiB. Code in a sandbox can forge what comes back. */
  by?: unknown
  /**
   * A recursive removal or an overwrite that could not be undone fails before it changes anything, with the reason
   * `undo.not-covered`. It is ignored when the disk is full.
   */
  required?: boolean
}

/** Why an old state was not kept. `overwritten` is a large file that a command changed in place. */
export type LossCause =
  | 'too-large' | 'disk-full' | 'overwritten' | 'no-baseline' | 'unreadable' | 'special' | 'no-store'

/** Paths here are relative to the workspace when inside it, else absolute. */
export interface Changes {
  /** The change set. */
  id: string
  /** These four count files and links. A folder that `move` moved counts once. */
  added: number
  changed: number
  moved: number
  removed: number
  /** The folders that were added, changed or removed. */
  folders: number
  /** A few of the paths. */
  paths: string[]
  /** The old content that is held. */
  heldBytes: number
  /** The part of `heldBytes` that was deleted, and still takes its space. */
  deletedBytes: number
  /** How many of the changes cannot be undone, and a few of those. */
  lost: number
  lostPaths: { path: string, cause: LossCause }[]
  /** Another turn or job was at work meanwhile, and some of these changes may be its own. */
  overlapped: boolean
  /** The command began before its baseline was complete, so changes may be missing. */
  unfinished: boolean
  /** Large files had a second hard link while the command ran, which some programs refuse. */
  linked: boolean
}

export interface ChangeSet extends Changes {
  conversationId: string
  by?: unknown
  /** Of its last change, by the target's clock. */
  time: number
  /** The set whose undoing made this one. */
  undoes?: string
  undone: 'none' | 'partly' | 'all'
}

export interface Change {
  path: string
  change: 'added' | 'changed' | 'moved' | 'removed'
  /** Where a moved entry was. */
  from?: string
  type: FileStat['type']
  lost?: LossCause
}

/** `bytes` is missing for a file over 1 MiB, and for contents that are no longer anywhere. */
export interface Contents { size: number, bytes?: Uint8Array }

export interface PageOptions {
  offset?: number // 0
  /** At most 10,000. */
  limit?: number // 1000
  signal?: AbortSignal
}

export interface UndoOptions extends FileOptions {
  /**
   * Only these. A folder covers what is below it, and a move is covered by either of its ends. An overwritten file that
   * is named here also comes back if its name has since become free.
   */
  paths?: string[]
  /** Keeps what the undo takes away, so that it can be undone in turn. Its `id` must be new. */
  record?: Omit<Recording, 'required'>
}

/**
 * Why a path was left: it was `changed` again or is gone, its old name is `occupied`, a folder is `not-empty`, the held
 * content is `missing`, or the attempt `failed`.
 */
export type LeftCause = LossCause | 'changed' | 'occupied' | 'not-empty' | 'missing' | 'failed'

export interface UndoResult {
  /** Files, links and folders. */
  restored: number
  /** A few of them. */
  restoredPaths: string[]
  /** Those that were already as they had been. */
  unchanged: number
  left: number
  /** Up to 200 of them. */
  leftPaths: { path: string, cause: LeftCause, message?: string }[]
  /** With `record`. */
  changes?: Changes
}

/** An unknown `id` rejects with the reason `undo.no-such-set`. */
export interface ChangeSets {
  /** The conversation's, or with `all` those of every conversation on the target. Newest first. */
  changeSets(options?: PageOptions & { all?: boolean }): Promise<{
    sets: ChangeSet[]
    total: number
    /** Over all pages. */
    heldBytes: number
  }>
  changesIn(id: string, options?: PageOptions): Promise<{ changes: Change[], total: number }>
  /**
   * What a file held before and after one of the set's changes, judged as a read of its path. A side that is no file is
   * missing. With `isSame` only its name, mode or time changed, and neither side has `bytes`.
   */
  changeContents(
    id: string, change: Pick<Change, 'path' | 'change'>, options?: FileOptions,
  ): Promise<{ isSame: boolean, before?: Contents, after?: Contents }>
  /** Puts back each path that is still as the set left it. It keeps the boundary as `write` does. */
  undo(id: string, options?: UndoOptions): Promise<UndoResult>
  /** Forgets the set, and frees the space that it holds. */
  release(id: string): Promise<{ freedBytes: number }>
  /**
   * What a job that was started with `record` has changed since it was last asked. With `record`, its later changes go
   * to that set.
   */
  jobChanges(id: string, options?: { record?: Recording, signal?: AbortSignal }): Promise<Changes | undefined>
}
