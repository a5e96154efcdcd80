// Recording for undo, beside a shadow git repository. The real files are a copy of this package's node_modules.
const assert = require('node:assert/strict')
const { execFile, execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { promisify } = require('node:util')
const { ROOT } = require('../scripts/lib/paths')
const { ownRunners } = require('../test/support/host-processes')
const { startService, temporaryFolder } = require('../test/support/service')
const { startSshd } = require('../test/support/sshd')
const { ROUND_TRIP_MS, startDelayProxy } = require('./delay-proxy')
const { figure, measure, median, report } = require('./measure')

/** @import { Environment, Machine, SshConfig } from '..' */
/** @import { Row } from './measure' */

const MB = 1e6
const MANY_FILES = 250_000
const CHANGE = 'echo x >> changing'

let serial = 0
const newRecord = () => ({ id: `set${++serial}` })

/** @param {string} folder */
function filesIn(folder) {
  const lines = execFileSync('find', ['.', '-type', 'f', '-printf', '%s %P\\n'], { cwd: folder, maxBuffer: Infinity })
  return lines.toString().split('\n').filter(Boolean).map((line) => (
    { size: parseInt(line), name: line.slice(line.indexOf(' ') + 1) }
  ))
}

const bytesIn = (/** @type {string} */ folder) => filesIn(folder).reduce((sum, { size }) => sum + size, 0)

/**
 * A machine that has no baseline yet.
 * @param {Environment} environment
 * @param {string} root
 * @param {{ undoMaxMb?: number }} [settings]
 */
async function openNew(environment, root, settings) {
  const name = `machine${++serial}`
  await environment.save({ kind: 'local', name, root, shell: 'sh', ...settings })
  const machine = await environment.open(name, 'bench')
  await machine.exec({ command: 'true' })
  return machine
}

/**
 * @param {Machine} machine
 * @returns {Promise<boolean>} Whether the baseline was complete.
 */
async function runRecorded(machine) {
  const { changes } = await machine.exec({ command: CHANGE, record: newRecord() })
  assert.ok(changes?.unfinished || changes?.changed === 1)
  return !changes.unfinished
}

/** @param {Machine} machine */
async function finishBaseline(machine) {
  while (!await runRecorded(machine));
}

/**
 * Gives a function that takes a snapshot.
 * @param {string} root
 */
function shadowRepository(root) {
  const env = { PATH: process.env.PATH, GIT_DIR: temporaryFolder(), GIT_WORK_TREE: root, GIT_CONFIG_NOSYSTEM: '1' }
  const settings = ['gc.auto=0', 'user.name=bench', 'user.email=bench@example.com'].flatMap((each) => ['-c', each])
  /** @param {string[]} args */
  const git = (...args) => promisify(execFile)('git', [...settings, ...args], { cwd: root, env })
  execFileSync('git', ['init', '-q'], { cwd: root, env })
  return async () => {
    await git('add', '-A')
    await git('commit', '-q', '--allow-empty', '-m', 'snapshot')
  }
}

/**
 * @param {string} work
 * @param {{ ours: number, git: number }} medians
 * @param {number} atMost
 * @returns {Row}
 */
function shareOfGit(work, medians, atMost) {
  return { ...figure(work, medians.ours / medians.git, "× git's time", { atMost }), medians }
}

/**
 * The time that recording adds to a command that changes one file.
 * @param {Machine} machine
 * @param {() => Promise<void>} [snapshot]
 */
async function laterCommand(machine, snapshot) {
  await finishBaseline(machine)
  const { recorded, plain, git } = await measure({
    recorded: () => runRecorded(machine),
    plain: () => machine.exec({ command: CHANGE }),
    git: () => snapshot?.(),
  })
  return { ours: recorded - plain, git }
}

/**
 * @param {Environment} environment
 * @param {string} root
 */
async function firstCommandRow(environment, root) {
  /** @type {Record<'ours' | 'git', number[]>} */
  const times = { ours: [], git: [] }
  for (let round = 0; round < 3; round++) {
    const [machine, snapshot] = [await openNew(environment, root), shadowRepository(root)]
    const once = await measure({ ours: () => finishBaseline(machine), git: snapshot }, { rounds: 1, warmUps: 0 })
    times.ours.push(once.ours)
    times.git.push(once.git)
    await environment.remove(machine.name)
  }
  const files = `${filesIn(root).length} files of ${Math.round(bytesIn(root) / MB)} MB`
  return shareOfGit(`The first command, on ${files}`, { ours: median(times.ours), git: median(times.git) }, 1 / 3)
}

/**
 * ramfs stands for the file systems whose reports are not relied on.
 * @param {Environment} environment
 * @param {string} source
 */
async function unwatchedRow(environment, source) {
  const root = temporaryFolder()
  execFileSync('mount', ['-t', 'ramfs', 'ramfs', root])
  try {
    execFileSync('cp', ['-RT', source, root])
    const machine = await openNew(environment, root)
    const medians = await laterCommand(machine, shadowRepository(root))
    await environment.remove(machine.name)
    return shareOfGit('A later command, with two full scans', medians, 1)
  } finally {
    execFileSync('umount', ['--lazy', root])
  }
}

/**
 * @param {Machine} machine
 * @param {number} bytes Of the file that is replaced or removed.
 */
async function fileToolRows(machine, bytes) {
  const file = path.join(machine.root, 'target')
  /** @type {Record<string, (options: object) => Promise<unknown>>} */
  const tools = {
    Overwriting: (options) => machine.write('target', 'new', options),
    Removing: (options) => machine.remove('target', options),
  }
  const rows = []
  for (const [verb, tool] of Object.entries(tools)) {
    /** @type {Record<'recorded' | 'plain', number[]>} */
    const times = { recorded: [], plain: [] }
    for (let round = 0; round < 402; round++) {
      fs.writeFileSync(file, 'old')
      fs.truncateSync(file, bytes)
      const start = performance.now()
      await tool(round % 2 ? { record: newRecord() } : {})
      times[round % 2 ? 'recorded' : 'plain'].push(performance.now() - start)
    }
    const medians = { recorded: median(times.recorded), plain: median(times.plain) }
    const work = `${verb} a file of ${bytes / MB} MB with a file tool`
    rows.push({ ...figure(work, medians.recorded - medians.plain, 'ms more', { atMost: 1 }), medians })
  }
  return rows
}

/** @param {Environment} environment */
async function sshRow(environment) {
  const sshd = await startSshd()
  const proxy = await startDelayProxy(sshd.config.port)
  try {
    fs.cpSync(path.join(ROOT, 'src'), path.join(sshd.workspace, 'src'), { recursive: true })
    await environment.save(/** @type {SshConfig} */ ({ ...sshd.config, port: proxy.port }))
    const machine = await environment.open(sshd.config.name, 'bench')
    await machine.write('changing', '')
    const plain = () => machine.exec({ command: CHANGE })
    const medians = await measure({ recorded: () => runRecorded(machine), plain })
    await environment.remove(machine.name)
    const work = 'A command in a small workspace, over SSH at 40 ms'
    return { ...figure(work, medians.recorded / ROUND_TRIP_MS, 'round trips', { atMost: 1.25 }), medians }
  } finally {
    await proxy.stop()
    await sshd.stop()
  }
}

/**
 * The files are sparse, so the store is measured by the sizes of its files and not by their blocks.
 * @param {Environment} environment
 * @param {string} baseDir
 */
async function largeFileRows(environment, baseDir) {
  const root = temporaryFolder()
  execFileSync('sh', ['-c', 'seq 2500 | xargs truncate -s 4000000; : > changing'], { cwd: root })
  const machine = await openNew(environment, root)
  const command = 'stat -c "%n %i %h %s %x %y %z" [0-9]*'
  const look = async (/** @type {object} */ options) => (
    (await machine.exec({ command, maxOutputBytes: MB, ...options })).stdout.split('\n')
  )
  const [before, bytesBefore] = [await look({}), bytesIn(baseDir)]
  const views = [await look({ record: newRecord() }), await look({})]
  assert.equal(before.length, 2501)
  const changed = before.filter((line, index) => views.some((view) => view[index] !== line))
  const work = '10 GB in 2,500 files'
  const rows = [
    figure(`${work}: space taken`, (bytesIn(baseDir) - bytesBefore) / MB, 'MB', { atMost: 1 }),
    figure(`${work}: those whose links or times change`, changed.length, 'files', { atMost: 0 }),
    figure(`${work}: a later command`, (await laterCommand(machine)).ours, 'ms more'),
  ]
  await environment.remove(machine.name)
  return rows
}

/**
 * Copies of the tree, with each file cut to 4 KiB so that all fit in the default budget.
 * @param {string} source
 */
function makeManyFiles(source) {
  const root = temporaryFolder()
  const files = filesIn(source).map(({ name }) => (
    { name, bytes: Buffer.from(fs.readFileSync(path.join(source, name)).subarray(0, 4096)) }
  ))
  for (let count = 0, copy = 0; count < MANY_FILES; copy++) {
    for (const { name, bytes } of files.slice(0, MANY_FILES - count)) {
      const file = path.join(root, String(copy), name)
      fs.mkdirSync(path.dirname(file), { recursive: true })
      fs.writeFileSync(file, bytes)
      count++
    }
  }
  fs.writeFileSync(path.join(root, 'changing'), '')
  return root
}

function newestRunnersPeakMb() {
  const status = fs.readFileSync(`/proc/${ownRunners()[0]}/status`, 'utf8')
  return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024 / MB
}

/**
 * @param {Environment} environment
 * @param {Machine} usual
 */
async function manyFileRows(environment, usual) {
  const root = makeManyFiles(usual.root)
  const machine = await openNew(environment, root)
  await Promise.all([machine, usual].map(finishBaseline))
  const medians = await measure({ many: () => runRecorded(machine), usual: () => runRecorded(usual) })
  const rows = [
    { ...figure('250,000 files: a later command', medians.many / medians.usual, '× as long', { atMost: 10 }), medians },
    figure("250,000 files: the runner's peak memory", newestRunnersPeakMb(), 'MB', { atMost: 100 }),
  ]
  await environment.remove(machine.name)
  const tight = await openNew(environment, root, { undoMaxMb: 256 })
  await finishBaseline(tight)
  const { ours } = await measure({ ours: () => tight.exec({ command: CHANGE, record: newRecord() }) })
  await environment.remove(tight.name)
  return [...rows, figure('250,000 files, most of them past the budget: a later command', ours, 'ms')]
}

/** @returns {Promise<Row[]>} */
async function run() {
  const service = await startService()
  const environment = /** @type {Environment} */ (service.environment)
  const root = temporaryFolder()
  execFileSync('cp', ['-RT', path.join(ROOT, 'node_modules'), root])
  fs.writeFileSync(path.join(root, 'changing'), '')
  execFileSync('sync', ['-f', root])
  try {
    const first = await firstCommandRow(environment, root)
    const machine = await openNew(environment, root)
    const later = await laterCommand(machine, shadowRepository(root))
    return [
      first,
      shareOfGit('A later command, where the kernel reports changes', later, 0.1),
      await unwatchedRow(environment, root),
      ...await fileToolRows(machine, 0.004 * MB),
      ...await fileToolRows(machine, 1000 * MB),
      await sshRow(environment),
      ...await largeFileRows(environment, service.baseDir),
      ...await manyFileRows(environment, machine),
    ]
  } finally {
    await service.stop()
  }
}

if (require.main === module) void report(run)
