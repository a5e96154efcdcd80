// What the page can ask for. The service checks the content of machines and scenes.
/** @import { Context } from 'koishi' */
/** @import { Chat, Config } from '../..' */
/** @import { MethodTable } from './types' */
const { z } = require('zod')
const { environmentError } = require('../errors')
const { showChat } = require('../policy/people')
const { ANSWERS } = require('../policy/questions')
const { untilAborted } = require('../signals')
const { requireRevision } = require('../store/revisions')
const { typedPath } = require('../typed')
const { requireApprover } = require('./access')
const { leadingAccounts, nameApprover, searchAccounts } = require('./accounts')
const { auditMethods } = require('./audit')
const { choiceMethods } = require('./choices')
const { hostMethods } = require('./hosts')
const { fileMethods } = require('./files')
const { Directory, nameMethods } = require('./names')
const { hasUser } = require('./notices')
const { readMachines, readOverview } = require('./overview')
const { peopleMethods } = require('./people')
const { rebuildMethods } = require('./rebuild')
const { applyRecipe, planRecipe } = require('./recipes')
const { revealed } = require('./revealed')
const { warningsFor } = require('./scene-warnings')
const { findGlobalScene } = require('./scenes')
const { MAX_NAME_LENGTH, name, site } = require('./shapes')
const { guardStrangers } = require('./strangers')
const { terminalMethods } = require('./terminal')
const { pastedMachine, refuseBadId, typedMachine, typedScene } = require('./typed')

const MAX_MEMBERS = 100
const MAX_PASTED_LENGTH = 8192

const nothing = z.object({})
const account = z.object({ platform: name, userId: name })
const revision = name.optional()
const draft = z.object({ config: z.record(z.unknown()), create: z.boolean(), clearSecrets: z.array(name), revision })
const sceneDraft = z.object({ scene: z.record(z.unknown()), create: z.boolean() })
const choices = z.object({
  recipe: z.enum(['personal', 'home', 'public', 'parallel']),
  machine: name,
  root: typedPath.optional(),
  guildId: z.string().trim().max(MAX_NAME_LENGTH).optional(),
  owner: account.optional(),
  members: z.array(account).max(MAX_MEMBERS).optional(),
  guardsStrangers: z.boolean().optional(),
  allowsReadOnly: z.boolean().optional(),
  closesDirect: z.boolean().optional(),
})

/**
 * @template {Chat} T
 * @param {T[]} entries
 */
const forPage = (entries) => revealed(entries.map((entry) => ({ ...entry, chat: showChat(entry) })))

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {import('../chat').Services} parts
 */
function machineMethods(ctx, config, parts) {
  const environment = ctx.chatluna_environment
  return /** @satisfies {Partial<MethodTable>} */ ({
    overview: {
      input: nothing,
      async run() {
        parts.machines.measureDisks()
        return { ...await readOverview(ctx, config), testLeftovers: parts.machines.testLeftovers() }
      },
    },
    test: {
      input: draft,
      async run({ revision, ...draft }, { signal, onStep }) {
        const testing = environment.test(await typedMachine(ctx, draft), { ...draft, signal, onStep })
        // A cancelled test still waits for its sandbox, in order to remove it. The page lists that meanwhile.
        return untilAborted(testing, signal)
      },
    },
    save: {
      input: draft.extend({ clearSecretsOf: z.array(name).optional() }),
      async run(draft, { environment, signal, onStep }) {
        const config = await typedMachine(ctx, draft)
        await environment.save(config, { ...draft, signal, onStep })
        return { name: config.name }
      },
    },
    paste: {
      input: z.object({ kind: name, text: z.string().max(MAX_PASTED_LENGTH) }),
      run: (pasted) => pastedMachine(ctx, pasted),
    },
    close: {
      input: site,
      run: ({ name, conversationId }, { environment }) => environment.close(name, conversationId),
    },
    remove: {
      input: z.object({ name, force: z.boolean().optional(), revision }),
      run: ({ name, ...options }, { environment }) => environment.remove(name, options),
    },
    activity: {
      input: z.object({ name }),
      async run({ name }) {
        const [sandboxes, jobs] = await Promise.all([environment.sandboxes(name), environment.jobs(name)])
        return { sandboxes, jobs: jobs.map((job) => ({ ...job, command: revealed(job.command) })) }
      },
    },
    killJob: {
      input: z.object({ name, conversationId: name, id: name }),
      async run({ name, conversationId, id }, { record, signal }) {
        // Opening would make a new sandbox for a conversation whose own has been closed meanwhile.
        const job = (await environment.jobs(name, conversationId)).find((each) => each.id === id)
        if (!job) throw environmentError('NOT_FOUND', `there is no job ${id}`)
        const machine = await environment.open(name, conversationId, { signal })
        await machine.killJob(id)
        record({ change: 'job-killed', machine: name, conversationId, detail: `${id}: ${job.command}` })
      },
    },
  })
}

