// "Why not?", with the machine that the chat chose with `machine.use`, which overrides the scene's default.
/** @import { Context } from 'koishi' */
/** @import { Speaker } from '../..' */
/** @import { Services } from '../chat' */
/** @import { MethodTable } from './types' */
const { Universal } = require('koishi')
const { z } = require('zod')
const { chatOf, showChat, uidOf } = require('../policy/people')
const { cleanMatch } = require('../policy/scene-ids')
const { name } = require('./shapes')

const speakerSchema = z.object({
  platform: name, userId: name, guildId: name.optional(), channelId: name.optional(), direct: z.boolean(),
})

/**
 * @param {Context} ctx
 * @param {Services} parts
 */
function choiceMethods(ctx, parts) {
  /**
   * @param {Speaker} typed
   * @returns {Promise<Speaker>} With the channel, which the page does not ask for in a direct chat.
   */
  async function speakerOf(typed) {
    const speaker = { ...typed, ...await cleanMatch(ctx, typed) }
    if (!speaker.direct) return { ...speaker, guildId: speaker.guildId ?? speaker.channelId }
    if (speaker.channelId) return speaker
    const { names } = parts.conversations
    const chat = names.ids('chat').find((id) => names.get('chat', id)?.user === uidOf(speaker))
    return { ...speaker, channelId: chat?.slice(speaker.platform.length + 1) ?? `private:${speaker.userId}` }
  }

  /**
   * Where a message of theirs would go. Without a bot on that platform, none would come.
   * @param {Speaker} speaker
   */
  function locate({ platform, userId, guildId, channelId = '', direct }) {
    const type = direct ? Universal.Channel.Type.DIRECT : Universal.Channel.Type.TEXT
    const where = { channel: { id: channelId, type }, ...guildId && { guild: { id: guildId } } }
    const bot = ctx.bots.find((each) => each.platform === platform)
    return bot && parts.conversations.locate(bot.session({ type: 'message', user: { id: userId }, ...where }))
  }

  return /** @satisfies {Partial<MethodTable>} */ ({
    explain: {
      input: speakerSchema,
      async run(typed) {
        const speaker = await speakerOf(typed)
        const place = await locate(speaker)
        const choice = place && parts.conversations.choice(place)
        return { ...await ctx.chatluna_environment.explain(speaker), choice }
      },
    },
    clearChoice: {
      input: speakerSchema,
      async run(typed, { record }) {
        const speaker = await speakerOf(typed)
        const place = await locate(speaker)
        const machine = place && parts.conversations.choice(place)
        if (!machine) return
        await parts.conversations.choose(place)
        const subject = /** @type {const} */ ({ kind: 'chat', id: showChat(chatOf(speaker)) })
        record({ change: 'choice-cleared', machine, subject })
      },
    },
  })
}

module.exports = { choiceMethods }
