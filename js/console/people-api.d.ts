// What the page and the server say to each other about people and chats.
export type NameKind = 'user' | 'chat' | 'conversation'

/** Whoever it names may have chosen it, so it is never shown without the id. */
export interface Named {
  /** Of a direct chat, that of its person. */
  name?: string
  isDirect?: boolean
  /** Of a conversation: the chat that it was last in, and in a group the only person who has spoken in it. */
  chat?: string
  speaker?: string
}

/** `key` is how the audit log writes it, and `id` is the platform's own. */
export interface KnownId extends Named { key: string, platform: string, id: string, guildId?: string }

export interface PeopleMethods {
  names: [{ ids: [NameKind, string][] }, Named[]]
  knownIds: [{ kind: 'user' | 'group' | 'channel' | 'chat', search: string }, KnownId[]]
}
