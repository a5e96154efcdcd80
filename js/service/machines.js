// The saved machines: adding, changing and removing them, and finding the one that a call is for.
const { randomBytes } = require('node:crypto')
const path = require('node:path')
const { isDeepStrictEqual } = require('node:util')
const { Logger } = require('koishi')
const { environmentError, isEnvironmentError, messageOf, warningOf } = require('../errors')
const { loggerOf } = require('../logger')
const { addon } = require('../native')
const { createSequence } = require('../sequence')
const { onConsoleChange, openConsolePort } = require('../sign-in')
const { machineRevision, openMachineStore } = require('../store/machines')
const { openInstallation } = require('../store/meta')
const { requireRevision } = require('../store/revisions')
const { openSandboxStore } = require('../store/sandboxes')
const { isLockedOut, lacksPrivilege, stampOf } = require('./addon-settings')
const { commonFacts } = require('./common-facts')
const { createConnectionTests } = require('./connection-test')
const { conversationIdOf, keyOf } = require('./conversation-key')
const { followFiles } = require('./follow-files')
const { PRESET, kindOf } = require('./kinds')
const { LiveMachine } = require('./live-machine')
const { openMachine } = require('./machine')
const { listWorkspaces } = require('./machine/workspaces')
const { authorityOf, completeConfig, isSameRecipient, parseConfig, rootOf } = require('./machine-config')
const { changesOnlyHosts, networkWarnings, withHosts } = require('./network')
const { watchUpstream } = require('./network/upstream')
const { createPins } = require('./pins')
const { unprotectedEntries } = require('./protected-paths')
const { cancelRebuilds, countOutdated, describeOutdated, rebuild } = require('./rebuild/outdated')
const { Routes, namesOf } = require('./routes')
const { selfCheck } = require('./self-check')
const { createTerminals } = require('./terminals')

/** @import { MachineConfig, SaveOptions } from '../..' */
/** @import { StoredMachine } from '../store/machines' */
/** @import { MachineEdit, Machines, MachineSummary } from './types' */

const MAX_MACHINES = 1000
const SWEEP_EVERY_MS = 10_000

const newId = () => randomBytes(6).toString('hex')

/** @param {string | undefined} conversationId */
const optionalKeyOf = (conversationId) => (conversationId === undefined ? undefined : keyOf(conversationId))

/**
 * @param {LiveMachine} machine
 * @param {Routes} routes
 * @returns {MachineSummary}
 */
function summarize({ config, kind: { isolated, describe } }, routes) {
  const description = describe(config)
  const route = routes.hopsOf(config).map((hop) => hop.config)
  return { config, isolated, description, root: rootOf(config), authority: authorityOf(config), route }
}

/**
 * @param {MachineConfig} a
 * @param {MachineConfig} b
 */
const isSamePlace = (a, b) => a.kind === b.kind && kindOf(a).location?.(a) === kindOf(b).location?.(b)

/** @param {unknown} error */
const leftSandboxes = (error) => [warningOf('sandbox.left-behind', 'destroy the sandboxes', error)]

/**
 * Logs what the addon's ops do, until the returned function is called.
 * @param {Logger} logger
 */
function traceOps(logger) {
  const id = addon().trace((...args) => args[0] === 'line' && logger.debug('%s', args[1]))
  return () => addon().cancel(id)
}

/**
 * @param {import('koishi').Context} ctx
 * @returns {Promise<Machines>}
 */
