// machine_copy beside the links that it uses, and beside `tar` through OpenSSH's ControlMaster.
// `tar` neither waits for the disk nor records for undo, as a copy does.
const assert = require('node:assert/strict')
const { execFile, spawn } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { pipeline } = require('node:stream/promises')
const { promisify } = require('node:util')
const { temporaryFolder, until } = require('../test/support/service')
const { startSshd } = require('../test/support/sshd')
const { ROUND_TRIP_MS, startDelayProxy } = require('./delay-proxy')
const { figure, median, report, speedup } = require('./measure')
const { startTools } = require('./toolbox')

/** @import { Row } from './measure' */
/** @typedef {Awaited<ReturnType<typeof startTools>>} Bot */
/** @typedef {Awaited<ReturnType<typeof startSshd>>} Sshd */
/** @typedef {{ bot: Bot, roots: Record<string, string> }} World */

const MIB = 1024 * 1024
const LARGE_MIB = 1024
const [FOLDERS, FILES_IN_EACH, SMALL_BYTES] = [100, 100, 1024]
const ROUNDS = 3

const run = promisify(execFile)

/**
 * As `measure`, but what a contender wrote is removed, and the disk left clean, outside the timing.
 * @template {string} Name
 * @param {World} world
 * @param {Record<Name, () => Promise<unknown>>} contenders Each writes `out` in some workspace.
 * @returns {Promise<Record<Name, number>>}
 */
async function measureWrites({ roots }, contenders) {
  const names = /** @type {Name[]} */ (Object.keys(contenders))
  const entries = names.map((name) => ({ name, work: contenders[name], times: /** @type {number[]} */ ([]) }))
  for (let round = 0; round < ROUNDS; round++) {
    for (const { work, times } of round % 2 ? entries.toReversed() : entries) {
      await run('sync', ['--file-system', ...Object.values(roots)])
      const start = performance.now()
      await work()
      times.push(performance.now() - start)
      await run('rm', ['-rf', ...Object.values(roots).map((root) => path.join(root, 'out'))])
    }
  }
  const medians = Object.fromEntries(entries.map(({ name, times }) => [name, median(times)]))
  return /** @type {Record<Name, number>} */ (medians)
}

/** @type {(bot: Bot, from: string, name: string, to: string) => Promise<void>} */
const copy = (bot, from, name, to) => (
  bot.call('machine_copy', { machine: from, from: name, to: 'out', to_machine: to }, /^Copied/)
)

/**
 * It must come first, since memory that the process once had is not given back.
 * @param {World} world
 */
async function memoryRow({ bot, roots }) {
  const before = process.memoryUsage.rss()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 10)
  await copy(bot, 'near', 'large', 'far').finally(() => clearInterval(sampler))
  fs.rmSync(path.join(roots.far, 'out'))
  return figure('Growth of the bot\'s memory while 1 GiB goes to a slower server', (peak - before) / 1e6, 'MB', {
    atMost: 64,
  })
}

/**
 * A link's own speed is that of the same file between the bot's disk and that machine.
 * @param {World} world
 * @param {string} work
 * @param {[string, string]} ends
 */
async function largeRow(world, work, [from, to]) {
  const { bot, roots } = world
  const [source, destination] = await Promise.all([from, to].map((name) => bot.machines.open(name, 'bench')))
  const medians = await measureWrites(world, {
    ours: () => copy(bot, from, 'large', to),
    reading: () => pipeline(source.readStream('large'), fs.createWriteStream(path.join(roots.local, 'out'))),
    writing: () => destination.write('out', fs.createReadStream(path.join(roots.local, 'large'))),
  })
  return speedup(`1 GiB ${work}`, medians, medians.reading > medians.writing ? 'reading' : 'writing', 0.8)
}

/**
 * @param {World} world
 * @param {Sshd} sshd
 * @param {number} port
 */
