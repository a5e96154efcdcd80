// The names that the page shows beside ids, and the known ids that it offers.
/** @import { Context } from 'koishi' */
/** @import { Services } from '../chat' */
/** @import { NameKind } from '../store/names' */
/** @import { KnownId, Named } from './people-api' */
/** @import { MethodTable } from './types' */
const { Universal } = require('koishi')
const { z } = require('zod')
const { roomNames } = require('../chatluna/rooms')
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')

const MAX_ASKED = 500
const MAX_OFFERED = 50
const MAX_ID_LENGTH = 600
/** Of Koishi's channels and bindings, the most that a search by name looks through. */
const MAX_SEARCHED = 2000
const ASK_AGAIN_MS = 60 * 60_000
/** A platform that is slower is not waited for, and its answer serves the next call. */
const PLATFORM_WAIT_MS = 1500

/**
 * The name of a platform may have a colon, as that of Koishi's sandbox does.
 * @param {Context} ctx
 * @param {string} id A uid, or a chat as `showChat` gives it.
 */
function splitId(ctx, id) {
  const known = ctx.bots.find(({ platform }) => id.startsWith(`${platform}:`))?.platform
  const platform = known ?? id.split(':')[0]
  return { platform, rest: id.slice(platform.length + 1) }
}

/**
 * @param {Context} ctx
 * @param {string} chat
 */
function splitChat(ctx, chat) {
  const { platform, rest } = splitId(ctx, chat)
  const [, channelId = rest, guildId = rest] = /^(.+)@([^@]+)$/.exec(rest) ?? []
  return { platform, channelId, guildId }
}

/** Turns ids into names. Most platforms put no group's name in a message, so they are asked, each hour at most. */
class Directory {
  #ctx
  #parts
  /** @type {Map<string, { time: number, done: Promise<void> }>} */
  #asked = new Map()
  #fewAtOnce = createSequence(4)

  /**
   * @param {Context} ctx
   * @param {Services} parts
   */
  constructor(ctx, parts) {
    this.#ctx = ctx
    this.#parts = parts
  }

  get #names() { return this.#parts.conversations.names }

