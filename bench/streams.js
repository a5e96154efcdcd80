// Streams: a key's echo, many open at once, floods, and readers that never read.
const { once } = require('node:events')
const fs = require('node:fs')
const { finished } = require('node:stream/promises')
const { setTimeout: sleep } = require('node:timers/promises')
const { countThreads, ownRunners } = require('../test/support/host-processes')
const { startService } = require('../test/support/service')
const { startSshd } = require('../test/support/sshd')
const { ROUND_TRIP_MS, startDelayProxy } = require('./delay-proxy')
const { figure, measure, report } = require('./measure')

/** @import { Environment, Machine, SshConfig } from '..' */
/** @import { Row } from './measure' */

const OPEN_STREAMS = 500
const FLOODS = 8
const UNREAD_STREAMS = 100
const MEMORY_MS = 5000
const ROUNDS = { rounds: 501, warmUps: 100 }
/** The target's own work comes on top of the one round trip. */
const ONE_ROUND_TRIP = { atMost: 1.25 }

/**
 * A local machine with a runner of its own.
 * @param {Environment} environment
 * @param {string} name
 */
async function openLocal(environment, name) {
  await environment.save({ kind: 'local', name, shell: 'sh' })
  return { machine: await environment.open(name, 'bench'), runner: ownRunners()[0] }
}

/**
 * Gives a function that types a key into a terminal, and waits for the program in it to print that back.
 * @param {Machine} machine
 */
async function startEcho(machine) {
  const { id } = await machine.startJob({ command: 'stty raw -echo; printf ready; cat', tty: true })
  const terminal = machine.attachJob(id).on('error', () => {}) // it ends with its machine
  await once(terminal, 'data')
  return () => Promise.all([once(terminal, 'data'), terminal.write('k')])
}

/**
 * Starts streams that carry all they can. A job's log takes in a flood only a few times a second, so these read a
 * full log again and again.
 * @param {Machine} machine
 * @returns {Promise<() => Promise<number>>} Stops them, and gives the megabytes that they carried in each second.
 */
async function startFloods(machine) {
  const { id } = await machine.startJob({ command: 'head -c 262144 /dev/zero' })
  await machine.waitJob(id)
  const start = performance.now()
  const done = new AbortController()
  let bytes = 0
  const floods = Promise.all(Array.from({ length: FLOODS }, async () => {
    while (!done.signal.aborted) await finished(machine.attachJob(id).on('data', ({ length }) => (bytes += length)))
  }))
  return async () => {
    done.abort()
    await floods
    return bytes / 1000 / (performance.now() - start)
  }
}

/**
 * Resolves once the runner has opened them all.
 * @param {Machine} machine
 * @param {string} command
 * @param {number} count
 */
async function attachUnread(machine, command, count) {
  const { id } = await machine.startJob({ command })
  const streams = Array.from({ length: count }, () => machine.attachJob(id))
  await Promise.all(streams.map((stream) => once(stream, 'readable')))
  return async () => {
    for (const stream of streams) stream.destroy()
    await machine.killJob(id)
  }
}

/**
 * @param {string} work
 * @param {{ idle: number, busy: number }} medians
 * @param {number} atMost
 */
const delayRow = (work, medians, atMost) => ({
  ...figure(work, medians.busy - medians.idle, 'ms more', { atMost }),
  medians,
})

/** @param {Environment} environment */
async function sshRows(environment) {
  const sshd = await startSshd()
  const proxy = await startDelayProxy(sshd.port)
  const config = /** @type {SshConfig} */ ({ ...sshd.config, port: proxy.port })
  try {
    await environment.save(config)
    const machine = await environment.open(config.name, 'bench')
    const echo = await startEcho(machine)
    /** @param {string} work */
    async function echoRow(work) {
      const medians = await measure({ echo })
      return { ...figure(work, medians.echo / ROUND_TRIP_MS, 'round trips', ONE_ROUND_TRIP), medians }
    }
    const alone = await echoRow('A key\'s echo over SSH at 40 ms')
    const stopFloods = await startFloods(machine)
    return [alone, await echoRow(`The same beside ${FLOODS} floods`).finally(stopFloods)]
  } finally {
    await environment.remove(config.name, { force: true })
    await proxy.stop()
    await sshd.stop()
  }
}

