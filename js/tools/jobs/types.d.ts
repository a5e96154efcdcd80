import type { Universal } from 'koishi'
import type { Origin } from '../../policy/types'

/** Enough to post in a chat after the session that started the job is gone. */
export interface ChatAddress {
  platform: string
  selfId: string
  locales: string[]
  /** `referrer` is the adapter's own routing data, such as a thread. */
  event: Pick<Universal.Event, 'channel' | 'guild' | 'user' | 'referrer'>
}

export interface WatchKey { machine: string, conversationId: string, jobId: string }

export interface Watch extends WatchKey {
  chat: ChatAddress
  /** The sandbox was suspended with the job unfinished, so it is not woken to ask. */
  suspended: boolean
  /** Its notice would have been over the chat budget. */
  isSilent?: boolean
  terminal?: TerminalState
}

/** What the bot keeps of a terminal that the model started. */
export interface TerminalState extends Origin {
  /** Tells the job from a later one with its id, as on another server. */
  startedAt: number
  /** How much of the output the model has been shown. */
  cursor: number
  /** The keys since the last Enter that is known to have arrived. */
  unfinished: string
}
