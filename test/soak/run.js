// The soak itself, in rounds of calls and faults with an audit after each. The first breach ends it.
const assert = require('node:assert/strict')
const { setMaxListeners } = require('node:events')
const { seededRandom } = require('../support/random')
const { smallDisk } = require('../support/small-disk')
const { Bot } = require('./bot')
const { Crew } = require('./crew')
const { mountSmallDisk } = require('./disk')
const { Lane, commonFaults, siteFaults } = require('./faults')
const { prepareChats } = require('./members/speaker')
const { joinNamespaces } = require('./namespaces')
const { startSites } = require('./sites')
const { sum, tableOf, totalOf } = require('./tally')
const { checkNothingIsLeft, describeUsage, measure, measureUsage } = require('./usage')
const { startWeb } = require('./web')

const EACH_FAULT_ONCE_IN = 150

const countCalls = (crews) => sum(crews.map(({ tally }) => totalOf(tally.calls)))
const countFaults = (lanes) => sum(lanes.map(({ counts }) => totalOf(counts)))

function makeLanes(crews, world) {
  function lane(name, hit, faultsFor) {
    const random = seededRandom(`${world.plan.seed} ${name}`)
    return new Lane(name, hit, faultsFor({ ...world, random }), random)
  }
  return [
    lane('all', crews, commonFaults),
    ...crews.map((crew) => lane(crew.machine, [crew], (tools) => siteFaults(crew.site, tools))),
  ]
}

/** Goes on until the totals so far have reached the goals, and the slow lanes have had their share. */
async function runRound(crews, lanes, goals, longestCalmMs) {
  const round = new AbortController()
  setMaxListeners(Infinity, round.signal)
  const work = Promise.all(crews.map((crew) => crew.work(round.signal)))
  const isShort = () => countCalls(crews) < goals.calls || countFaults(lanes) < goals.faults
  const share = Math.ceil(goals.faults / EACH_FAULT_ONCE_IN)
  await Promise.all(lanes.map(async (lane) => {
    while (isShort() || !lane.hasDealtEach(share)) await lane.strike(longestCalmMs)
  }))
  round.abort()
  await Promise.all([work, ...crews.map((crew) => crew.awaitRecovery())])
  await Promise.all(crews.map((crew) => crew.audit()))
}

function printCounts(crews, lanes) {
  const byKind = (part) => Object.fromEntries(crews.map(({ machine, tally }) => [machine, tally[part]]))
  const tables = {
    'Calls': byKind('calls'),
    'Checks passed': byKind('checks'),
    'Faults': Object.fromEntries(lanes.map(({ name, counts }) => [name, counts])),
    'Steps that a fault ended': byKind('failures'),
  }
  for (const [title, columns] of Object.entries(tables)) console.log(`\n${tableOf(title, columns)}`)
}

async function soak(plan) {
  // In memory, since Koishi's SQLite driver stops the bot for each flush.
  const baseDir = smallDisk({ megabytes: 512 })
  const disk = mountSmallDisk()
  const web = await startWeb()
  const bot = new Bot(baseDir)
  const sites = await startSites(plan.kinds, { disk, baseDir, web })
  await prepareChats(bot)
  const empty = await measure(bot)
  for (const { config } of sites) await bot.ask('environment', 'save', config)
  const crews = []
  crews.push(...sites.map((site) => new Crew(site, { bot, crews, plan, web })))
  for (const crew of crews) await crew.prepare()
  const lanes = makeLanes(crews, { bot, disk, plan })
  process.on('uncaughtExceptionMonitor', () => {
    console.log(`A breach at ${process.uptime().toFixed(1)} s, after ${countCalls(crews)} calls`)
    for (const { name, history } of lanes) console.log(`Last faults, ${name}: ${history.slice(-3).join(', ')}`)
  })
  const first = await measureUsage(bot, crews)
  console.log(`Seed ${plan.seed}. At the start: ${describeUsage(first)}`)

  // A kill would hide a leak, so one bot lives through the second half. It has a round to warm up in first.
  let survivor
  for (let round = 1; round <= plan.rounds; round++) {
    const goals = { calls: plan.calls * round / plan.rounds, faults: plan.faults * round / plan.rounds }
    await runRound(crews, lanes, goals, plan.isPatient ? 8000 : 500)
    const usage = await measureUsage(bot, crews, { first, survivor })
    const totals = `${countCalls(crews)} calls, ${countFaults(lanes)} faults`
    console.log(`Round ${round}, ${Math.round(process.uptime())} s: ${totals}; ${describeUsage(usage)}`)
    if (round + 1 >= plan.rounds / 2) lanes[0].retire('kill the bot')
    if (round >= plan.rounds / 2) survivor ??= usage
  }

  for (const crew of crews) await crew.leaveTerminalOpen()
  for (const { name } of await bot.ask('environment', 'list')) await bot.ask('environment', 'remove', name)
  await checkNothingIsLeft(bot, sites, empty)
  await bot.stop()
  await Promise.all(sites.map((site) => site.stop?.()))
  printCounts(crews, lanes)
}

joinNamespaces()
const plan = JSON.parse(process.argv[2])
setTimeout(() => assert.fail(`the soak took over ${plan.minutes} minutes`), plan.minutes * 60_000)
void soak(plan).then(() => process.exit(0))
