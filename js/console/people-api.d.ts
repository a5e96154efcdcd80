// What the page and the server say to each other about people and chats.
import type { Mode } from '../..'
import type { AccountId } from './api'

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

/** One of Koishi's users or channels. */
export interface Holder {
  kind: 'user' | 'chat'
  /** Koishi's number of the user, or the platform's id of the channel. */
  id: number | string
  platform?: string
  /** As the audit log writes them. A user has one for each platform, or else `console:<name>`. */
  names: string[]
  authority?: number
  byAuthority: boolean
  /** The machine's own permission, or those that inherit it. */
  byPermissions: string[]
}

export type HolderKey = Pick<Holder, 'kind' | 'id' | 'platform'>

export interface Holders {
  /** What it takes without a permission. */
  authority: number
  /** Any stranger has that, so only those with a permission are listed. */
  isForAll: boolean
  /** More users have that authority than are listed. */
  isCut: boolean
  holders: Holder[]
}

export interface People { self?: number, approvers: Holders, machines: (Holders & { name: string })[] }

/** Without a machine, it takes the right to approve. `authority` is what is left to one who held it by that. */
export interface Removal { holder: HolderKey, machine?: string, authority: number }

export type RemovalWarning = 'also-approver' | 'last-approver' | 'self' | 'self-locked-out'

export interface RemovalPlan { lowers: boolean, loses: string[], warnings: RemovalWarning[] }

/** Without ids, it stands for all direct chats or for any group that nothing sets apart. */
export interface Place { direct: boolean, platform?: string, guildId?: string, channelId?: string }

export interface MachineReach {
  name: string
  isolated: boolean
  writesShared: boolean
  network: 'host' | 'internet' | 'none'
  /** What a sandbox with no network still reaches. */
  hosts: string[]
  verdicts: Record<'read' | 'write' | 'command', Mode> & Partial<Record<'readOutside' | 'execReadOnly', Mode>>
}

/** `scene` is the one whose whitelist holds there. */
export interface PlaceReach extends Place { scene?: string, machines: MachineReach[] }

export interface Reach { authority: number, places: PlaceReach[] }

export interface PeopleMethods {
  people: [object, People]
  /** To a user, or to a chat as it was typed. */
  giveMachine: [{ machine: string, to: AccountId | string }, void]
  planRemoval: [Removal, RemovalPlan]
  /** It is refused if there is a warning that was not accepted. */
  removeHolder: [Removal & { accepted: string[] }, void]
  strangers: [object, Reach]
  names: [{ ids: [NameKind, string][] }, Named[]]
  knownIds: [{ kind: 'user' | 'group' | 'channel' | 'chat', search: string }, KnownId[]]
}
