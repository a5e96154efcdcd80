// A scene's conditions as people type or paste them. An id that Koishi has seen is always taken as it is.
/** @import { Context } from 'koishi' */
/** @import { Scene } from '../..' */
/** @typedef {NonNullable<Scene['match']>} Match */
/** @typedef {typeof ID_KEYS[number]} IdKey */
const { cleanWord, unwrap } = require('../typed')

const ID_KEYS = /** @type {const} */ (['guildId', 'channelId', 'userId'])
/** These are known even before their adapter has connected. */
const USUAL_PLATFORMS = [
  'onebot', 'qq', 'qqguild', 'milky', 'telegram', 'discord', 'kook', 'lark', 'feishu', 'dingtalk', 'wecom', 'slack',
  'line', 'matrix', 'whatsapp',
]
const DIRECT_CHANNEL = /^private:/
const MENTION = /^(?:<[@#]!?(\d+)>|[@#](\d+)|<at id="([^"]+)"[^>]*>)$/
/** As the audit log prints a channel of a group. */
const CHANNEL_IN_GROUP = /^(-?\d+)@(-?\d+)$/
/** A list, a wildcard, a name beside the id, or a number as a spreadsheet shows it. */
const NOT_ONE_ID = /[^!-~]|[,;|*?"'()<>[\]]|^\d+\/\d|^\d+\.(?:0|\d+e\+\d+)?$/i

/**
 * @param {Context} ctx
 * @param {string} platform
 */
async function hasSeenPlatform({ bots, database }, platform) {
  if (bots.some((bot) => bot.platform === platform)) return true
  const [binding] = await database.get('binding', { platform }, { fields: ['platform'], limit: 1 })
  return binding?.platform === platform
}

/**
 * @param {Context} ctx
 * @param {string} name
 */
const isPlatform = async (ctx, name) => USUAL_PLATFORMS.includes(name) || hasSeenPlatform(ctx, name)

/**
 * The ids are compared again, because MySQL takes full-width digits for plain ones.
 * @param {Context} ctx
 * @param {IdKey} key
 * @param {string} id
 * @param {string} [platform]
 * @returns {Promise<boolean>}
 */
async function hasSeenId(ctx, key, id, platform) {
  const place = platform ? { platform } : {}
  if (key === 'userId') {
    return (await ctx.database.get('binding', { ...place, pid: id }, ['pid'])).some(({ pid }) => pid === id)
  }
  const rows = await ctx.database.get('channel', { ...place, $or: [{ id }, { guildId: id }] }, ['id', 'guildId'])
  if (rows.some((row) => row.id === id || (key === 'guildId' && row.guildId === id))) return true
  // A direct chat has no row.
  return key === 'channelId' && hasSeenId(ctx, 'userId', id.replace(DIRECT_CHANNEL, ''), platform)
}

/** @param {string} typed */
function cleanId(typed) {
  const word = cleanWord(typed)
  return MENTION.exec(word)?.slice(1).join('') ?? (/^[ -~]+$/.test(word) ? word : unwrap(typed) || typed)
}

/**
 * Takes `onebot:123` apart. A platform's name may have a colon of its own, as `sandbox:abc` has, and so may an id.
 * @param {Context} ctx
 * @param {string} text
 * @returns {Promise<{ platform?: string, id: string }>}
 */
async function splitPlatform(ctx, text) {
  const parts = DIRECT_CHANNEL.test(text) ? [] : text.split(':')
  for (const count of [1, 2]) {
    const [prefix, id] = [parts.slice(0, count).join(':'), parts.slice(count).join(':').trim()]
    if (!id) break
    for (const platform of new Set([prefix, prefix.toLowerCase()])) {
      if (await isPlatform(ctx, platform)) return { platform, id }
    }
  }
  return { id: text }
}

/**
 * @param {Context} ctx
 * @param {string} typed
 */
async function cleanPlatform(ctx, typed) {
  const name = cleanId(typed).toLowerCase()
  return name !== typed && !await isPlatform(ctx, typed) && await isPlatform(ctx, name) ? name : typed
}

/**
 * The conditions that were meant. What has no one meaning is left as it is, for `findBadId`.
 * @param {Context} ctx
 * @param {Match} typed
 * @returns {Promise<Match>}
 */
async function cleanMatch(ctx, typed) {
  const match = { ...typed, ...typed.platform && { platform: await cleanPlatform(ctx, typed.platform) } }
  for (const key of ID_KEYS) {
    const given = typed[key]
    if (!given) continue
    const { platform = match.platform, id } = await splitPlatform(ctx, cleanId(given))
    const [, channelId = id, guildId] = key === 'userId' ? [] : CHANNEL_IN_GROUP.exec(id) ?? []
    const meant = key === 'guildId' ? { guildId: guildId ?? id } : { [key]: channelId, ...guildId && { guildId } }
    const isAtOdds = (match.platform ?? platform) !== platform
      || (key === 'channelId' && guildId && (match.guildId ?? guildId) !== guildId)
    if (isAtOdds || Reflect.get(meant, key) === given || await hasSeenId(ctx, key, given)) continue
    Object.assign(match, meant, platform && { platform })
  }
  return match
}

/**
 * The first condition that no chat will meet as it is spelled.
 * @param {Context} ctx
 * @param {Match} match
 */
async function findBadId(ctx, match) {
  for (const key of ID_KEYS) {
    const id = match[key]
    if (!id) continue
    const isOdd = NOT_ONE_ID.test(id) || MENTION.test(id) || (key !== 'channelId' && DIRECT_CHANNEL.test(id))
      || CHANNEL_IN_GROUP.test(id) || (await splitPlatform(ctx, id)).platform
    if (isOdd && !await hasSeenId(ctx, key, id)) return key
  }
  const { platform } = match
  return platform && NOT_ONE_ID.test(platform) && !await isPlatform(ctx, platform) ? 'platform' : undefined
}

/**
 * The first condition that names what the bot has not met so far.
 * @param {Context} ctx
 * @param {Match} match
 */
async function findUnseenId(ctx, match) {
  if (match.platform && !await hasSeenPlatform(ctx, match.platform)) return 'platform'
  for (const key of ID_KEYS) {
    const id = match[key]
    if (id && !await hasSeenId(ctx, key, id, match.platform)) return key
  }
  return undefined
}

module.exports = { DIRECT_CHANNEL, cleanMatch, findBadId, findUnseenId, isPlatform }
