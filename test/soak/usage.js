// What there is between two rounds, when no fault is under way: it must not grow.
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')
const { CONVERSATIONS } = require('./crew')
const { countProcesses, showProcesses } = require('./processes')

const SETTLE_MS = 90_000
const MB = 1024 * 1024

/** Idle HTTP connections are kept for reuse, and how many there are depends on the last calls. */
const SLACK = { descriptors: 8, ops: 8, heap: 8 * MB, rss: 48 * MB }

/** Retries `check` until it stops throwing, since what a fault left behind may take a while to end. */
async function eventually(check) {
  const deadline = Date.now() + SETTLE_MS
  for (;; await sleep(250)) {
    try {
      return await check()
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
  }
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)

/** With every worker's link open. No kind of process may be more numerous than in `first`. */
function measureUsage(bot, sites, first) {
  return eventually(async () => {
    const ids = []
    for (const { config, sandboxes } of sites) {
      for (const conversation of CONVERSATIONS) await bot.ask('machine', config.name, conversation, 'stat', '.')
      if (!sandboxes) continue
      const [real, recorded] = [await sandboxes(), await bot.ask('environment', 'sandboxes', config.name)]
      assert.deepEqual(real.sort(), recorded.map(({ id }) => id).sort(), `${config.name}: sandboxes and records differ`)
      assert.equal(real.length, CONVERSATIONS.length, `${config.name} has ${JSON.stringify(recorded)}`)
      ids.push(...real)
    }
    const processes = countProcesses()
    for (const [name, count] of Object.entries(first ? processes : {})) {
      if (count > (first.processes[name] ?? 0)) assert.fail(`there are now ${count} of "${name}":\n${showProcesses()}`)
    }
    return { processes, sandboxes: ids.length, ...await bot.ask('measure') }
  })
}

/** Both are of the same bot process. */
function checkGrowth(before, after) {
  for (const [name, slack] of Object.entries(SLACK)) {
    assert.ok(after[name] <= before[name] + slack, `the bot's ${name} grew from ${before[name]} to ${after[name]}`)
  }
}

/** For when every machine has been removed. `empty` is the bot's measure before it had any. */
function checkNothingIsLeft(bot, sites, empty) {
  return eventually(async () => {
    for (const { sandboxes } of sites) assert.deepEqual(await sandboxes?.() ?? [], [])
    assert.deepEqual(Object.keys(countProcesses()).filter((name) => name.startsWith('runner ')), [])
    const { ops, descriptors } = await bot.ask('measure')
    assert.equal(ops, 0, 'ops are left in the addon')
    assert.ok(descriptors <= empty.descriptors, `descriptors grew from ${empty.descriptors} to ${descriptors}`)
  })
}

function describeUsage({ processes, sandboxes, descriptors, ops, heap, rss }) {
  return `${sum(Object.values(processes))} processes, ${sandboxes} sandboxes; the bot has ${descriptors} descriptors, `
    + `${ops} ops, ${(heap / MB).toFixed(1)} MB of heap, ${(rss / MB).toFixed(1)} MB resident`
}

module.exports = { checkGrowth, checkNothingIsLeft, describeUsage, sum, measureUsage }
