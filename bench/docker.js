// Docker machines beside dockerode, in the same container of a private engine.
// Our write is atomic and the engine's archive call is not. That costs a rename, at which ext4 starts to flush a file
// that replaces another.
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const { PassThrough } = require('node:stream')
const { buffer } = require('node:stream/consumers')
const v8 = require('node:v8')
const vm = require('node:vm')
const { startDockerd } = require('../test/support/dockerd')
const { startService, temporaryFolder, until } = require('../test/support/service')
const {
  LARGE_TRANSFERS, figure, measure, median, readStallTarget, report, speedup, typicalLongestStall,
} = require('./measure')

/** @import { Environment, Machine } from '..' */
/** @import { Row } from './measure' */

const KIB = 1024
const MIB = KIB * KIB
const AT_ONCE = 30
const SPARE_ROUNDS = 9
const FEW = { rounds: 5, warmUps: 1 }
const [FEW_SANDBOXES, MANY_SANDBOXES] = [10, 100]

v8.setFlagsFromString('--expose-gc')
const collectGarbage = vm.runInNewContext('gc')

/**
 * What a plugin built on dockerode does for each operation.
 * @param {any} container
 */
function dockerodeMachine(container) {
  return {
    async exec(/** @type {string} */ command) {
      const exec = await container.exec({ Cmd: ['sh', '-c', command], AttachStdout: true, AttachStderr: true })
      const stream = await exec.start({ hijack: true })
      const output = new PassThrough().resume()
      container.modem.demuxStream(stream, output, output)
      await new Promise((resolve) => stream.on('end', resolve))
      return (await exec.inspect()).ExitCode
    },
    /**
     * The least that a link can do for a write: it sends the bytes through the engine to a program that already runs.
     * @param {string} script It answers each write with a line.
     */
    async openLink(script) {
      const exec = await container.exec({ Cmd: ['sh', '-c', script], AttachStdin: true, AttachStdout: true })
      const stream = await exec.start({ hijack: true, stdin: true })
      return {
        send: (/** @type {Buffer | string} */ bytes) => (stream.write(bytes), once(stream, 'data')),
        close: () => stream.end(),
      }
    },
    // Packing and unpacking the archive are left out of its time.
    read: async (/** @type {string} */ path) => buffer(await container.getArchive({ path })),
    write: (/** @type {Buffer} */ archive) => container.putArchive(archive, { path: '/work' }),
  }
}

/** @typedef {ReturnType<typeof dockerodeMachine>} Peer */

/**
 * @param {Machine} machine
 * @param {Peer} peer
 */
async function commandRows(machine, peer) {
  const one = { ours: () => machine.exec({ command: 'true' }), dockerode: () => peer.exec('true') }
  const many = (/** @type {() => unknown} */ start) => () => Promise.all(Array.from({ length: AT_ONCE }, start))
  const atOnce = await measure({ ours: many(one.ours), dockerode: many(one.dockerode) }, FEW)
  return [
    speedup('Docker command', await measure(one), 'dockerode', 20),
    speedup(`Docker, ${AT_ONCE} commands at once`, atOnce, 'dockerode', 25),
  ]
}

/**
 * The engine's round trip, and a replacing rename on the same disk.
 * @param {Peer} peer
 * @param {Buffer} bytes
 */
async function smallWriteFloor(peer, bytes) {
  const [link, file] = [await peer.openLink('cat'), `${temporaryFolder()}/file`]
  async function write() {
    await link.send('\n')
    fs.writeFileSync(`${file}.new`, bytes)
    fs.renameSync(`${file}.new`, file)
  }
  return { write, close: link.close }
}

/**
 * Starting dd and mv would outweigh a small write, but is lost in a large one.
 * @param {Peer} peer
 * @param {Buffer} bytes
 */
async function largeWriteFloor(peer, bytes) {
  const receive = `dd of=new bs=1M count=${bytes.length / MIB} iflag=fullblock 2>/dev/null`
  const link = await peer.openLink(`cd /work; while ${receive} && [ -s new ]; do mv new floor; echo; done`)
  return { write: () => link.send(bytes), close: link.close }
}

/**
 * @param {Machine} machine
 * @param {Peer} peer
 * @param {{ label: string, size: number, atLeast: number, options?: typeof LARGE_TRANSFERS }} work
 */
async function fileRows(machine, peer, { label, size, atLeast, options }) {
  const bytes = randomBytes(size)
  await machine.write('file', bytes)
  const archive = await peer.read('/work/file')
  const reads = await measure({ ours: () => machine.read('file'), dockerode: () => peer.read('/work/file') }, options)
  const floor = await (size < MIB ? smallWriteFloor : largeWriteFloor)(peer, bytes)
  const writers = { ours: () => machine.write('file', bytes), dockerode: () => peer.write(archive), floor: floor.write }
  const writes = await measure(writers, options).finally(floor.close)
  return [
    speedup(`Docker ${label} read`, reads, 'dockerode', atLeast),
    speedup(`Docker ${label} write`, writes, 'dockerode', atLeast, writes.floor),
  ]
}

