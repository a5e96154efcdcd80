import type { ChatAddress } from '../../chat/address'
import type { WakeAddress } from '../../chatluna/types'
import type { Origin } from '../../policy/types'
import type { Call } from '../types'

export interface WatchKey { machine: string, conversationId: string, jobId: string }

export interface Watch extends WatchKey {
  chat: ChatAddress
  /** The sandbox was suspended with the job unfinished, so it is not woken to ask. */
  suspended: boolean
  /** Its notice would have been over the chat budget. */
  isSilent?: boolean
  terminal?: TerminalState
  /** Wakes the model when the job ends, as these people in their chat. */
  followUp?: { text: string, address: WakeAddress }
  /** The model has been told of the end, or has a note of it. Only the notice is left. */
  isKnown?: boolean
}

/** A call that may leave a job running. */
export interface JobCall extends Call { followUp?: string }

/** What the bot keeps of a terminal that the model started. */
export interface TerminalState extends Origin {
  /** Tells the job from a later one with its id, as on another server. */
  startedAt: number
  /** How much of the output the model has been shown. */
  cursor: number
  /** The keys since the last Enter that is known to have arrived. */
  unfinished: string
}