async function createMachines(ctx) {
  const logger = loggerOf(ctx)
  /** @type {Map<string, LiveMachine>} */
  const machines = new Map()
  const routes = new Routes(machines)
  /** @type {import('./kinds/types').Host} */
  const host = {
    baseDir: ctx.baseDir,
    dataDir: path.join(ctx.baseDir, 'data/chatluna-environment'),
    credentialPaths: () => [...machines.values()].flatMap(({ kind, config }) => {
      return kind.credentialPaths?.(config, host) ?? []
    }),
    openConsolePort: () => openConsolePort(ctx),
    upstream: watchUpstream(ctx),
    routeTo: (config) => routes.resolve(config),
  }
  const store = await openMachineStore(ctx, host.dataDir)
  const sandboxStore = openSandboxStore(ctx)
  const installation = await openInstallation(ctx, () => store.save({ ...fresh(PRESET), id: PRESET.name }))
  const problems = await selfCheck(logger)
  if (logger.level >= Logger.DEBUG && !problems.ofAll) ctx.effect(() => traceOps(logger))
  /** @param {LiveMachine} machine */
  const warningsOf = ({ config, warnings, stored: { lastSeen } }) => {
    const fatal = problems.ofKind[config.kind]
    if (fatal) return [fatal]
    const reachesConsole = host.openConsolePort() && Reflect.get(config, 'confine') !== 'off'
    const ofConsole = reachesConsole && lastSeen?.consoleProblem ? [lastSeen.consoleProblem] : []
    return [...warnings.values(), ...ofConsole, ...unprotectedEntries(config), ...networkWarnings(config)]
  }

  // Changes to the set of machines happen one at a time.
  const serially = createSequence()
  let isUnloaded = false
  /** Nobody would detach a machine that was added now, and the next instance has read the store. */
  function refuseIfUnloaded() {
    if (isUnloaded) throw environmentError('CANCELLED', 'the plugin was unloaded')
  }
  const changed = () => ctx.emit('chatluna-environment/change', 'machines')
  /** @type {((edit: MachineEdit) => void)[]} */
  const editListeners = []
  /** @type {Parameters<Machines['onEgress']>[0][]} */
  const egressListeners = []
  /** @type {Parameters<Machines['onIntervention']>[0][]} */
  const interventionListeners = []
  const edited = (/** @type {MachineEdit} */ edit) => editListeners.forEach((listener) => listener(edit))
  /**
   * Koishi closes its database without waiting for the writes that are queued. The next start finds sandboxes by label.
   * @param {unknown} error
   */
  function warn(error) {
    if (ctx.get('database') && !isEnvironmentError(error, 'CANCELLED')) logger.warn('%s', messageOf(error))
  }
  /** @type {(...change: Parameters<typeof sandboxStore.put>) => void} */
  const putSandbox = (...change) => void sandboxStore.put(...change).catch(warn)
  const storedSandboxes = await sandboxStore.load()
  const pins = createPins(machines, routes, {
    store(machine) {
      serially(() => machines.get(machine.config.name) === machine && store.note(machine.stored)).catch(warn)
    },
    onPin(edit) {
      edited(edit)
      queueMicrotask(changed)
    },
  })
  const testRecords = { atStart: storedSandboxes, put: putSandbox }
  const tests = createConnectionTests({ installation, host }, testRecords, {
    refuseIfUnloaded, warn, changed, onHopKey: pins.noteHop,
  })

  /**
   * @param {MachineConfig} config With its secrets.
   * @returns {StoredMachine}
   */
  function fresh(config) {
    const isSecret = (/** @type {[string, unknown]} */ [field]) => kindOf(config).secrets.includes(field)
    const fields = Object.entries(config)
    return {
      id: newId(),
      config: /** @type {MachineConfig} */ (Object.fromEntries(fields.filter((field) => !isSecret(field)))),
      secrets: Object.fromEntries(fields.filter(isSecret)),
      lostSecrets: [],
      wasReached: false,
    }
  }

  /** @param {StoredMachine} stored */
  function add(stored) {
    const machine = new LiveMachine(stored, { installation, host, discover: true }, {
      onChange: () => queueMicrotask(changed),
      onSandbox: (conversation, record) => putSandbox(stored.id, conversation, record),
      onEgress(event) {
        const sandbox = { machine: machine.config.name, conversationId: conversationIdOf(event.conversation) }
        for (const listener of egressListeners) listener(sandbox, event)
      },
      onIntervention(conversation, what) {
        const sandbox = { machine: machine.config.name, conversationId: conversationIdOf(conversation) }
        for (const listener of interventionListeners) listener(sandbox, what)
      },
      onRollback: ({ message }) => warn(`${machine.config.name}: ${message}`),
      onHopKey: (event) => pins.noteHop(event, machine),
      onConnect: (facts, hostKey) => pins.noteConnection(machine, facts, hostKey),
    })
    machines.set(stored.config.name, machine)
    return machine
  }

  /** @param {LiveMachine} machine */
  function watchSandboxes(machine) {
    if (!machine.kind.isolated || problems.ofAll) return
    machine.attach().then(() => tests.reclaim({ ...machine.config, ...machine.stored.secrets })).catch(warn)
  }

  /** @param {string} name */
  function find(name) {
    const machine = machines.get(String(name).normalize())
    if (machine) return machine
    throw environmentError('NOT_FOUND', `no machine is named ${JSON.stringify(name)}`, { reason: 'machine.unknown' })
  }

  /**
   * @param {string} name
   * @param {string | undefined} revision
   */
  function refuseIfStale(name, revision) {
    const machine = machines.get(name)
    requireRevision(`the machine "${name}"`, revision, machine && machineRevision(machine.stored))
  }

  /** @type {WeakMap<MachineConfig, string>} The host key that a test met where a saved machine's secrets may go. */
  const testedKeys = new WeakMap()

  /** @param {MachineConfig} input */
  const parse = (input) => parseConfig(input, machines.get(input?.name)?.config)

  /**
   * @param {MachineConfig} given
   * @param {SaveOptions} options
   */
  function complete(given, { create, clearSecrets = [], revision }) {
    refuseIfStale(given.name, revision)
    const machine = machines.get(given.name)
    if (machine && create) {
      throw environmentError('INVALID', `name: ${given.name} is taken`, { field: 'name', reason: 'machine.name-taken' })
    }
    routes.refuseBroken(given)
    const config = completeConfig(given, machine?.stored, clearSecrets, machine && testedKeys.get(machine.config))
    return kindOf(config).resolve?.(config, host) ?? config
  }

  /** @param {MachineConfig} config */
  function refuseImpossibleSave(config) {
    const machine = machines.get(config.name)
    if (!machine && machines.size >= MAX_MACHINES) {
      throw environmentError('LIMIT', `there are ${MAX_MACHINES} machines already`, { reason: 'machine.too-many' })
    }
    if (machine?.sandboxes.size && !isSamePlace(machine.config, config)) {
      throw environmentError('INVALID', 'the machine has sandboxes where it is now; close it before moving it', {
        reason: 'machine.has-sandboxes',
      })
    }
  }

  /**
   * @param {LiveMachine} machine
   * @param {string} by
   * @returns {Promise<import('../..').Warning[]>}
   */
  async function dropSecrets(machine, by) {
    const before = machine.stored
    const after = { ...before, secrets: {}, lostSecrets: [] }
    await store.save(after)
    machine.stored = after
    edited({ by, before, after })
    const message = `erased the secrets of ${before.config.name}, since a jump host on its way is now another server`
    return [{ reason: 'via.moved', message }, ...await store.eraseDroppedSecrets(before, after)]
  }

  /**
   * @param {MachineConfig} config
   * @param {SaveOptions} options
   * @param {string} by
   */
  async function put(config, { clearSecretsOf = [] }, by) {
    refuseIfUnloaded()
    refuseImpossibleSave(config)
    const old = machines.get(config.name)
    const exposed = old ? routes.exposedBy(old.config, config, clearSecretsOf) : []
    const stored = { ...fresh(config), ...old && { id: old.stored.id, wasReached: old.stored.wasReached } }
    const replaced = old?.config.kind === config.kind ? undefined : old
    const leftBehind = await replaced?.close() ?? []
    // Spares do not hold up a move, but must go while their service is still the machine's.
    if (old?.keepsSpares && !replaced && !isSamePlace(old.config, config)) {
      leftBehind.push(...await old.disconnect().catch(leftSandboxes))
    }
    const before = old?.stored
    old?.recordLayouts()
    const keepsLinks = before && changesOnlyHosts(before, stored)
    if (keepsLinks) stored.lastSeen = before.lastSeen
    /** @type {Map<LiveMachine, import('../..').Warning[]>} */
    const warnings = new Map()
    for (const each of exposed) warnings.set(each, await dropSecrets(each, by))
    await store.save(stored)
    edited({ by, before, after: stored })
    await replaced?.detach()
    refuseIfUnloaded()
    const machine = old && !replaced ? Object.assign(old, { stored }) : add(stored)
    const affected = new Set(keepsLinks ? [] : [machine, ...routes.behind(config.name)])
    // Another machine's key file may have become a protected path here.
    for (const each of machines.values()) each.invalidate({ reconnect: affected.has(each) })
    watchSandboxes(machine)
    if (before) leftBehind.push(...await store.eraseDroppedSecrets(before, stored))
    for (const [each, list] of warnings.set(machine, leftBehind)) {
      for (const warning of list) each.warnings.set(warning.reason, warning)
    }
    changed()
    return countOutdated(machine)
  }

  for (const stored of await store.load()) {
    // An earlier version stored a sandbox's greeting whole.
    const lastSeen = stored.lastSeen && commonFacts(stored.config, stored.lastSeen)
    if (!isDeepStrictEqual(lastSeen, stored.lastSeen)) await store.note(Object.assign(stored, { lastSeen }))
    add(stored)
  }
  for (const { machine: id, ...record } of storedSandboxes) {
    [...machines.values()].find(({ stored }) => stored.id === id)?.sandboxes.set(record.conversation, record)
  }
  const isolated = problems.ofAll ? [] : [...machines.values()].filter(({ kind }) => kind.isolated)
  const recoveries = await Promise.all(isolated.map(({ rebuilds }) => rebuilds.load().catch(warn)))

  ctx.on('dispose', async () => {
    isUnloaded = true
    await Promise.all([tests.stop(), ...[...machines.values()].map((machine) => machine.detach())])
  })
  ctx.setInterval(() => machines.forEach((machine) => machine.sweep()), SWEEP_EVERY_MS)
  ctx.setInterval(() => machines.forEach((machine) => {
    followFiles(machine, machines).then((hasChanged) => hasChanged && changed(), warn)
  }), SWEEP_EVERY_MS)
  ctx.setInterval(tests.sweep, SWEEP_EVERY_MS)
  onConsoleChange(ctx, changed)
  machines.forEach(watchSandboxes)
  for (const recover of recoveries) if (typeof recover === 'function') recover().catch(warn)

  return {
    onEdit: (listener) => void editListeners.push(listener),
    onEgress: (listener) => void egressListeners.push(listener),
    onIntervention: (listener) => void interventionListeners.push(listener),
    setConversationHosts: (name, hosts) => machines.get(name)?.setConversationHosts(hosts),
    summaries: () => [...machines.values()].map((machine) => summarize(machine, routes)),

    summary(name) {
      const machine = machines.get(name)
      return machine && summarize(machine, routes)
    },

    factsOf(name, conversationId) {
      const machine = machines.get(name)
      return machine?.kind.isolated ? machine.factsOf(keyOf(conversationId)) : machine?.stored.lastSeen
    },

    sandboxOf(name, conversationId) {
      const machine = machines.get(name)
      const record = machine?.sandboxes.get(keyOf(conversationId))
      if (!machine || !record) return undefined
      const { origin, id, stamp } = record
      return { origin: origin || id, lacksNetwork: lacksPrivilege(machine.config, stamp, 'network') }
    },

    list: ({ revisions } = {}) => routes.withDependents().map(({ machine, dependents }) => structuredClone({
      name: machine.config.name,
      kind: machine.config.kind,
      connected: machine.isConnected,
      conversations: machine.conversationCount,
      sandboxes: machine.sandboxes.size,
      ...machine.disk?.sum(),
      ...machine.keepsSpares && { readySpares: machine.readySpares },
      config: machine.config,
      ...dependents && { dependents: namesOf(dependents) },
      ...revisions && { revision: machineRevision(machine.stored) },
      storedSecrets: Object.keys(machine.stored.secrets),
      lostSecrets: machine.stored.lostSecrets,
      lastSeen: machine.stored.lastSeen,
      warnings: warningsOf(machine),
      ...machine.health.lastError && { lastError: machine.health.lastError },
      ...machine.health.disk && { disk: machine.health.disk },
      ...describeOutdated(machine),
    })),

    async test(input, options = {}) {
      const config = complete(parse(input), options)
      const stored = machines.get(config.name)?.config
      /** @param {{ hostKey?: string }} outcome */
      function noteKey({ hostKey }) {
        if (stored && hostKey && isSameRecipient(config, stored)) testedKeys.set(stored, hostKey)
      }
      const testing = tests.test(config, options)
      await testing.then(noteKey, noteKey)
      return testing
    },

    testLeftovers: tests.leftovers,

    async save(input, options = {}, by) {
      const given = parse(input)
      const config = complete(given, options)
      refuseImpossibleSave(config)
      const old = machines.get(config.name)?.config
      const needsImage = !old || !isSamePlace(old, config) || stampOf(old) !== stampOf(config)
      if (kindOf(config).isolated && needsImage) await tests.prepare(config, options)
      return serially(() => put(complete(given, options), options, by))
    },

    allowHosts: (name, hosts, by) => serially(async () => {
      refuseIfUnloaded()
      const machine = find(name)
      const before = machine.stored
      const config = withHosts(before.config, hosts)
      await store.note({ ...before, config })
      machine.stored = { ...machine.stored, config }
      machine.invalidate({ reconnect: false })
      edited({ by, before, after: machine.stored })
      changed()
    }),

    close: async (name, conversationId) => ({ warnings: await find(name).close(optionalKeyOf(conversationId)) }),

    rebuild: async (name, id, onEach = () => {}) => rebuild(find(name), optionalKeyOf(id), onEach),
    cancelRebuild: async (name, conversationId) => cancelRebuilds(find(name), optionalKeyOf(conversationId)),

    async remove(name, { force, revision } = {}, by) {
      const machine = find(name)
      refuseIfStale(machine.config.name, revision)
      routes.refuseIfNeeded(machine.config.name)
      const warnings = await machine.close().catch((error) => (force ? leftSandboxes(error) : Promise.reject(error)))
      await serially(async () => {
        refuseIfUnloaded()
        if (machines.get(machine.config.name) !== machine) return
        refuseIfStale(machine.config.name, revision)
        routes.refuseIfNeeded(machine.config.name)
        await store.remove(machine.stored.id)
        machines.delete(machine.config.name)
        edited({ by, before: machine.stored })
        changed()
      })
      // A call may have made another sandbox while the machine was closing.
      if ((machine.sandboxes.size > 0 || machine.keepsSpares) && warnings.length === 0) {
        warnings.push(...await machine.disconnect().catch(leftSandboxes))
      }
      // A warning so far means that the machine is down.
      if (warnings.length === 0) {
        warnings.push(...await machine.warnOfReleasedJobs(), ...await machine.releaseChangeSets())
      }
      await machine.detach()
      await sandboxStore.removeAll(machine.stored.id)
      await machine.rebuilds.erase()
      warnings.push(...await store.eraseDroppedSecrets(machine.stored))
      // The machine is gone from the page, which can no longer show these.
      for (const { message } of warnings) logger.warn('removed %s, but could not %s', machine.config.name, message)
      return { warnings }
    },

    open: async (name, conversationId, options = {}) => openMachine(find(name), keyOf(conversationId), options),
    workspaces: async (name, signal) => listWorkspaces(find(name), signal),

    async sandboxes(name) {
      const { sandboxes, config, disk, rebuilds } = find(name)
      const current = stampOf(config)
      return [...sandboxes.values()].map(({ conversation, id, state, lastUsedAt, stamp, owner }) => ({
        conversationId: conversationIdOf(conversation),
        id,
        state,
        lastUsedAt,
        outdated: stamp !== current,
        ...stamp !== current && isLockedOut(config, stamp) && { lockedOut: true },
        ...owner && { quotaOwner: owner },
        ...disk?.describe(conversation),
        ...rebuilds.stateOf(conversation),
      }))
    },

    measureDisks: () => machines.forEach((machine) => machine.measureDisk().catch(warn)),
    terminals: createTerminals(find),

    mayHaveJob: (name, conversationId) => find(name).mayHaveJob(keyOf(conversationId)),

    async jobs(name, conversationId) {
      const jobs = await find(name).jobs(optionalKeyOf(conversationId))
      return jobs.map(({ conversation, ...job }) => ({ ...job, conversationId: conversationIdOf(conversation) }))
    },
  }
}

module.exports = { createMachines }