/** @param {Machine} machine */
async function transferRows(machine) {
  const command = { ours: () => machine.exec({ command: 'true' }) }
  const drain = async () => {
    let length = 0
    for await (const chunk of machine.readStream('large')) length += chunk.length
    return length
  }
  await machine.exec({ command: 'truncate -s 1G large' })
  const stallMs = await typicalLongestStall(drain)
  const idle = await measure(command)
  const [busy] = await Promise.all([measure(command), drain()])
  return [
    figure('Docker, longest loop stall in a 1 GiB read', stallMs, 'ms', await readStallTarget(temporaryFolder())),
    figure('Docker command during a large read', busy.ours - idle.ours, 'ms more', { atMost: 20 }),
  ]
}

/** Resident memory, less the room that V8 keeps for itself, which varies by more than all the links take. */
function bytesInUse() {
  for (let pass = 0; pass < 3; pass++) collectGarbage()
  const v8Resident = v8.getHeapStatistics().total_physical_size
  const { rss, heapUsed } = process.memoryUsage()
  return rss - v8Resident + heapUsed
}

/**
 * @param {Environment} environment
 * @param {string} name
 */
async function scaleRows(environment, name) {
  const openUpTo = async (/** @type {number} */ count) => {
    for (let index = 0; index < count; index++) await environment.open(name, `idle-${index}`)
  }
  const sample = async () => {
    const machine = await environment.open(name, 'idle-0')
    const { ours } = await measure({ ours: () => machine.stat('.') }, { rounds: 501, warmUps: 100 })
    return { callMs: ours, bytes: bytesInUse() }
  }
  await openUpTo(5)
  const start = performance.now()
  await environment.close(name)
  const closeMs = performance.now() - start

  await openUpTo(FEW_SANDBOXES)
  const few = await sample()
  await openUpTo(MANY_SANDBOXES)
  const many = await sample()
  const kibEach = (many.bytes - few.bytes) / (MANY_SANDBOXES - FEW_SANDBOXES) / KIB
  return [
    figure('Docker, closing five sandboxes', closeMs, 'ms', { atMost: 2000 }),
    figure(`Docker call with ${MANY_SANDBOXES} sandboxes open`, many.callMs / few.callMs,
      `× its time with ${FEW_SANDBOXES}`, { atMost: 1.5 }),
    figure('Docker, bot memory for each idle link', kibEach, 'KiB', { atMost: 256 }),
  ]
}

/**
 * A new conversation's first command as a tool makes it, which records its changes.
 * @param {Environment} environment
 * @param {import('..').DockerConfig} config
 */
async function spareRow(environment, config) {
  const names = { cold: 'cold', ours: 'warm' }
  await environment.save({ ...config, name: names.cold })
  await environment.save({ ...config, name: names.ours, spares: 1 })
  /** @type {Record<keyof names, number[]>} */
  const times = { cold: [], ours: [] }
  for (let round = 0; round < SPARE_ROUNDS; round++) {
    for (const contender of /** @type {const} */ (['cold', 'ours'])) {
      await until(async () => (await environment.list()).some(({ readySpares }) => readySpares))
      const start = performance.now()
      const machine = await environment.open(names[contender], `first-${round}`)
      await machine.exec({ command: 'true', promoteAfterMs: 60_000, record: { id: 'first', by: 'bench' } })
      times[contender].push(performance.now() - start)
    }
  }
  await Promise.all(Object.values(names).map((name) => environment.remove(name)))
  const medians = { 'cold start': median(times.cold), 'ours': median(times.ours) }
  return speedup('Docker, first command on a spare', medians, 'cold start', 10)
}

/** @returns {Promise<Row[]>} */
async function run() {
  const engine = await startDockerd()
  const service = await startService()
  try {
    const environment = /** @type {Environment} */ (service.environment)
    const { name } = engine.config
    await environment.save({ ...engine.config, kind: 'docker', maxRunning: MANY_SANDBOXES })
    // First, while no large buffer has yet grown the heap.
    const scale = await scaleRows(environment, name)
    await environment.close(name)
    const machine = await environment.open(name, 'bench')
    const peer = dockerodeMachine(engine.docker.getContainer(machine.id))
    return [
      ...await commandRows(machine, peer),
      ...await fileRows(machine, peer, { label: '4 KiB', size: 4 * KIB, atLeast: 50 }),
      ...await fileRows(machine, peer, { label: '64 MiB', size: 64 * MIB, atLeast: 1, options: LARGE_TRANSFERS }),
      ...await transferRows(machine),
      ...scale,
      await spareRow(environment, { ...engine.config, kind: 'docker', diskMb: 2048 }),
    ]
  } finally {
    await service.stop()
    await engine.stop()
  }
}

if (require.main === module) void report(run)

module.exports = { run }
