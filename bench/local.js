// Local commands beside child_process and a bare posix_spawn, all with the same shell and environment.
// With bash, even the bare spawn is only about 2.6 times as fast as child_process. What we add to it is mostly the
// hand-over to the runner and its supervisor, which end whole process trees and keep jobs alive.
const { execFileSync, fork, spawn } = require('node:child_process')
const { once } = require('node:events')
const path = require('node:path')
const { addConsole } = require('../scripts/demo/scratch')
const { startService, temporaryFolder, until } = require('../test/support/service')
const { figure, fillHeap, measure, median, orFloor, report, speedup, timeOnLoop } = require('./measure')

/** @import { Machine } from '..' */
/** @import { Timing } from './measure' */

const ROUNDS = { rounds: 501, warmUps: 200 }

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
 * @param {string} shell
 * @param {{ env: NodeJS.ProcessEnv, cwd: string }} options
 */
async function startPeer(shell, options) {
  const child = fork(require.resolve('./child-process'))
  await once(child, 'message')
  return {
    /** @returns {Promise<Timing>} */
    async run() {
      child.send([shell, options])
      return (await once(child, 'message'))[0]
    },
    stop: () => child.disconnect(),
  }
}

/** @param {Machine} machine */
async function commandRows(machine) {
  const { stdout } = await machine.exec({ command: 'env -0' })
  const env = Object.fromEntries(stdout.split('\0').filter(Boolean).map((entry) => entry.split(/=(.*)/s, 2)))
  const options = { env, cwd: machine.root }
  const floor = startFloor(machine.shell, options)
  const peer = await startPeer(machine.shell, options)
  fillHeap()

  /** @type {Record<'ours' | 'child_process' | 'floor', Timing[]>} */
  const timings = { ours: [], child_process: [], floor: [] }
  const medians = await measure({
    ours: async () => timings.ours.push(await timeOnLoop(() => machine.exec({ command: 'true' }))),
    confined: () => timeOnLoop(() => machine.exec({ command: 'true', confine: true })),
    child_process: async () => timings.child_process.push(await peer.run()),
    floor: async () => timings.floor.push(await timeOnLoop(floor.run)),
  }, ROUNDS)
  const floorMs = floor.finish()
  peer.stop()

  /** @param {keyof Timing} key */
  function mediansOf(key) {
    const of = (/** @type {Timing[]} */ list) => median(list.slice(ROUNDS.warmUps).map((timing) => timing[key]))
    return { ours: of(timings.ours), child_process: of(timings.child_process), floor: of(timings.floor) }
  }
  const work = `Local ${path.basename(machine.shell)} command`
  const [total, busy] = [mediansOf('totalMs'), mediansOf('busyMs')]
  const withFloor = { ...total, floor: floorMs }
  // On the loop, the floor is a byte written to a pipe and a line read from another.
  const lessBusy = orFloor({ atLeast: 20 }, busy.child_process / busy.floor)
  return [
    speedup(work, withFloor, 'child_process', 2.5, floorMs),
    {
      ...figure(`${work}, beside the floor`, total.ours / floorMs, '× a bare posix_spawn', { atMost: 1.4 }),
      medians: { ours: total.ours, posix_spawn: floorMs },
    },
    {
      ...figure(`${work}, confined`, medians.confined - medians.ours, 'ms more', { atMost: 1 }),
      medians: { confined: medians.confined, unconfined: medians.ours },
    },
    {
      ...figure(`${work}, event-loop time`, busy.child_process / busy.ours, '× less', lessBusy),
      medians: busy,
    },
  ]
}

/**
 * While the console has no sign-in, the kernel copies a rule for every other port into each confined command.
 * @param {import('koishi').Context} app
 * @param {Machine} machine
 */
async function openConsoleRow(app, machine) {
  const served = await addConsole(app)
  await until(() => app.get('console') && app.get('server')?.port, 'the console')
  const medians = await measure({
    unconfined: () => timeOnLoop(() => machine.exec({ command: 'true' })),
    confined: () => timeOnLoop(() => machine.exec({ command: 'true', confine: true })),
  }).finally(served.close)
  const work = 'Local command, confined while the console has no sign-in'
  return { ...figure(work, medians.confined - medians.unconfined, 'ms more'), medians }
}

async function run() {
  const service = await startService()
  try {
    await service.environment.save({ kind: 'local', name: 'sh', shell: 'sh' })
    return [
      ...await commandRows(await service.environment.open('local', 'bench')),
      ...await commandRows(await service.environment.open('sh', 'bench')),
      await openConsoleRow(service.app, await service.environment.open('local', 'bench')),
    ]
  } finally {
    await service.stop()
  }
}

if (require.main === module) void report(run)