  /**
   * @param {string} chat
   * @param {string} platform
   * @param {(bot: Context['bots'][number]) => Promise<{ name?: string } | undefined>} get
   */
  #ask(chat, platform, get) {
    const earlier = this.#asked.get(chat)
    if (earlier && Date.now() - earlier.time < ASK_AGAIN_MS) return earlier.done
    const bots = this.#ctx.bots.filter((bot) => bot.platform === platform && bot.status === Universal.Status.ONLINE)
    if (bots.length === 0) return undefined
    const done = this.#fewAtOnce(async () => {
      for (const bot of bots) {
        try {
          const name = (await get(bot))?.name
          if (name) return this.#names.rename('chat', chat, name)
        } catch (error) {
          loggerOf(this.#ctx).debug('cannot get the name of %s:', chat, error)
        }
      }
      return undefined
    }, [platform])
    this.#asked.set(chat, { time: Date.now(), done })
    return done
  }

  /** @param {string[]} chats */
  async #askPlatforms(chats) {
    const answers = chats.filter((chat) => !this.#names.get('chat', chat)?.user).flatMap((chat) => {
      const { platform, channelId, guildId } = splitChat(this.#ctx, chat)
      if (channelId.startsWith('private:')) return []
      return [
        this.#ask(`${platform}:${guildId}`, platform, (bot) => bot.getGuild(guildId)),
        channelId === guildId ? undefined : this.#ask(chat, platform, (bot) => bot.getChannel(channelId, guildId)),
      ]
    })
    const deadline = AbortSignal.timeout(PLATFORM_WAIT_MS)
    await Promise.race([Promise.all(answers), new Promise((resolve) => deadline.addEventListener('abort', resolve))])
  }

  /**
   * @param {string} chat
   * @returns {Named}
   */
  #ofChat(chat) {
    const { platform, channelId, guildId } = splitChat(this.#ctx, chat)
    const label = this.#names.get('chat', chat)
    const user = label?.user ?? channelId.match(/^private:(.+)/)?.[1].replace(/^/, () => `${platform}:`)
    if (user) return { name: this.#names.ofUser(user), isDirect: true }
    if (channelId === guildId) return { name: label?.name }
    const group = this.#names.get('chat', `${platform}:${guildId}`)?.name
    return { name: group ? `${group} #${label?.name ?? channelId}` : label?.name }
  }

  /**
   * @param {string} conversationId
   * @returns {Named | undefined}
   */
  #ofConversation(conversationId) {
    const { chat, user } = this.#names.get('conversation', conversationId) ?? {}
    if (!chat) return undefined
    const named = { ...this.#ofChat(chat), chat }
    return user && !named.isDirect ? { ...named, speaker: this.#names.ofUser(user) ?? user } : named
  }

  /**
   * Only what is in memory.
   * @param {NameKind} kind
   * @param {string} id
   */
  knownName(kind, id) {
    if (kind === 'user') return this.#names.ofUser(id)
    return (kind === 'chat' ? this.#ofChat(id) : this.#ofConversation(id))?.name
  }

  /**
   * An id that starts with its colon is on any platform, as in a scene that names none.
   * @param {[NameKind, string][]} wanted
   * @returns {Promise<Named[]>} In the same order.
   */
  async resolve(wanted) {
    const platforms = [...new Set(this.#ctx.bots.map(({ platform }) => platform))]
    /** @type {[NameKind, string][][]} */
    const meanings = wanted.map(([kind, id]) => (id.startsWith(':') ? platforms : ['']).map((on) => [kind, on + id]))
    const named = await this.#resolveExact(meanings.flat())
    return meanings.map(({ length }) => named.splice(0, length))
      .map((all) => all.find(({ name }) => name) ?? all[0] ?? {})
  }

  /**
   * @param {[NameKind, string][]} wanted
   * @returns {Promise<Named[]>} In the same order.
   */
  async #resolveExact(wanted) {
    const idsOf = (/** @type {NameKind} */ kind) => wanted.filter(([each]) => each === kind).map(([, id]) => id)
    const chatOf = (/** @type {string} */ id) => this.#names.get('conversation', id)?.chat
    const conversations = idsOf('conversation')
    const [rooms] = await Promise.all([
      roomNames(this.#ctx, conversations.filter((id) => !chatOf(id))),
      this.#askPlatforms([...idsOf('chat'), ...conversations.flatMap((id) => chatOf(id) ?? [])]),
    ])
    return wanted.map(([kind, id]) => {
      if (kind === 'user') return { name: this.#names.ofUser(id) }
      return kind === 'chat' ? this.#ofChat(id) : this.#ofConversation(id) ?? { name: rooms.get(id) }
    })
  }

  /** @returns {Promise<Map<string, Omit<KnownId, 'key'>>>} */
  async #users() {
    const cursor = { sort: { aid: /** @type {const} */ ('desc') }, limit: MAX_SEARCHED }
    const bindings = await this.#ctx.database.get('binding', {}, { ...cursor, fields: ['platform', 'pid', 'aid'] })
    const uids = [...this.#names.users(), ...bindings.map(({ platform, pid }) => `${platform}:${pid}`)]
    return new Map(uids.map((uid) => {
      const { platform, rest } = splitId(this.#ctx, uid)
      return [uid, { platform, id: rest, name: this.#names.ofUser(uid) }]
    }))
  }

  /** @param {'group' | 'channel' | 'chat'} kind */
  async #chats(kind) {
    const fields = /** @type {['platform', 'id', 'guildId']} */ (['platform', 'id', 'guildId'])
    const rows = await this.#ctx.database.get('channel', {}, { fields, limit: MAX_SEARCHED })
    const ofKoishi = rows.map(({ platform, id, guildId }) => (
      `${platform}:${id}${guildId && guildId !== id ? `@${guildId}` : ''}`
    ))
    return new Map([...this.#names.ids('chat'), ...ofKoishi].flatMap((chat) => {
      const { platform, channelId, guildId } = splitChat(this.#ctx, chat)
      const key = kind === 'group' ? `${platform}:${guildId}` : chat
      const isWanted = kind === 'chat' || !this.#ofChat(chat).isDirect
      const id = kind === 'group' ? guildId : channelId
      return isWanted ? [[key, { platform, id, guildId, ...this.#ofChat(key) }]] : []
    }))
  }

  /**
   * @param {'user' | 'group' | 'channel' | 'chat'} kind A chat is a channel or a direct chat.
   * @param {string} search A part of an id or of a name.
   * @returns {Promise<KnownId[]>}
   */
  async offer(kind, search) {
    const lowered = search.toLowerCase()
    const all = kind === 'user' ? await this.#users() : await this.#chats(kind)
    const found = [...all].filter(([key, { name }]) => `${key}\n${name ?? ''}`.toLowerCase().includes(lowered))
      .slice(0, MAX_OFFERED).map(([key, known]) => ({ ...known, key }))
    if (kind === 'user') return found
    await this.#askPlatforms(found.map(({ key }) => key))
    return found.map((known) => ({ ...known, ...this.#ofChat(known.key) }))
  }
}

/** @param {Directory} directory */
function nameMethods(directory) {
  const id = z.string().max(MAX_ID_LENGTH)
  return /** @satisfies {Partial<MethodTable>} */ ({
    names: {
      input: z.object({ ids: z.array(z.tuple([z.enum(['user', 'chat', 'conversation']), id])).max(MAX_ASKED) }),
      run: ({ ids }) => directory.resolve(ids),
    },
    knownIds: {
      input: z.object({ kind: z.enum(['user', 'group', 'channel', 'chat']), search: id.trim() }),
      run: ({ kind, search }) => directory.offer(kind, search),
    },
  })
}

module.exports = { Directory, nameMethods }
