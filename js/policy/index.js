// Who may do what, where. docs/permissions.md has the rules.
/** @import { Context, Session } from 'koishi' */
/** @import { Config, Speaker } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Participant, Policy } from './types' */
const { z } = require('zod')
const { openAudit } = require('../store/audit')
const { openChoices } = require('../store/choices')
const { validate } = require('../validate')
const { createConversations } = require('./conversations')
const { explain, usableBy } = require('./decide')
const { createGate } = require('./gate')
const { Grants } = require('./grants')
const { createLookUp, participantOf } = require('./people')
const { Questions } = require('./questions')
const { createScenes } = require('./scenes')
const { Turns } = require('./turns')
const { createWhileLoaded } = require('./while-loaded')

const speakerSchema = z.object({
  platform: z.string(),
  userId: z.string(),
  channelId: z.string().optional(),
  guildId: z.string().optional(),
  direct: z.boolean(),
})

/**
 * @param {Session | Speaker} who
 * @returns {Participant}
 */
function toParticipant(who) {
  if (who instanceof Object && 'event' in who) return participantOf(who)
  const speaker = validate(speakerSchema, who)
  return { speaker, name: speaker.userId }
}

/**
 * @param {Context} ctx It has `database`.
 * @param {Required<Config>} config
 * @param {Machines} machines
 * @returns {Promise<Policy>}
 */
async function createPolicy(ctx, config, machines) {
  const whileLoaded = createWhileLoaded(ctx)
  const scenes = await createScenes(ctx, machines)
  const choices = await openChoices(ctx)
  const audit = await openAudit(ctx)
  const grants = new Grants(ctx)
  const questions = new Questions(ctx, config, grants)
  const turns = new Turns()
  const lookUp = createLookUp(ctx, machines)
  const rules = () => ({
    scenes: scenes.current(),
    machines: machines.summaries().map(({ config: { name }, authority }) => ({ name, authority })),
  })

  return {
    ...createGate({ config, machines, audit, choices, grants, questions, turns, rules, lookUp, whileLoaded }),
    conversations: createConversations(ctx, { machines, choices, turns }),
    scenes: scenes.list,
    saveScene: scenes.save,
    removeScene: scenes.remove,
    setDefault: scenes.setDefault,
    defaultMachine: scenes.defaultMachine,
    async usable(session) {
      const person = await lookUp(toParticipant(session))
      return usableBy(rules(), [person])
    },
    async explain(who) {
      const person = await lookUp(toParticipant(who))
      return explain(rules(), person)
    },
    approvals: async () => questions.list(),
    answer: async (code, answer, approver) => questions.answer(code, answer, approver),
    grants: async () => grants.list(),
    revokeGrant: async (id) => grants.revoke(id),
    audit: audit.read,
    record: (entry) => audit.begin()(entry),
    async forgetMachine(name) {
      questions.forgetMachine(name)
      grants.forgetMachine(name)
      await scenes.forgetMachine(name)
      await choices.forgetMachine(name)
    },
  }
}

module.exports = { createPolicy }
