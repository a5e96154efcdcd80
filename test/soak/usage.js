// What there is between two rounds, when no fault is under way: it must not grow.
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')
const { countProcesses, showProcesses } = require('./processes')
const { sum, totalOf } = require('./tally')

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

function openLinks({ bot, machine, conversations }) {
  return Promise.all(conversations.map((conversation) => bot.ask('machine', machine, conversation, 'stat', '.')))
}

/** Gives their number. Each is that of a lasting conversation, or a spare that is ready. */
async function checkSandboxes({ bot, machine, conversations, site: { config: { spares = 0 }, sandboxes } }) {
  const [real, recorded] = [await sandboxes(), await bot.ask('environment', 'sandboxes', machine)]
  const found = `${machine} has the sandboxes ${real}, and the records ${JSON.stringify(recorded)}`
  assert.deepEqual(recorded.map(({ conversationId }) => conversationId).sort(), conversations.toSorted(), found)
  assert.ok(recorded.every(({ id, state }) => real.includes(id) && state === 'running'), found)
  const { readySpares = 0 } = (await bot.ask('environment', 'list')).find(({ name }) => name === machine)
  assert.deepEqual([real.length - recorded.length, readySpares], [spares, spares], found)
  return real.length
}

/** No kind of process may be more numerous than in `earlier`. */
function checkProcesses(processes, earlier) {
  for (const [name, count] of Object.entries(processes)) {
    if (count > (earlier[name] ?? 0)) assert.fail(`there are now ${count} of "${name}":\n${showProcesses()}`)
  }
}

/** Both are of the same bot process. */
function checkGrowth(before, after) {
  for (const [name, slack] of Object.entries(SLACK)) {
    assert.ok(after[name] <= before[name] + slack, `the bot's ${name} grew from ${before[name]} to ${after[name]}`)
  }
}

const measure = async (bot) => ({ processes: countProcesses(), ...await bot.ask('measure') })

/**
 * With every conversation's link open. `first` is what this gave at the start, and `survivor` what it gave earlier for
 * the same bot process.
 */
function measureUsage(bot, crews, { first, survivor } = {}) {
  return eventually(async () => {
    await Promise.all(crews.map(openLinks))
    const usage = await measure(bot)
    // Afterwards, since it also shows that no sandbox has been paused meanwhile.
    const sandboxes = sum(await Promise.all(crews.filter(({ site }) => site.sandboxes).map(checkSandboxes)))
    if (first) checkProcesses(usage.processes, first.processes)
    if (survivor) checkGrowth(survivor, usage)
    return { ...usage, sandboxes }
  })
}

/** For when every machine has been removed. `empty` is what `measure` gave before there were any. */
function checkNothingIsLeft(bot, sites, empty) {
  return eventually(async () => {
    for (const { sandboxes } of sites) assert.deepEqual(await sandboxes?.() ?? [], [])
    checkProcesses(countProcesses(), empty.processes)
    const { ops, descriptors } = await bot.ask('measure')
    assert.equal(ops, 0, 'ops are left in the addon')
    assert.ok(descriptors <= empty.descriptors, `descriptors grew from ${empty.descriptors} to ${descriptors}`)
  })
}

function describeUsage({ processes, sandboxes, descriptors, ops, heap, rss }) {
  return `${totalOf(processes)} processes, ${sandboxes} sandboxes; the bot has ${descriptors} descriptors, `
    + `${ops} ops, ${(heap / MB).toFixed(1)} MB of heap, ${(rss / MB).toFixed(1)} MB resident`
}

module.exports = { checkNothingIsLeft, describeUsage, measure, measureUsage }
