const { isEnvironmentError, warningOf } = require('../errors')
const { addon, runOp } = require('../native')
const { Activity } = require('./activity')
const { AddonHandle } = require('./addon-handle')
const { lifecycleOf, addonSettingsOf } = require('./addon-settings')
const { OPERATOR, conversationIdOf } = require('./conversation-key')
const { openDiskQuota } = require('./disk')
const { Health, isMachineFault } = require('./health')
const { kindOf } = require('./kinds')
const { callRunner } = require('./machine/call')
const { listJobs } = require('./machine/jobs')
const { replies } = require('./machine/replies')
const { withSecrets } = require('./machine-config')
const { EgressRules } = require('./network')
const { Rebuilds } = require('./rebuild')
const { openJournal } = require('./rebuild/journal')
const { cancelRebuilds } = require('./rebuild/outdated')
const { siteOf } = require('./rebuild/site')
const { layoutOf } = require('./rebuild/workspace')
const { advanceGeneration, keepOwnFields } = require('./rollback')

/** @import { TargetFacts, TestStep, Warning } from '../..' */
/** @import { StoredMachine } from '../store/machines' */
/** @import { Caller, EgressEvent, RunnerClient, MachineEvent, SandboxRecord } from './types' */

const CLEAN_UP_TIMEOUT_MS = 15_000
const WAIT_FOR_SLOT_MS = 30_000
/** Stands in where a request is about the whole target. */
const NO_CONVERSATION = '-'

/**
 * @typedef {object} MachineHooks
 * @property {() => void} [onChange]
 * @property {(step: TestStep) => void} [onStep]
 * @property {(facts: TargetFacts, hostKey: string | undefined) => void} [onConnect]
 * @property {(event: MachineEvent & { type: 'hopKey' }) => void} [onHopKey]
 * @property {(conversation: string, record: SandboxRecord | undefined) => void} [onSandbox]
 * @property {(warning: Warning) => void} [onRollback]
 * @property {(event: EgressEvent) => void} [onEgress]
 * @property {(conversation: string, what: import('./types').Intervention) => void} [onIntervention]
 */

