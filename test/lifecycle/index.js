// The lifecycle of docs/sandboxes.md, which every isolated kind runs unchanged.
const assert = require('node:assert/strict')
const { after, before, describe } = require('node:test')
const { startService, until } = require('../support/service')

const PARTS = ['suspending', 'quotas', 'sharing', 'restarts', 'closing', 'interleaving']
const REBUILD_PARTS = ['rebuilding', 'rebuild-faults']

/**
 * The sandbox service, seen and changed behind the plugin's back.
 * @typedef {object} Adapter
 * @property {import('../..').MachineConfig} config
 * @property {boolean} canStop Whether a paused sandbox is later stopped.
 * @property {() => Promise<{ id: string, state: 'running' | 'paused' | 'stopped' }[]>} sandboxes All that exist.
 * @property {(id: string) => Promise<unknown>} pause
 * @property {(id: string) => Promise<unknown>} remove
 * @property {() => Promise<string[]>} [spares] For a kind with spares: the ids of those that have no conversation.
 * @property {(id: string) => Promise<unknown>} [kill] For the same: ends a sandbox's processes.
 * @property {boolean} [pauseEndsJobs] Whether a pause ends a sandbox's processes, rather than freeze them.
 * @property {string} [otherRoot] A second place for the workspace, where /var/tmp/other will not do.
 * @property {() => Promise<Adapter>} [forTest] For tests that run at once: an adapter that sees no other's sandboxes.
 * @property {() => Promise<unknown>} stop
 */

const readText = async (machine, file) => Buffer.from(await machine.read(file)).toString()

/**
 * A new installation with one machine. When the test ends the machine is removed, which must leave no sandbox.
 * @param {import('node:test').TestContext} t
 * @param {Adapter} adapter
 */
async function startBot(t, adapter, settings = {}) {
  const { name } = adapter.config
  const others = new Set((await adapter.sandboxes()).map(({ id }) => id))
  let service = await startService()
  const bot = {
    name,
    adapter,
    baseDir: service.baseDir,
    get environment() {
      return service.environment
    },
    get app() {
      return service.app
    },
    save: (changes) => bot.environment.save({ ...adapter.config, ...settings, ...changes }),
    open: (conversation, options) => bot.environment.open(name, conversation, options),
    /** Opens a conversation's sandbox and leaves a file in it. */
    async mark(conversation, options) {
      const machine = await bot.open(conversation, options)
      await machine.write('mark', conversation)
      return machine.id
    },
    /** The conversation has that sandbox, with its file, and is told of no loss. */
    async assertKept(conversation, id) {
      const machine = await bot.open(conversation)
      assert.equal(await readText(machine, 'mark'), conversation)
      assert.equal(machine.id, id)
      assert.deepEqual([machine.takeLossNotice(), machine.takeRollbackNotice()], [false, false])
    },
    /** As the service sees them, without those that were there before. */
    sandboxes: async () => (await adapter.sandboxes()).filter(({ id }) => !others.has(id)),
    stateOf: async (id) => (await adapter.sandboxes()).find((sandbox) => sandbox.id === id)?.state ?? 'gone',
    reaches: (id, state) => until(async () => await bot.stateOf(id) === state, `the sandbox to be ${state}`),
    info: async () => (await bot.environment.list()).find((machine) => machine.name === name),
    disconnected: () => until(async () => !(await bot.info()).connected, 'every link to end'),
    records: () => bot.environment.sandboxes(name),
    /** Waits until so many spares are ready and no other exists, and gives their ids in order. */
    readySpares: (count) => until(async () => {
      const readyNow = async () => (await bot.info()).readySpares === count
      const ids = await readyNow() && (await adapter.spares()).filter((id) => !others.has(id)).sort()
      return ids.length === count && await readyNow() && ids
    }, `${count} spares`),
    reload: () => service.reload(),
    /** Stops the whole bot, awaits `meanwhile`, and starts it again. */
    async restart(meanwhile = () => {}) {
      await service.stop()
      try {
        await meanwhile()
      } finally {
        service = await startService({ baseDir: bot.baseDir })
      }
    },
  }
  t.after(async () => {
    try {
      if (await bot.info()) await bot.environment.remove(name)
    } finally {
      await service.stop()
    }
    assert.deepEqual(await bot.sandboxes(), [])
  })
  await bot.save()
  return bot
}

/**
 * With `concurrency`, all parts run at once, and each runs that many of its tests at once.
 * With `half`, only the first or the second half of the parts run, for a kind that is too slow for one file.
 * @typedef {{ hasSpares?: boolean, concurrency?: number, half?: 1 | 2 }} Options
 */

function runParts(all, title, start, { hasSpares = false, concurrency, half }) {
  const middle = Math.floor(all.length / 2)
  const parts = { 1: all.slice(0, middle), 2: all.slice(middle) }[half] ?? all
  describe(title, { concurrency: concurrency ? parts.length : 1 }, () => {
    const fixture = {
      hasSpares,
      readText,
      startBot: async (t, settings) => startBot(t, await fixture.adapter.forTest?.() ?? fixture.adapter, settings),
    }
    before(async () => {
      fixture.adapter = await start()
    })
    after(() => fixture.adapter?.stop())
    for (const part of parts) describe(part, { concurrency }, () => require(`./${part}`)(fixture))
  })
}

/**
 * @param {string} title
 * @param {() => Promise<Adapter>} start
 * @param {Options} [options]
 */
function lifecycleSuite(title, start, options = {}) {
  runParts([...PARTS, ...options.hasSpares ? ['spares'] : []], title, start, options)
}

/** The same for rebuilds. Together, the two would come near the time limit for a file. */
function rebuildSuite(title, start, options = {}) {
  runParts(REBUILD_PARTS, title, start, options)
}

module.exports = { lifecycleSuite, readText, rebuildSuite, startBot }
