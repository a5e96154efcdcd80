// Who someone is to Koishi right now: their authority and their `machine:<name>` permissions.
/** @import { Context } from 'koishi' */
/** @import { Chat, Speaker } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Participant, Parts, Person } from './types' */

/** Needed to change what a conversation has in common, or what another person did in it. */
const MANAGER_AUTHORITY = 3
/** Users below it may start only so many sandboxes, and have only so much sent to chats. */
const UNMETERED_AUTHORITY = 3

/** @param {Speaker} speaker */
const uidOf = ({ platform, userId }) => `${platform}:${userId}`

/**
 * @param {Speaker} speaker
 * @returns {Chat}
 */
function chatOf({ platform, channelId, guildId, direct }) {
  const chat = `${platform}:${channelId}`
  return guildId && guildId !== channelId && !direct ? { chat, guildId } : { chat }
}

/** @param {Participant} participant */
const whoAndWhere = ({ speaker }) => ({ requester: uidOf(speaker), ...chatOf(speaker) })

/**
 * Tells every chat from every other, and is how people are shown one.
 * @param {Chat} chat
 */
const showChat = ({ chat, guildId }) => (guildId ? `${chat}@${guildId}` : chat)

/**
 * Telegram numbers the topics of each group from 1, and gives that number as the channel.
 * @param {Pick<Speaker, 'platform' | 'channelId' | 'guildId'>} place
 */
const isTopic = ({ platform, channelId, guildId }) => platform === 'telegram' && !!guildId && guildId !== channelId

/**
 * @param {Person[]} people At least one.
 * @returns {Person} The first of those with the lowest authority.
 */
function lowestOf(people) {
  return people.reduce((lowest, person) => ((person.authority ?? 0) < (lowest.authority ?? 0) ? person : lowest))
}

/**
 * The authority of someone as the audit log names them, or 0 if Koishi knows nobody by that name.
 * @param {Context} ctx
 * @param {string} actor A `session.uid`, or `console:<name>`.
 */
async function authorityOfActor({ database }, actor) {
  const [platform, ...rest] = actor.split(':')
  if (platform === 'console') {
    const users = rest.length ? await database.get('user', { name: rest.join(':') }, ['authority']) : []
    return users.reduce((highest, { authority }) => Math.max(highest, authority), 0)
  }
  // The name of a platform may have a colon too, as that of Koishi's sandbox does.
  const users = await Promise.all(rest.map((_, index) => (
    database.getUser([platform, ...rest.slice(0, index)].join(':'), rest.slice(index).join(':'), ['authority'])
  )))
  return users.find(Boolean)?.authority ?? 0
}

/**
 * @param {Pick<Context, 'database' | 'permissions'>} services
 * @param {Participant} participant
 * @param {string[] | ((person: Person) => string[])} machines Those whose permission is tested.
 * @param {import('koishi').Awaitable<{ authority: number, permissions: string[] } | undefined>} koishiUser
 * @returns {Promise<Person>}
 */
async function personOf({ database, permissions }, participant, machines, koishiUser) {
  const { platform, userId, channelId, guildId, direct } = participant.speaker
  // Koishi has one row for the topics of that number in all groups, so a topic has its group's permissions.
  const place = isTopic(participant.speaker) ? guildId : channelId
  const [user, channel] = await Promise.all([
    koishiUser,
    place && !direct ? database.getChannel(platform, place, ['permissions']) : undefined,
  ])
  // Koishi grants every authority to a session without a user.
  if (!user) return { ...participant, permitted: [] }
  // Not the message's own session: its user is a snapshot, and its bot answers for platform roles.
  /** @type {object} */
  const subject = { platform, userId, channelId, guildId, user, channel }
  const cache = new Map()
  const person = { ...participant, authority: user.authority, permitted: [] }
  const names = Array.isArray(machines) ? machines : machines(person)
  const held = await Promise.all(names.map((name) => permissions.test(`machine:${name}`, subject, cache)))
  return { ...person, permitted: names.filter((_, index) => held[index]) }
}

/**
 * Defines the permissions, and gives the functions that look a participant up.
 * @param {Context} ctx
 * @param {Machines} machines
 * @returns {Pick<Parts, 'lookUp' | 'lookUpFor'>}
 */
function createLookUp(ctx, machines) {
  // Koishi takes a stack trace each time that a service is asked for.
  const services = { database: ctx.database, permissions: ctx.permissions }
  const names = () => machines.summaries().map(({ config }) => config.name)

  ctx.permissions.define('machine:(name)', {
    list: () => names().map((name) => `machine:${name}`),
    inherits: ({ name }) => {
      const summary = machines.summary(name)
      return summary ? [`authority:${summary.authority}`] : []
    },
  })

  /** @type {Parts['lookUpFor']} */
  async function lookUpFor(participant, tested) {
    const { platform, userId } = participant.speaker
    const user = userId ? services.database.getUser(platform, userId, ['id', 'authority', 'permissions']) : undefined
    return personOf(services, participant, tested, user)
  }

  return { lookUp: (participant) => lookUpFor(participant, names()), lookUpFor }
}

/**
 * Whose quotas a turn counts against, if anyone's.
 * @param {Person[]} people
 */
function quotaOwnerOf(people) {
  const { authority = 0, speaker } = lowestOf(people)
  return authority < UNMETERED_AUTHORITY ? uidOf(speaker) : undefined
}

module.exports = {
  MANAGER_AUTHORITY, UNMETERED_AUTHORITY, authorityOfActor, chatOf, createLookUp, isTopic, lowestOf, personOf,
  quotaOwnerOf, showChat, uidOf, whoAndWhere,
}