async function smallRows(world, sshd, port) {
  const { bot, roots } = world
  const socket = path.join(sshd.folder, 'control')
  const options = ['BatchMode=yes', 'IdentityAgent=none', 'StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null']
  const target = [
    '-F', 'none', '-i', sshd.key.file, '-S', socket, '-p', String(port), ...options.map((option) => `-o${option}`),
    `${sshd.config.username}@127.0.0.1`,
  ]
  const master = spawn('ssh', ['-M', '-N', ...target], { stdio: 'ignore' })
  const [pack, unpack] = [
    (/** @type {string} */ root) => `tar -C ${root}/small -cf - .`,
    (/** @type {string} */ root) => `(mkdir ${root}/out && tar -C ${root}/out -xf -)`,
  ]
  const directions = [
    ['to', 'local', 'far', `${pack(roots.local)} | ssh "$@" '${unpack(roots.far)}'`],
    ['from', 'far', 'local', `ssh "$@" '${pack(roots.far)}' | ${unpack(roots.local)}`],
  ]
  try {
    await until(() => fs.existsSync(socket), 'the control socket')
    const rows = []
    for (const [word, from, to, script] of directions) {
      /** @param {Promise<unknown>} copying */
      async function checked(copying) {
        await copying
        assert.equal(fs.readdirSync(path.join(roots[to], 'out', `${FOLDERS - 1}`)).length, FILES_IN_EACH)
      }
      const medians = await measureWrites(world, {
        ours: () => checked(copy(bot, from, 'small', to)),
        tar: () => checked(run('sh', ['-c', script, 'sh', ...target])),
      })
      rows.push(speedup(`10,000 files of 1 KiB ${word} a server at ${ROUND_TRIP_MS} ms`, medians, 'tar', 0.5))
    }
    return rows
  } finally {
    master.kill()
  }
}

/** @param {World['roots']} roots */
async function makeFiles({ local, near, far }) {
  const block = randomBytes(MIB)
  for (let count = 0; count < LARGE_MIB; count++) fs.appendFileSync(path.join(local, 'large'), block)
  fs.linkSync(path.join(local, 'large'), path.join(near, 'large'))
  for (let folder = 0; folder < FOLDERS; folder++) {
    fs.mkdirSync(path.join(local, 'small', `${folder}`), { recursive: true })
    for (let file = 0; file < FILES_IN_EACH; file++) {
      fs.writeFileSync(path.join(local, 'small', `${folder}`, `${file}.txt`), randomBytes(SMALL_BYTES))
    }
  }
  await run('cp', ['-r', path.join(local, 'small'), far])
}

/** @returns {Promise<Row[]>} */
async function benchCopy() {
  const sshd = await startSshd()
  const proxy = await startDelayProxy(sshd.config.port)
  const bot = await startTools({ settings: { foregroundMs: 600_000 } })
  const roots = { local: temporaryFolder(), near: sshd.makeFolder('near'), far: sshd.makeFolder('far') }
  const world = { bot, roots }
  try {
    await makeFiles(roots)
    await bot.machines.save({ name: 'local', kind: 'local', root: roots.local }, {}, 'bench')
    for (const [name, port] of /** @type {const} */ ([['near', sshd.config.port], ['far', proxy.port]])) {
      await bot.machines.save({ ...sshd.config, kind: 'ssh', name, port, root: roots[name], authority: 1 }, {}, 'bench')
    }
    const allowedMachines = Object.keys(roots)
    await bot.policy.saveScene({ id: 'bench', match: { platform: 'mock' }, allowedMachines }, {}, 'bench')
    await Promise.all(allowedMachines.map((name) => bot.machines.open(name, 'bench')))
    return [
      await memoryRow(world),
      await largeRow(world, 'to a server', ['local', 'near']),
      await largeRow(world, 'from a server', ['near', 'local']),
      await largeRow(world, `from a server to one at ${ROUND_TRIP_MS} ms`, ['near', 'far']),
      ...await smallRows(world, sshd, proxy.port),
    ]
  } finally {
    await bot.stop()
    await proxy.stop()
    await sshd.stop()
  }
}

if (require.main === module) void report(benchCopy)
