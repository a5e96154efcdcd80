// A worker makes one call after another in a folder of its own, and checks each answer against its ledger.
const assert = require('node:assert/strict')
const { seededRandom } = require('../support/random')
const { until } = require('../support/service')
const { Ledger, contentsOf } = require('./ledger')

const FILES = ['a', 'b', 'c', 'deep/er/d']
const LARGE_BYTES = 400_000

/** How often each step is taken, out of their sum. */
const MIX = { read: 30, write: 24, exec: 22, stat: 8, list: 6, search: 3, cancelledWrite: 3, cancelledExec: 3, job: 1 }
const STEPS = Object.entries(MIX).flatMap(([step, weight]) => Array(weight).fill(step))

/** Each step resolves to the error that ended it, if any. */
class Worker {
  #ledger = new Ledger()
  #tokens = 0
  #random
  #call

  /** `call(method, ...args)` resolves to `{ value }` or `{ error }`. */
  constructor({ name, folder, seed, call }) {
    this.name = name
    this.folder = folder
    this.#random = seededRandom(`${seed} ${name}`)
    this.#call = call
  }

  step() {
    return this[this.#random.pick(STEPS)]()
  }

  #newToken() {
    return `${this.name}-${++this.#tokens}`
  }

  #anyFile() {
    return `${this.folder}/files/${this.#random.pick(FILES)}`
  }

  #anySize() {
    return 64 + this.#random.below(this.#random.below(25) === 0 ? LARGE_BYTES : 4096)
  }

  async #must(method, ...args) {
    const { value, error } = await this.#call(method, ...args)
    assert.ok(!error, `${this.name}: ${method}: ${JSON.stringify(error)}`)
    return value
  }

  async prepare() {
    await this.#must('exec', { command: `mkdir -p ${this.folder}/marks` })
    for (const name of FILES) assert.ifError(await this.write(`${this.folder}/files/${name}`))
  }

  async write(path = this.#anyFile(), method = this.#random.pick(['write', 'writeStream']), ...more) {
    const write = { token: this.#newToken(), size: this.#anySize() }
    const { error } = await this.#call(method, path, contentsOf(write.token, write.size), ...more)
    this.#ledger.noteWrite(path, write, error)
    return error
  }

  async cancelledWrite() {
    const error = await this.write(this.#anyFile(), 'cancelledWrite', this.#random.below(8))
    return error?.code === 'CANCELLED' ? undefined : error
  }

  async read(path = this.#anyFile()) {
    const { value, error } = await this.#call(this.#random.pick(['read', 'readStream']), path)
    if (!error || error.code === 'NOT_FOUND') this.#ledger.checkFile(path, value && Buffer.from(value))
    return error
  }

  async stat() {
    const { value, error } = await this.#call('stat', this.#anyFile())
    if (!error) assert.equal(value?.type, 'file')
    return error
  }

  async list() {
    const { value, error } = await this.#call('list', `${this.folder}/files`)
    const names = value?.map(({ name }) => name).filter((name) => !name.startsWith('.'))
    if (!error) assert.deepEqual(names, ['a', 'b', 'c', 'deep'])
    return error
  }

  async search() {
    const path = this.#anyFile()
    const { value, error } = await this.#call('search', { path, pattern: ' of \\d+ bytes$', maxMatches: 1 })
    if (!error) assert.ok(value.matches[0].path === path && value.matches[0].text.startsWith(`${this.name}-`))
    return error
  }

  /** Marks are empty files, which a full tmpfs still has room for. */
  #newCommand() {
    const token = this.#newToken()
    const mark = `${this.folder}/marks/${token}`
    return { token, command: `set -C; true > ${mark} || true > ${mark}.again; echo ${token}` }
  }

  async exec(method = 'exec', ...more) {
    const { token, command } = this.#newCommand()
    const exitCode = this.#random.below(100)
    const stdin = String(contentsOf(token, this.#anySize()))
    const request = { command: `${command} >&2; cat; exit ${exitCode}`, stdin, maxOutputBytes: 2 * LARGE_BYTES }
    const { value, error } = await this.#call(method, request, ...more)
    // A command that is killed with its container or server may not have got as far as its mark.
    this.#ledger.noteCommand(token, value?.signal ? { code: 'OUTCOME_UNKNOWN' } : error)
    if (value?.signal) return { code: 'SIGNAL', message: `the command ended with ${value.signal}` }
    if (error) return error
    assert.deepEqual([value.exitCode, value.stderr], [exitCode, `${token}\n`])
    assert.ok(value.stdout === stdin, `${token} got the wrong output: ${value.stdout.slice(0, 60)}`)
  }

  async cancelledExec() {
    const error = await this.exec('cancelledExec', this.#random.below(15))
    return error?.code === 'CANCELLED' ? undefined : error
  }

  async job() {
    const { token, command } = this.#newCommand()
    const started = await this.#call('startJob', { command })
    this.#ledger.noteCommand(token, started.error ?? { code: 'OUTCOME_UNKNOWN' })
    if (started.error) return started.error
    const ended = await this.#call('waitJob', started.value.id)
    if (ended.error) return ended.error
    if (ended.value.state !== 'exited') return { code: 'JOB', message: `the job is ${ended.value.state}` }
    this.#ledger.noteCommand(token)
    const { value, error } = await this.#call('jobOutput', started.value.id)
    if (error) return error
    assert.ok(`${token}\n`.startsWith(value.output), `${token} got the wrong output: ${value.output}`)
    if (value.output !== `${token}\n`) return { code: 'JOB', message: 'the job\'s log is cut short' }
  }

  /** For when no fault is under way. */
  async audit() {
    for (const name of FILES) assert.ifError(await this.read(`${this.folder}/files/${name}`))
    this.#ledger.checkMarks((await this.#must('list', `${this.folder}/marks`)).map(({ name }) => name))
    const drafts = () => this.#must('exec', { command: `find ${this.folder}/files -name '.*'` })
    await until(async () => (await drafts()).stdout === '', `the temporary files of ${this.name} to go`)
  }
}

module.exports = { Worker }
