// Who someone is to Koishi right now: their authority and their `machine:<name>` permissions.
/** @import { Context, Session } from 'koishi' */
/** @import { Speaker } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Participant, Person } from './types' */

/** @param {Speaker} speaker */
const uidOf = ({ platform, userId }) => `${platform}:${userId}`

/** @param {Speaker} speaker */
const cidOf = ({ platform, channelId }) => `${platform}:${channelId}`

/**
 * @param {Session} session
 * @returns {Participant} Its `userId` is empty when nobody can be held to the message.
 */
function participantOf(session) {
  const { platform, channelId, guildId } = session
  const userId = Reflect.get(session.author ?? {}, 'anonymous') ? '' : session.userId ?? ''
  const speaker = { platform, userId, channelId, guildId, direct: Boolean(session.isDirect) }
  return { speaker, name: session.username ?? userId }
}

/**
 * @param {Person[]} people At least one.
 * @returns {Person} The first of those with the lowest authority.
 */
function lowestOf(people) {
  return people.reduce((lowest, person) => ((person.authority ?? 0) < (lowest.authority ?? 0) ? person : lowest))
}

/**
 * Defines the permissions, and gives the function that looks a participant up.
 * @param {Context} ctx
 * @param {Machines} machines
 * @returns {(participant: Participant) => Promise<Person>}
 */
function createLookUp(ctx, machines) {
  const names = () => machines.summaries().map(({ config }) => config.name)

  ctx.permissions.define('machine:(name)', {
    list: () => names().map((name) => `machine:${name}`),
    inherits: ({ name }) => {
      const summary = machines.summary(name)
      return summary ? [`authority:${summary.authority}`] : []
    },
  })

  return async (participant) => {
    const { platform, userId, channelId, guildId, direct } = participant.speaker
    const [user, channel] = await Promise.all([
      userId ? ctx.database.getUser(platform, userId, ['id', 'authority', 'permissions']) : undefined,
      channelId && !direct ? ctx.database.getChannel(platform, channelId, ['permissions']) : undefined,
    ])
    // Koishi grants every authority to a session without a user.
    if (!user) return { ...participant, permitted: [] }
    // Not the message's own session: its user is a snapshot, and its bot answers for platform roles.
    /** @type {object} */
    const subject = { platform, userId, channelId, guildId, user, channel }
    const candidates = names()
    const cache = new Map()
    const held = await Promise.all(candidates.map((name) => ctx.permissions.test(`machine:${name}`, subject, cache)))
    return { ...participant, authority: user.authority, permitted: candidates.filter((_, index) => held[index]) }
  }
}

module.exports = { cidOf, createLookUp, lowestOf, participantOf, uidOf }
