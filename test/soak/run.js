// The soak itself, in rounds of calls and faults with an audit after each. The first breach ends it.
const assert = require('node:assert/strict')
const { seededRandom } = require('../support/random')
const { temporaryFolder, until } = require('../support/service')
const { Bot } = require('./bot')
const { checkGrowth, checkNothingIsLeft, describeUsage, sum, measureUsage } = require('./usage')
const { Crew } = require('./crew')
const { mountSmallDisk } = require('./disk')
const { Lane, commonFaults, siteFaults } = require('./faults')
const { joinNamespaces } = require('./namespaces')
const { startSites } = require('./sites')

const EACH_FAULT_ONCE_IN = 40

const countCalls = (crews) => sum(crews.map(({ calls }) => calls))
const countFaults = (lanes) => sum(lanes.flatMap(({ counts }) => Object.values(counts)))

function makeLanes(crews, world) {
  function lane(name, hit, faultsFor) {
    const random = seededRandom(`${world.plan.seed} ${name}`)
    return new Lane(name, hit, faultsFor({ ...world, random }), random)
  }
  return [
    lane('all', crews, commonFaults),
    ...crews.map((crew) => lane(crew.site.config.name, [crew], (tools) => siteFaults(crew.site, tools))),
  ]
}

/** Goes on until the totals so far have reached the goals, and the slow lanes have had their share. */
async function runRound(crews, lanes, goals, longestCalmMs) {
  let isOver = false
  const work = Promise.all(crews.map((crew) => crew.work(() => isOver)))
  const isShort = () => countCalls(crews) < goals.calls || countFaults(lanes) < goals.faults
  const share = Math.ceil(goals.faults / EACH_FAULT_ONCE_IN)
  await Promise.all(lanes.map(async (lane) => {
    while (isShort() || !lane.hasDealtEach(share)) await lane.strike(longestCalmMs)
  }))
  isOver = true
  await work
  await Promise.all(crews.map((crew) => crew.audit()))
}

async function soak(plan) {
  const baseDir = temporaryFolder()
  const disk = mountSmallDisk()
  const bot = new Bot(baseDir)
  const sites = await startSites(disk, baseDir)
  const empty = await bot.ask('measure')
  for (const { config } of sites) await bot.ask('environment', 'save', config)
  const crews = sites.map((site) => new Crew(site, bot, plan.seed))
  await Promise.all(crews.map((crew) => crew.prepare()))
  await until(() => bot.backUp(sites.map(({ config }) => `"kind":"${config.kind}"`)), 'the machines to reach the disk')
  const lanes = makeLanes(crews, { bot, disk, plan })
  process.on('uncaughtExceptionMonitor', () => {
    console.log(`A breach at ${process.uptime().toFixed(1)} s, after ${countCalls(crews)} calls`)
    for (const { name, history } of lanes) console.log(`Last faults, ${name}: ${history.slice(-3).join(', ')}`)
  })
  const first = await measureUsage(bot, sites)
  console.log(`Seed ${plan.seed}. At the start: ${describeUsage(first)}`)

  // A kill would hide a leak, so one bot lives through the second half. It has a round to warm up in first.
  let survivor
  for (let round = 1; round <= plan.rounds; round++) {
    const goals = { calls: plan.calls * round / plan.rounds, faults: plan.faults * round / plan.rounds }
    await runRound(crews, lanes, goals, plan.isPatient ? 8000 : 500)
    const usage = await measureUsage(bot, sites, first)
    const totals = `${countCalls(crews)} calls, ${countFaults(lanes)} faults`
    console.log(`Round ${round}, ${Math.round(process.uptime())} s: ${totals}; ${describeUsage(usage)}`)
    if (round + 1 >= plan.rounds / 2) lanes[0].retire('kill the bot')
    if (round >= plan.rounds / 2) checkGrowth(survivor ??= usage, usage)
  }

  for (const { name } of await bot.ask('environment', 'list')) await bot.ask('environment', 'remove', name)
  await checkNothingIsLeft(bot, sites, empty)
  await bot.stop()
  await Promise.all(sites.map((site) => site.stop?.()))
  const listed = (counts) => Object.entries(counts).map(([name, count]) => `${name} ${count}`).sort().join(', ')
  for (const { name, counts } of lanes) console.log(`Faults, ${name}: ${listed(counts)}`)
  for (const { site, calls, failures } of crews) {
    console.log(`Calls, ${site.config.name}: ${calls}. Failures: ${listed(failures)}`)
  }
}

joinNamespaces()
const plan = JSON.parse(process.argv[2])
setTimeout(() => assert.fail(`the soak took over ${plan.minutes} minutes`), plan.minutes * 60_000)
void soak(plan).then(() => process.exit(0))
