// A runner of the test's own, for tests of the baseline that choose its account, limits and disks, or kill it.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { startRunner } = require('../support/bare-runner')
const { temporaryFolder, until } = require('../support/service')
const { DAY_MS, MIB, newSite, plant, snapshot } = require('./runner')

/** More than are copied. */
const LARGE = Buffer.alloc(2 * MIB, 'large')

let serial = 0
const newRecord = () => ({ id: `set${++serial}` })

/** The counts that are not zero, and the flags that are set. */
function summaryOf(changes) {
  const keys = ['added', 'changed', 'moved', 'removed', 'lost', 'overlapped', 'unfinished', 'linked']
  return Object.fromEntries(keys.filter((key) => changes[key]).map((key) => [key, changes[key]]))
}

const numbered = (count, nameOf, content) => (
  Object.fromEntries(Array.from({ length: count }, (_, index) => [nameOf(index), content ?? `file ${index}`]))
)

/** All below the folder, without the folder itself. */
const treeOf = (root) => ({ ...snapshot(root), '.': undefined })

class Place {
  /** `base` gets the runner's folder, the workspace `root`, and `out` for signals between a test and its commands. */
  constructor(t, { base = temporaryFolder(), files = {}, uid, descriptors, maxBytes = 1024 * MIB, session } = {}) {
    Object.assign(this, newSite({ base, files }), { t, out: path.join(base, 'out'), uid, descriptors })
    this.session = { root: this.root, undo: { enabled: true, maxBytes, maxAgeMs: DAY_MS }, ...session }
    fs.mkdirSync(this.out)
    if (uid) execFileSync('chown', ['-R', `${uid}:${uid}`, base])
  }

  async start(session) {
    const limit = this.descriptors ? ['prlimit', `--nofile=${this.descriptors}`] : []
    const options = { uid: this.uid, gid: this.uid, cwd: this.base, env: { ...process.env, HOME: this.base } }
    this.runner = await startRunner(this.t, [...limit, this.program], { ...this.session, ...session }, options)
    return this
  }

  /** Without a signal, it ends as after a lost link. */
  async stop(signal) {
    const { child } = this.runner
    const closed = once(child, 'close')
    child.stdin.on('error', () => {})
    if (signal) child.kill(signal)
    else child.stdin.end()
    await closed
  }

  async call(method, params, input) {
    return (await this.runner.call({ method, conversation: 'first', ...params }, input)).reply
  }

  /** Runs a recorded command that must succeed. */
  async run(command, options) {
    const { exitCode, stderr, stdout, changes } = await this.runner.exec({ command, record: newRecord(), ...options })
    assert.equal(exitCode, 0, stderr)
    return { ...changes, stdout }
  }

  /** Shell code that says that it has been reached, and waits for `resume`. */
  pause(name) {
    return `: > ${this.out}/${name}.reached; until [ -e ${this.out}/${name} ]; do sleep 0.02; done`
  }

  reached(name) {
    return until(() => fs.existsSync(`${this.out}/${name}.reached`), name)
  }

  resume(name) {
    fs.writeFileSync(path.join(this.out, name), '')
  }

  /** Gives the job's id and its set's. The job ends with the test. */
  async startJob(command) {
    const record = newRecord()
    const params = { scriptBytes: Buffer.byteLength(command), record, timeoutMs: 120_000 }
    return { id: (await this.call('job.start', params, command)).id, set: record.id }
  }

  /** Gives the paths that were left. */
  async undo(id, options) {
    const { leftPaths } = await this.call('changes.undo', { id, ...options })
    return leftPaths.map(({ path, cause }) => `${path}: ${cause}`)
  }

  async sets() {
    const { output } = await this.runner.call({ method: 'changes.list', conversation: 'first' })
    return output.toString().split('\n').filter(Boolean).map((line) => JSON.parse(line))
  }

  read(name) {
    return fs.readFileSync(path.join(this.root, name), 'utf8')
  }

  names(folder = '') {
    return fs.readdirSync(path.join(this.root, folder)).sort()
  }

  /** The files of all baselines, as { name, size, number }. */
  baselineFiles() {
    const found = execFileSync('find', [this.base, '-path', '*/baseline/*', '-type', 'f', '-printf', '%s %i %p\\n'])
    return found.toString().split('\n').filter(Boolean).map((line) => line.split(' '))
      .map(([size, number, name]) => ({ size: Number(size), number, name }))
  }

  baselineBytes() {
    return this.baselineFiles().reduce((sum, { size }) => sum + size, 0)
  }

  /** What the runner's descriptors lead to, with the system's notes on each. */
  descriptorsOfRunner() {
    const own = `/proc/${this.runner.child.pid}`
    return fs.readdirSync(`${own}/fd`).flatMap((fd) => {
      try {
        return [{ target: fs.readlinkSync(`${own}/fd/${fd}`), notes: fs.readFileSync(`${own}/fdinfo/${fd}`, 'utf8') }]
      } catch {
        return []
      }
    })
  }
}

const startPlace = (t, options) => new Place(t, options).start()

module.exports = { LARGE, MIB, Place, newRecord, numbered, plant, startPlace, summaryOf, treeOf }
