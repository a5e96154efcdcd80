import type { ChangeSet, UndoResult } from '../..'
import type { Machines } from '../service/types'
import type { createUndo } from '.'
import type { Ledger } from './ledger'
import type { Writers } from './writers'

export type Undo = Awaited<ReturnType<typeof createUndo>>

export interface Parts { machines: Machines, ledger: Ledger, writers: Writers }

/** What the bot itself knows of a change set. */
export interface Entry {
  id: string
  machine: string
  conversationId: string
  /** Who started the turn. */
  owner: { uid: string, name: string }
  /** The same for all sets of one turn. */
  turn: string
  time: number
  /** A call has reported changes. Without it there may still be some, as after a stop or from a job. */
  hasChanged?: boolean
  /** The jobs that may still add to it. */
  jobIds: string[]
  /** The set that it took back. Missing where that was itself an undo, since that makes the changes again. */
  undoes?: string
  /** An operator made it on the page, so it is never what "put it back" means. */
  isFromPage?: true
  /** It may name any path that the operator can reach, so it is the page's alone. */
  isPrivate?: boolean
  /** It was undone or released, so the rest of its turn goes into a new set. */
  isClosed?: boolean
  /** Sums of what its calls reported, until the chat has been told. */
  toll?: Toll | 'told'
}

export type Toll = Pick<ChangeSet, 'removed' | 'changed' | 'heldBytes'>

/** A set that the target holds. One that another plugin recorded has no entry. */
export interface Held { set: ChangeSet, entry?: Entry }

export interface Wanted {
  action: 'undo' | 'release'
  id?: string
  paths?: string[]
  /** The caller chose the machine, so the latest set is that machine's. */
  isMachineNamed?: boolean
}

/** Why nothing was done. `other` is the set that the person may have meant. */
export type Miss =
  | { miss: 'none' | 'off' }
  | { miss: 'unknown' | 'gone', id: string, other?: Held }
  | { miss: 'elsewhere', id: string, machine: string }
  | { miss: 'undone', held: Held, redoId?: string, other?: Held }
  | { miss: 'whose', held: Held, other: Held }

export interface Undone {
  held: Held
  result: UndoResult
  /** Of the set's jobs, those that are still running. */
  runningJobs: string[]
  /** The same turn's sets on other machines. */
  siblings: Entry[]
  /** Given where the latest set was the running turn's own: the one before it. */
  other?: Held
  /** The paths that were taken for a look-alike in the set, each with that one. */
  respelled: Map<string, string>
}

export interface Released { held: Held, freedBytes: number }