/**
 * One machine has the streams and another has none, so that the two can take turns.
 * @param {string} what
 * @param {Machine} idle
 * @param {Machine} busy
 */
async function bystanderRows(what, idle, busy) {
  const command = (/** @type {Machine} */ machine) => () => machine.exec({ command: 'true' })
  const echoes = { idle: await startEcho(idle), busy: await startEcho(busy) }
  return [
    delayRow(`A command beside ${what}`, await measure({ idle: command(idle), busy: command(busy) }, ROUNDS), 1),
    delayRow(`A key's echo beside ${what}`, await measure(echoes, ROUNDS), 1),
  ]
}

/**
 * @param {Environment} environment
 * @param {Machine} idle
 */
async function openRows(environment, idle) {
  const { machine, runner } = await openLocal(environment, 'open')
  await machine.exec({ command: 'true' }) // the first one starts the thread that reaps
  const threads = countThreads(runner)
  const close = await attachUnread(machine, 'echo started; sleep 600', OPEN_STREAMS)
  const what = `${OPEN_STREAMS} open streams`
  const added = figure(`The runner's threads with ${what}`, countThreads(runner) - threads, 'more', { atMost: 0 })
  return [added, ...await bystanderRows(what, idle, machine).finally(close)]
}

/** @param {number | 'self'} pid */
function residentMb(pid) {
  return Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024 / 1e6
}

/**
 * Starts a load, and watches the memory of both ends while it runs.
 * @template T
 * @param {string} what
 * @param {number} runner
 * @param {() => Promise<T>} start
 * @returns {Promise<[Row[], T]>}
 */
async function memoryRows(what, runner, start) {
  const ends = /** @type {const} */ ([['bot', 'self', 64], ['runner', runner, 16]])
    .map(([name, pid, atMost]) => ({ name, pid, atMost, before: residentMb(pid), peak: 0 }))
  const sampler = setInterval(() => ends.forEach((end) => (end.peak = Math.max(end.peak, residentMb(end.pid)))), 20)
  const started = await start()
  await sleep(MEMORY_MS)
  clearInterval(sampler)
  return [ends.map(({ name, atMost, before, peak }) => (
    figure(`Growth of the ${name}'s memory with ${what}`, peak - before, 'MB', { atMost })
  )), started]
}

/**
 * @param {Environment} environment
 * @param {Machine} idle
 */
async function unreadRows(environment, idle) {
  const { machine, runner } = await openLocal(environment, 'unread')
  const what = `${UNREAD_STREAMS} unread streams of endless output`
  const [rows, close] = await memoryRows(what, runner, () => attachUnread(machine, 'yes', UNREAD_STREAMS))
  return [...rows, ...await bystanderRows(what, idle, machine).finally(close)]
}

/**
 * Floods keep the bot's own loop busy, so a second machine would be no baseline here.
 * @param {Environment} environment
 */
async function floodRows(environment) {
  const { machine, runner } = await openLocal(environment, 'flood')
  const what = `${FLOODS} floods`
  const bystanders = { command: () => machine.exec({ command: 'true' }), echo: await startEcho(machine) }
  const idle = await measure(bystanders, ROUNDS)
  const [rows, stopFloods] = await memoryRows(what, runner, () => startFloods(machine))
  const busy = await measure(bystanders, ROUNDS)
  return [
    figure(`What ${what} carry`, await stopFloods(), 'MB/s'),
    ...rows,
    delayRow(`A command beside ${what}`, { idle: idle.command, busy: busy.command }, 5),
    delayRow(`A key's echo beside ${what}`, { idle: idle.echo, busy: busy.echo }, 5),
  ]
}

/** @returns {Promise<Row[]>} */
async function run() {
  const service = await startService()
  const environment = /** @type {Environment} */ (service.environment)
  try {
    const { machine: idle } = await openLocal(environment, 'idle')
    return [
      ...await sshRows(environment),
      ...await unreadRows(environment, idle),
      ...await openRows(environment, idle),
      ...await floodRows(environment),
    ]
  } finally {
    for (const { name } of await environment.list()) await environment.close(name) // which ends their jobs
    await service.stop()
  }
}

if (require.main === module) void report(run)
