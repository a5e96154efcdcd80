// Who may do what, where. docs/permissions.md explains it, and decide.js has the exact rules.
/** @import { Context } from 'koishi' */
/** @import { Config, Speaker } from '../..' */
/** @import { Machines } from '../service/types' */
/** @import { Parts, Policy } from './types' */
const { z } = require('zod')
const { openAudit } = require('../store/audit')
const { validate } = require('../validate')
const { explain, usableBy } = require('./decide')
const { createGate } = require('./gate')
const { Grants } = require('./grants')
const { HostGrants } = require('./hosts')
const { openLastSandboxes } = require('./last-sandboxes')
const { createLookUp } = require('./people')
const { Questions } = require('./questions')
const { createQuota } = require('./quota')
const { RunningCopies } = require('./running-copies')
const { createScenes } = require('./scenes')
const { Traffic } = require('./traffic')
const { createWhileLoaded } = require('./while-loaded')

const speakerSchema = z.object({
  platform: z.string(),
  userId: z.string(),
  channelId: z.string().optional(),
  guildId: z.string().optional(),
  direct: z.boolean(),
})

/**
 * @param {Context} ctx It has `database`.
 * @param {Required<Config>} config
 * @param {Machines} machines
 * @returns {Promise<Policy>}
 */
async function createPolicy(ctx, config, machines) {
  const whileLoaded = createWhileLoaded(ctx)
  const audit = await openAudit(ctx)
  const scenes = await createScenes(ctx, machines, audit)
  const { lookUp, lookUpFor } = createLookUp(ctx, machines)
  const grants = new Grants(ctx, { config, machines, audit, lookUpFor })
  const hosts = await HostGrants.open(ctx, { machines, audit })
  const traffic = new Traffic({ machines, audit })
  const questions = new Questions(ctx, config, grants)
  const copies = new RunningCopies()
  const lastSandboxes = await openLastSandboxes(ctx, machines)
  const quota = createQuota(config, machines, audit, lastSandboxes)
  const personOf = (/** @type {Speaker} */ speaker) => lookUp({ speaker: validate(speakerSchema, speaker), name: '' })
  /** @type {Parts['rules']} */
  const rules = (names) => ({
    scenes: scenes.current(),
    machines: (names?.flatMap((name) => machines.summary(name) ?? []) ?? machines.summaries())
      .map(({ config: { name }, authority, isolated }) => ({ name, authority, isolated })),
  })

  return {
    ...createGate({
      config, machines, audit, grants, hosts, questions, quota, lastSandboxes, rules, lookUp, lookUpFor, whileLoaded,
      copies,
    }),
    copies,
    scenes: scenes.list,
    saveScene: scenes.save,
    removeScene: scenes.remove,
    setDefault: scenes.setDefault,
    defaultMachine: scenes.defaultMachine,
    async usable(speaker) {
      const person = await personOf(speaker)
      return usableBy(rules(), [person])
    },
    async explain(speaker) {
      const person = await personOf(speaker)
      return explain(rules(), person)
    },
    approvals: async () => questions.list(),
    answer: async (code, answer, approver, options) => questions.answer(code, answer, approver, options?.reason),
    grants: async () => [...await grants.list(), ...hosts.list()],
    revokeGrant: async (id, by = 'service') => (hosts.has(id) ? hosts : grants).revoke(id, by),
    allowHosts: async (...answer) => void await hosts.allow(...answer),
    recentRefusals: (machine) => traffic.recent(machine, ({ conversationId, entry }) => (
      !entry || hosts.missing({ machine, conversationId, hosts: [entry] }).length > 0
    )),
    takeRefusals: (sandbox) => traffic.take(sandbox),
    async reviewPeople() {
      await grants.review()
      await questions.review(lookUp)
      await copies.review(lookUp)
    },
    audit: audit.read,
    record: (entry) => audit.begin()(entry),
    recordChange: audit.recordChange,
    async forgetMachine(name, by) {
      questions.forgetMachine(name)
      traffic.forget(({ machine }) => machine === name)
      await scenes.forgetMachine(name, by)
      await hosts.forgetMachine(name)
    },
    async forgetConversation(id) {
      traffic.forget(({ conversationId }) => conversationId === id)
      await hosts.forgetConversation(id)
      await lastSandboxes.forgetConversation(id)
    },
  }
}

module.exports = { createPolicy }
