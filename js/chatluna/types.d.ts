import type { Session } from 'koishi'
import type { ChatAddress } from '../chat/address'
import type { Participant } from '../policy/types'

/** Where a turn ran and who asked in it. It can be stored as JSON. */
export interface WakeAddress {
  conversationId: string
  machine: string
  chat: ChatAddress
  /** The first one started the turn. */
  participants: Participant[]
}

/** Something that happened after the turn that caused it. */
export interface News {
  /** Later news with the same key takes its place. */
  key: string
  /** Our own words. Anything else in it must be quoted. */
  text: string
  /** A machine's words. */
  data?: string
  /** What to do now. Only a woken turn gets it, since the next one may have another person's authority. */
  instruction?: string
}

/** A conversation in which ChatLuna can be made to answer, with tools. */
export interface WakeTarget {
  model: string
  preset: string
  /** Whether ChatLuna would answer this session there. */
  admits(session: Session): Promise<boolean>
  /** Resolves when the turn is over, or when ChatLuna has dropped the message or merged it into a running turn. */
  send(session: Session, text: string): Promise<unknown>
}
