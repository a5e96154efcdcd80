// Local commands beside child_process and a bare posix_spawn, all with the same shell and environment.
const assert = require('node:assert/strict')
const { execFile, execFileSync, spawn } = require('node:child_process')
const { once } = require('node:events')
const path = require('node:path')
const { promisify } = require('node:util')
const { startService, temporaryFolder } = require('../test/support/service')
const { figure, measure, median, report, speedup } = require('./measure')

/** @import { Machine } from '..' */

const HEAP_BYTES = 300e6
const ROUNDS = { rounds: 501, warmUps: 100 }

/** Forking gets slower as the heap grows, so the bot is given the heap of a busy one. */
function fillHeap() {
  const ballast = []
  while (process.memoryUsage().heapUsed < HEAP_BYTES) ballast.push(Array.from({ length: 100_000 }, Math.random))
  return ballast
}

/**
 * @param {string} shell
 * @param {{ env: NodeJS.ProcessEnv, cwd: string }} options
 */
function startFloor(shell, options) {
  const program = path.join(temporaryFolder(), 'spawn_floor')
  execFileSync('cc', ['-O2', '-D_GNU_SOURCE', '-o', program, path.join(__dirname, 'spawn_floor.c')])
  const child = spawn(program, [shell, '-c', 'true'], options)
  /** @type {number[]} */
  const times = []
  return {
    async run() {
      child.stdin.write('\n')
      times.push(Number(await once(child.stdout, 'data')))
    },
    /** As the program timed itself, without our round trip to it. */
    finish() {
      child.stdin.end()
      return median(times.slice(ROUNDS.warmUps))
    },
  }
}

/**
 * Also records how long the event loop was busy for each run, in all.
 * @param {() => Promise<unknown>} work
 * @param {number[]} busyTimes
 */
const watched = (work, busyTimes) => async () => {
  const before = performance.eventLoopUtilization()
  await work()
  busyTimes.push(performance.eventLoopUtilization(before).active)
}

/** @param {Machine} machine */
async function commandRows(machine) {
  const { stdout } = await machine.exec({ command: 'env -0' })
  const env = Object.fromEntries(stdout.split('\0').filter(Boolean).map((entry) => entry.split(/=(.*)/s, 2)))
  const options = { env, cwd: machine.root }
  const floor = startFloor(machine.shell, options)
  const ours = () => machine.exec({ command: 'true' })
  const ballast = fillHeap()

  // Apart from child_process, whose fork makes every later write to the heap take a page fault.
  const confined = () => machine.exec({ command: 'true', confine: true })
  const close = await measure({ ours, confined, floor: floor.run }, ROUNDS)
  const floorMs = floor.finish()
  /** @type {Record<'ours' | 'child_process', number[]>} */
  const busy = { ours: [], child_process: [] }
  const peers = await measure({
    ours: watched(ours, busy.ours),
    child_process: watched(() => promisify(execFile)(machine.shell, ['-c', 'true'], options), busy.child_process),
  }, ROUNDS)
  assert.ok(ballast.length > 0)

  const stalls = { ours: median(busy.ours), child_process: median(busy.child_process) }
  return [
    speedup('Local command, 300 MB heap', peers, 'child_process', 2.5),
    {
      ...figure('Local command, beside the floor', close.ours / floorMs, '× a bare posix_spawn', { atMost: 1.6 }),
      medians: { ours: close.ours, posix_spawn: floorMs },
    },
    {
      ...figure('Local command, confined', close.confined - close.ours, 'ms more', { atMost: 1 }),
      medians: { confined: close.confined, unconfined: close.ours },
    },
    {
      ...figure('Event-loop time for each command', stalls.child_process / stalls.ours, '× less', { atLeast: 20 }),
      medians: stalls,
    },
  ]
}

async function run() {
  const service = await startService()
  try {
    return await commandRows(await service.environment.open('local', 'bench'))
  } finally {
    await service.stop()
  }
}

if (require.main === module) void report(run)