/** A machine while the bot runs: its targets, as the addon reports them, and the way to call them. */
class LiveMachine {
  /** @type {Map<string, SandboxRecord>} */
  sandboxes = new Map()
  /** @type {Map<string, Warning>} */
  warnings = new Map()
  readySpares = 0
  /** @type {Set<string>} The targets with an open link. */
  #connected = new Set()
  /** @type {Map<string, TargetFacts>} */
  #facts = new Map()
  /** @type {Record<'loss' | 'preemption' | 'sleep', Set<string>>} The conversations that have yet to be told. */
  notices = { loss: new Set(), preemption: new Set(), sleep: new Set() }
  /** @type {Map<string, string>} Why each sandbox could not be paused, renewed or removed when it was due. */
  #upkeepFailures = new Map()
  /** @type {string | undefined} */
  #hostKey
  #activity = new Activity(() => this.#hooks.onChange?.())
  health = new Health(() => this.#hooks.onChange?.())
  #egress = new EgressRules()
  #detaching = new AbortController()
  #handle
  #hooks
  #host

  /**
   * @param {StoredMachine} stored
   * @param {{ installation: string, discover: boolean, host: import('./kinds/types').Host }} place
   * @param {MachineHooks} hooks
   */
  constructor(stored, { host, ...labels }, hooks) {
    this.stored = stored
    this.#hooks = hooks
    this.#host = host
    this.#handle = new AddonHandle({
      settings: () => addonSettingsOf(withSecrets(this.stored), { ...labels, machine: this.stored.id }, host),
      sandboxes: () => [...this.sandboxes.values()],
      egress: () => this.#egress.textFor(this.config, host.upstream),
      onEvent: (event) => this.rebuilds.takeEvent(event) || this.#onEvent(event),
    })
    this.disk = openDiskQuota(this, this.#handle, this.#detaching.signal, {
      isConnected: (conversation) => this.#connected.has(conversation),
      putRecord: (record) => this.#putRecord(record),
      onChange: () => hooks.onChange?.(),
      onRestrain: (conversation, change) => hooks.onIntervention?.(conversation, { change, by: '' }),
    })
    const site = siteOf(this, this.#handle, () => hooks.onChange?.())
    /** @type {Rebuilds} */
    this.rebuilds = new Rebuilds(site, openJournal(host.dataDir, stored.id))
  }

  get config() { return this.stored.config }
  get kind() { return kindOf(this.config) }
  get keepsSpares() { return lifecycleOf(this.config).spares > 0 }
  get isConnected() { return this.#connected.size > 0 }
  /** Sandboxes' keys, or '' for a shared machine. */
  get connectedTargets() { return [...this.#connected].filter((target) => !target || this.sandboxes.has(target)) }
  get conversationCount() { return this.#activity.count(lifecycleOf(this.config).idleMs) }

  /** @type {<T extends { message: string }>(fault: T) => T} */
  #namingHop(fault) {
    const hop = this.kind.hopAtFault?.(fault.message)
    return hop ? Object.assign(fault, { hop }) : fault
  }

  /** @param {string} conversation */
  #targetOf(conversation) {
    return this.kind.isolated ? conversation : ''
  }

  /** @param {MachineEvent} event */
  #onEvent(event) {
    switch (event.type) {
      case 'step': {
        const { step, detail, done, total } = event
        return this.#hooks.onStep?.({ step, ...detail && { detail }, ...total !== undefined && { done, total } })
      }
      case 'egress':
        return this.sandboxes.has(event.conversation) ? this.#hooks.onEgress?.(event) : undefined
      case 'hostKey':
        this.#hostKey = event.fingerprint
        return
      case 'hopKey':
        return this.#hooks.onHopKey?.(event)
      case 'lost':
        this.notices.loss.add(event.conversation)
        return
      case 'restarted':
        this.notices.sleep.add(event.conversation)
        return
      case 'preempted':
        this.#notePreemption(event)
        break
      case 'spares':
        this.readySpares = event.ready
        this.#setWarning({ reason: 'sandbox.spares-failed' }, event.failure)
        break
      case 'verified':
        this.#setWarning({ reason: 'sandbox.unverified' }, event.failure)
        break
      case 'upkeep':
        if (!event.failure && !this.#upkeepFailures.has(event.conversation)) return
        this.#noteUpkeep(event.conversation, event.failure)
        break
      case 'warning':
        this.warnings.set(event.reason, this.#namingHop({ reason: event.reason, message: event.message }))
        break
      case 'link':
        this.#onLink(event.conversation, event.facts)
        break
      case 'sandbox':
        if (event.record) this.#takeRecord(event.record)
        else this.#forgetSandbox(event.conversation)
        this.disk?.watch(event.conversation)
    }
    this.#hooks.onChange?.()
  }

  /** @param {MachineEvent & { type: 'preempted' }} event */
  #notePreemption({ conversation, users }) {
    const [by, id] = [users.taker, users.holder].map((user) => (user === OPERATOR ? '' : user))
    this.notices.preemption.add(conversation)
    this.#setWarning({ reason: 'sandbox.preempted' }, `conversation ${conversationIdOf(conversation)}`)
    const subject = id ? /** @type {const} */ ({ kind: 'user', id }) : undefined
    this.#hooks.onIntervention?.(conversation, { change: 'sandbox-preempted', by, subject })
  }

  /**
   * @param {string} conversation
   * @param {string | undefined} failure
   */
  #noteUpkeep(conversation, failure) {
    if (failure) this.#upkeepFailures.set(conversation, failure)
    else this.#upkeepFailures.delete(conversation)
    const [message] = this.#upkeepFailures.values()
    this.#setWarning({ reason: 'sandbox.upkeep-failed' }, message)
  }

  /**
   * @param {{ reason: string }} warning
   * @param {string | undefined} message Without one, the warning is taken back.
   */
  #setWarning({ reason }, message) {
    if (message) this.warnings.set(reason, { reason, message })
    else this.warnings.delete(reason)
  }

  /** @param {SandboxRecord} record As the addon has it. */
  #takeRecord(record) {
    this.#putRecord(this.rebuilds.inherit(keepOwnFields(record, this.sandboxes.get(record.conversation))))
  }

  /** Before an edit, since a rebuild has to know where the sandboxes had their files. */
  recordLayouts() {
    for (const record of this.sandboxes.values()) {
      const layout = layoutOf(record, this.config)
      if (JSON.stringify(layout) !== JSON.stringify(record.layout)) this.#putRecord({ ...record, layout })
    }
  }

  /** @param {SandboxRecord} record */
  #putRecord(record) {
    this.sandboxes.set(record.conversation, record)
    this.#hooks.onSandbox?.(record.conversation, record)
  }

  /** @param {string} conversation */
  #forgetSandbox(conversation) {
    this.sandboxes.delete(conversation)
    this.#facts.delete(conversation)
    this.notices.preemption.delete(conversation)
    this.notices.sleep.delete(conversation)
    this.#noteUpkeep(conversation, undefined)
    this.#hooks.onSandbox?.(conversation, undefined)
  }

  /**
   * @param {string} target
   * @param {unknown} greeting
   */
  #checkGeneration(target, greeting) {
    const known = this.sandboxes.get(target)
    const { record, wentBack } = (known && advanceGeneration(known, greeting)) ?? {}
    if (!record) return
    this.#putRecord(record)
    if (!wentBack) return
    const warning = { reason: 'sandbox.rolled-back', message: `the sandbox ${record.id} went back to an earlier state` }
    this.warnings.set(warning.reason, warning)
    this.#hooks.onRollback?.(warning)
  }

  /**
   * @param {string} target
   * @param {unknown} greeting Missing when the link has closed.
   */
  #onLink(target, greeting) {
    if (greeting) this.#connected.add(target)
    else this.#connected.delete(target)
    for (const reason of ['job.unlisted', 'machine.not-applied']) this.warnings.delete(reason)
    const { data: facts } = replies.facts.safeParse(greeting)
    if (!facts) return
    this.#facts.set(target, facts)
    this.health.noteLink(target, greeting)
    this.#checkGeneration(target, greeting)
    this.disk?.noteHostDisk(greeting)
    this.#hooks.onConnect?.(facts, this.#hostKey)
  }

  /**
   * The last greeting of this conversation's own target.
   * @param {string} conversation
   */
  factsOf(conversation) {
    return this.#facts.get(this.#targetOf(conversation))
  }

  /**
   * @param {string} conversation
   * @param {'hasRollbackNotice' | 'hasRebuildNotice'} flag
   */
  takeNotice(conversation, flag) {
    const record = this.sandboxes.get(conversation)
    if (!record?.[flag]) return false
    this.#putRecord({ ...record, [flag]: false })
    return true
  }

  /** Reading the settings again installs this host's runner if it was removed, and finds a renewed certificate. */
  #doubtFiles() {
    if (this.kind.isBotHost || this.#handle.isRenewable) this.#handle.invalidate({ reconnect: false })
  }

  /**
   * Asked for each command, since plugin-auth comes and goes while links stay.
   * @param {object} params
   */
  #withConsolePort(params) {
    const consolePort = 'confine' in params && params.confine && this.#host.openConsolePort()
    return consolePort ? { consolePort, ...params } : params
  }

  /**
   * @param {string} conversation Its key.
   * @param {Caller} [caller]
   * @returns {RunnerClient}
   */
  client(conversation, { quotaOwner, user = quotaOwner, priority, waitMs = WAIT_FOR_SLOT_MS } = {}) {
    const address = { conversation, quotaOwner, user, priority, waitMs }
    return {
      call: async (method, params, options) => {
        const target = this.#targetOf(conversation)
        const endCall = options.passive || options.isOperator ? undefined : this.#activity.beginCall(conversation)
        let hasArrived = true
        if (!this.isConnected) this.#doubtFiles()
        try {
          const reply = await this.rebuilds.admit(conversation, method, options, () => this.#handle.with((machine) => {
            return callRunner({ machine, ...address }, method, this.#withConsolePort(params), options)
          }))
          if (method) this.health.noteAnswer(target)
          return reply
        } catch (error) {
          if (isEnvironmentError(error)) this.#namingHop(error)
          const isConnected = this.#connected.has(target)
          hasArrived = isConnected || isEnvironmentError(error, 'OUTCOME_UNKNOWN')
          if (isMachineFault(error, { onlyOpens: !method, isConnected })) this.health.noteFailure(target, error)
          // The link's end is reported after its calls have failed.
          if (isEnvironmentError(error, 'OUTCOME_UNKNOWN')) this.#doubtFiles()
          throw error
        } finally {
          endCall?.(hasArrived)
        }
      },
      noteJob: () => this.#activity.noteJob(conversation),
    }
  }

  /**
   * @param {string} target
   * @param {string} [conversation]
   */
  async #jobsOn(target, conversation) {
    if (!this.#connected.has(target)) return []
    const client = this.client(conversation ?? (target || NO_CONVERSATION))
    const jobs = await listJobs(client, { all: !conversation && !target, passive: true }).catch((error) => {
      if (['sandbox.suspended', 'sandbox.gone', 'machine.closed'].includes(error.reason)) return []
      throw error
    })
    // A sandbox speaks only for its own conversation.
    return jobs.filter((job) => job.conversation !== OPERATOR)
      .map((job) => ({ ...job, conversation: target || job.conversation }))
  }

  /**
   * Opens and wakes nothing. Among all sandboxes, one that does not answer is a warning, and hides no other's jobs.
   * @param {string} [conversation]
   */
  async jobs(conversation) {
    if (conversation || !this.kind.isolated) return this.#jobsOn(this.#targetOf(conversation ?? ''), conversation)
    const lists = await Promise.allSettled([...this.#connected].map((target) => this.#jobsOn(target)))
    const failures = lists.filter(({ status }) => status === 'rejected').length
    if (this.warnings.has('job.unlisted') !== (failures > 0)) this.#hooks.onChange?.()
    // The cause may be in a sandbox's own words, so it is left out.
    const warning = { reason: 'job.unlisted', message: `list the jobs: ${failures} of the sandboxes did not answer` }
    if (failures > 0) this.warnings.set(warning.reason, warning)
    else this.warnings.delete(warning.reason)
    return lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []))
  }

  /** Brings `health.disk` up to date, if a shared machine is connected. */
  async measureDisk() {
    const options = { passive: true, timeoutMs: CLEAN_UP_TIMEOUT_MS }
    if (this.#connected.has('')) await this.health.measureDisk(() => this.client(OPERATOR).call('disk', {}, options))
  }

  isStale() {
    return this.#handle.isStale()
  }

  sweep() {
    return this.#activity.sweep(lifecycleOf(this.config).idleMs, (conversation) => this.mayHaveJob(conversation))
  }

  /** @param {string} conversation */
  mayHaveJob(conversation) {
    // A target that does not answer may be too busy to.
    return this.jobs(conversation).then((jobs) => jobs.some(({ state }) => state === 'running'), () => true)
  }

  /** Puts the machine in the addon now, so that its sandboxes are found and their timers run. */
  async attach() {
    await this.#handle.with(() => {})
    for (const conversation of this.sandboxes.keys()) this.disk?.watch(conversation)
  }

  /** @param {AbortSignal} [signal] */
  prepare(signal) {
    const either = AbortSignal.any([this.#detaching.signal, ...signal ? [signal] : []])
    return this.#handle.with((id) => runOp((listener) => addon().prepare(id, listener), either))
  }

  /**
   * Stops a sandbox that is idle. The next call starts it.
   * @param {string} conversation
   */
  stop(conversation) {
    return this.#handle.with((id) => runOp((listener) => addon().stop(id, conversation, listener)))
  }

  /** @param {ReadonlyMap<string, string[]>} hosts By the conversation's id. */
  setConversationHosts(hosts) {
    this.#egress.conversations = hosts
    this.#handle.applyEgress()
  }

  /** @param {{ reconnect: boolean }} options */
  invalidate(options) {
    if (options.reconnect) this.warnings.clear()
    if (options.reconnect) this.health.clear()
    this.#handle.invalidate(options)
  }

  /**
   * Ends the jobs that are not released, destroys the sandboxes and disconnects.
   * @param {string} [conversation] Only this one's.
   * @returns {Promise<Warning[]>} What may be left.
   */
  async close(conversation) {
    await cancelRebuilds(this, conversation)
    const warnings = this.kind.isolated ? [] : await this.#killJobs(conversation)
    const sharesLink = !this.kind.isolated && conversation
    if (!sharesLink) warnings.push(...await this.disconnect(conversation))
    this.#activity.forget(conversation)
    if (conversation) this.notices.loss.delete(conversation)
    else this.notices.loss.clear()
    return warnings
  }

  /**
   * Also destroys the sandboxes.
   * @param {string} [conversation]
   * @returns {Promise<Warning[]>}
   */
  async disconnect(conversation) {
    const hasTargets = this.#handle.isAttached || this.sandboxes.size > 0
    if (!hasTargets) return []
    try {
      await this.#handle.with((id) => runOp((listener) => addon().close(id, conversation ?? null, listener)))
      return []
    } catch (error) {
      if (!isEnvironmentError(error) || error.reason !== 'sandbox.unlisted') throw error
      return this.stored.wasReached || this.keepsSpares ? [{ reason: error.reason, message: error.message }] : []
    }
  }

  /**
   * Jobs outlive a restart, so this connects if the machine was ever reached. One that is down keeps them.
   * @param {string} [conversation]
   * @returns {Promise<Warning[]>}
   */
  async #killJobs(conversation) {
    if (!this.stored.wasReached) return []
    const cause = await this.#cleanUp('job.killAll', { all: !conversation }, conversation)
    return cause ? [warningOf('job.may-run', 'end the jobs, which may still run', cause)] : []
  }

  /**
   * For a machine that is being removed, since nobody could undo its change sets afterwards.
   * @returns {Promise<Warning[]>}
   */
  async releaseChangeSets() {
    if (this.kind.isolated || !this.stored.wasReached) return []
    const cause = await this.#cleanUp('changes.release', { every: 'machine' })
    return cause ? [warningOf('undo.not-released', 'free the space that is held for undo', cause)] : []
  }

  /**
   * For a machine that is being removed, since nobody could see its released jobs afterwards.
   * @returns {Promise<Warning[]>}
   */
  async warnOfReleasedJobs() {
    if (this.kind.isolated || !this.stored.wasReached) return []
    const isLeft = (/** @type {import('../..').JobInfo} */ { state, released }) => released && state === 'running'
    try {
      const { length } = (await listJobs(this.client(NO_CONVERSATION), { all: true, passive: true })).filter(isLeft)
      return length ? [{ reason: 'job.left-released', message: `end released jobs, of which ${length} still run` }] : []
    } catch (error) {
      return [warningOf('job.may-run', 'look for released jobs', error)]
    }
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {string} [conversation]
   * @returns {Promise<unknown>} The cause, if it failed.
   */
  #cleanUp(method, params, conversation = NO_CONVERSATION) {
    const signal = AbortSignal.timeout(CLEAN_UP_TIMEOUT_MS)
    return this.client(conversation).call(method, params, { passive: true, signal })
      .then(() => undefined, (error) => (signal.aborted ? `no answer in ${CLEAN_UP_TIMEOUT_MS / 1000} s` : error))
  }

  detach() {
    this.#detaching.abort()
    void cancelRebuilds(this)
    return this.#handle.detach()
  }
}

module.exports = { LiveMachine }