/** @param {Context} ctx */
function sceneMethods(ctx) {
  const environment = ctx.chatluna_environment
  return /** @satisfies {Partial<MethodTable>} */ ({
    hasUser: {
      input: z.object({ name }),
      async run({ name }) {
        const machine = (await readMachines(ctx)).find((each) => each.name === name)
        return machine !== undefined && hasUser(ctx, machine, await leadingAccounts(ctx))
      },
    },
    setDefault: {
      input: z.object({ name, allow: z.boolean(), revision }),
      async run({ name, allow, revision }, call) {
        const base = findGlobalScene(await environment.scenes({ revisions: true }))
        requireRevision('the global scene', revision, base.revision)
        if (!allow) return call.environment.setDefault(name)
        const allowedMachines = [...new Set(base.allowedMachines).add(name)]
        await call.environment.saveScene({ ...base, defaultMachine: name, allowedMachines })
      },
    },
    checkScene: {
      input: sceneDraft,
      run: async (draft) => warningsFor(ctx, await typedScene(ctx, draft), await environment.scenes()),
    },
    saveScene: {
      input: sceneDraft,
      async run(draft, { environment }) {
        const scene = await typedScene(ctx, draft)
        await refuseBadId(ctx, scene.match ?? {}, 'match.')
        await environment.saveScene(scene, draft)
      },
    },
    removeScene: {
      input: z.object({ id: name, revision }),
      run: ({ id, revision }, { environment }) => environment.removeScene(id, { revision }),
    },
  })
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {Directory} directory
 */
function setUpMethods(ctx, config, directory) {
  return /** @satisfies {Partial<MethodTable>} */ ({
    planRecipe: { input: choices, run: (choices, call) => planRecipe(ctx, config, choices, call) },
    applyRecipe: {
      input: z.object({ choices, shown: z.array(z.unknown()), revision }),
      run({ choices, ...seen }, call) {
        if (choices.owner) requireApprover(config, call)
        return applyRecipe(ctx, config, choices, seen, call)
      },
    },
    accounts: {
      input: z.object({ search: z.string().trim().max(MAX_NAME_LENGTH) }),
      run: ({ search }) => searchAccounts(ctx, directory, search),
    },
    nameApprover: {
      input: account.extend({ guardsStrangers: z.boolean().optional() }),
      async run({ guardsStrangers, ...account }, call) {
        requireApprover(config, call)
        await nameApprover(ctx, account, config.approverAuthority, call)
        if (guardsStrangers) await guardStrangers(ctx, call)
      },
    },
    guardStrangers: { input: nothing, run: (_input, call) => guardStrangers(ctx, call) },
  })
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 */
function approvalMethods(ctx, config) {
  const environment = ctx.chatluna_environment
  return /** @satisfies {Partial<MethodTable>} */ ({
    approvals: {
      input: nothing,
      run: async () => ({
        approvals: forPage(await environment.approvals()),
        grants: forPage(await environment.grants()),
      }),
    },
    answer: {
      input: z.object({ code: name, answer: z.enum(ANSWERS), reason: z.string().optional() }),
      run({ code, answer, reason }, call) {
        requireApprover(config, call)
        return environment.answer(code, answer, call.actor, { reason })
      },
    },
    revokeGrant: { input: z.object({ id: name }), run: ({ id }, { environment }) => environment.revokeGrant(id) },
  })
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {import('../chat').Services} parts Not read until a method runs.
 * @returns {MethodTable}
 */
function createMethods(ctx, config, parts) {
  const directory = new Directory(ctx, parts)
  return {
    ...machineMethods(ctx, config, parts),
    ...terminalMethods(parts),
    ...rebuildMethods(ctx),
    ...hostMethods(config, parts),
    ...sceneMethods(ctx),
    ...setUpMethods(ctx, config, directory),
    ...fileMethods(ctx, parts),
    ...approvalMethods(ctx, config),
    ...nameMethods(directory),
    ...auditMethods(parts, directory),
    ...choiceMethods(ctx, parts),
    ...peopleMethods(ctx, config),
  }
}

module.exports = { createMethods }
