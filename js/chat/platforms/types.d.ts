import type { Context, HTTP, Session, Universal } from 'koishi'

export type Bot = Session['bot']

/** A file in a message, as its platform describes it. */
export interface PostedFile {
  name: string
  /** The address that came with it, or `''`. It may hold a token, so it is never shown. */
  address: string
  size?: number
  /** The platform's own, for asking it where the file is. */
  ids?: { file: string, hash?: string, bus?: string }
  isSticker?: boolean
}

export interface Attachment extends PostedFile {
  messageId?: string
  /** Its place among the files of its message. */
  index: number
  /** A quoted message may lack these two. */
  poster?: { id: string, name?: string }
  postedAt?: number
}

/** Where a file's content is. `http` is the client to use in place of Koishi's own. */
export type Source = { address: string, http?: HTTP } | { chunks: AsyncIterable<Uint8Array> }

/** A file on the bot's disk. `imageMime` is set for a picture. */
export interface OutgoingFile { name: string, path: string, size: number, imageMime?: string }

export interface Delivery { asImage: boolean, isConfirmed: boolean }

/**
 * All that differs between chat platforms. To add one, write a file that spreads `generic.js` and replaces what it
 * must, and list it in `index.js` under its adapter's name.
 */
export interface Platform {
  /** In the units of `measure`. */
  maxMessageLength: number
  /** The length of a text once `escape` and the adapter have escaped it. */
  measure(text: string): number
  /** Disarms what the platform would read as markup and its adapter lets through. */
  escape(text: string): string
  /** What a person must type before a command's name in this chat. */
  commandPrefix(session: Session): string
  /** The id of the message that the session's message replies to. */
  quotedId(session: Session): string | undefined
  /** Whether a user is known to be able to read the session's group chat. It may throw for no. */
  isMember(session: Session, userId: string): Promise<boolean>
  /** The size past which `upload` is sure to fail. For a file of `size` bytes, any limit that it is within will do. */
  uploadLimit(session: Session, size: number): Promise<number>
  /** Posts a file under its name, or throws. */
  upload(session: Session, file: OutgoingFile): Promise<Delivery>
  /** The files of the session's message, or of the one that it quotes. */
  filesIn(message: Universal.Message, session: Session): PostedFile[]
  /** The ways to find a file of the session's chat, to be tried in order. One that gives nothing is passed over. */
  lookUps(attachment: Attachment, session: Session): (() => Promise<Source | undefined>)[]
  /** Works round the adapter's faults for as long as `ctx` lasts. */
  patchAdapter?(ctx: Context): void
}
