import type { Universal } from 'koishi'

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
}
