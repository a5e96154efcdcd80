// A worker reads, writes and runs commands in a folder of its own, and checks each answer against its ledger.
const assert = require('node:assert/strict')
const { failure, valueOf } = require('../client')
const { Ledger, UNKNOWN, contentsOf, markingCommand } = require('../ledger')
const { checkNoTemporaryFiles } = require('../trees')
const { Member } = require('./member')

const FILES = ['a', 'b', 'c', 'deep/er/d']
const LARGE_BYTES = 400_000

/** How often each step is taken, out of their sum. */
const MIX = { read: 36, write: 26, exec: 13, stat: 10, list: 7, search: 3, cancelledWrite: 2, cancelledExec: 2, job: 1 }
const STEPS = Object.entries(MIX).flatMap(([step, weight]) => Array(weight).fill(step))

function ignoreCancel(thrown) {
  if (thrown.error?.code !== 'CANCELLED') throw thrown
}

class Worker extends Member {
  #ledger = new Ledger()
  #folder
  #files
  #commands
  #jobs

  constructor(crew, conversation, place) {
    super(crew, `${conversation}-${place}`)
    this.#folder = `${place}/${conversation}`
    this.#files = crew.client('files', conversation)
    this.#commands = crew.client('commands', conversation)
    this.#jobs = crew.client('jobs', conversation)
  }

  step() {
    return this[this.random.pick(STEPS)]()
  }

  #anyFile() {
    return `${this.#folder}/files/${this.random.pick(FILES)}`
  }

  #anySize() {
    return 64 + this.random.below(this.random.below(25) === 0 ? LARGE_BYTES : 4096)
  }

  async prepare() {
    await this.#commands.call('exec', { command: `mkdir -p ${this.#folder}/marks` })
    for (const name of FILES) await this.write(`${this.#folder}/files/${name}`)
  }

  async write(path = this.#anyFile(), method = this.random.pick(['write', 'writeStream']), ...more) {
    const write = { token: this.newToken(), size: this.#anySize() }
    const answer = await this.#files.attempt(method, path, contentsOf(write.token, write.size), ...more)
    this.#ledger.noteWrite(path, write, answer.error)
    valueOf(answer)
  }

  cancelledWrite() {
    return this.write(this.#anyFile(), 'cancelledWrite', this.random.below(8)).catch(ignoreCancel)
  }

  async read(path = this.#anyFile()) {
    const { value, error } = await this.#files.attempt(this.random.pick(['read', 'readStream']), path)
    if (!error || error.code === 'NOT_FOUND') this.#ledger.checkFile(path, value && Buffer.from(value))
    valueOf({ error })
  }

  async stat() {
    assert.equal((await this.#files.call('stat', this.#anyFile()))?.type, 'file')
  }

  async list() {
    const names = (await this.#files.call('list', `${this.#folder}/files`)).map(({ name }) => name)
    assert.deepEqual(names.filter((name) => !name.startsWith('.')), ['a', 'b', 'c', 'deep'])
  }

  async search() {
    const path = this.#anyFile()
    const { matches } = await this.#files.call('search', { path, pattern: ' of \\d+ bytes$', maxMatches: 1 })
    assert.ok(matches[0].path === path && matches[0].text.startsWith(`${this.name}-`))
  }

  async exec(method = 'exec', ...more) {
    const token = this.newToken()
    const exitCode = this.random.below(100)
    const stdin = String(contentsOf(token, this.#anySize()))
    const command = `${markingCommand(`${this.#folder}/marks`, token)} >&2; cat; exit ${exitCode}`
    const answer = await this.#commands.attempt(method, { command, stdin, maxOutputBytes: 2 * LARGE_BYTES }, ...more)
    // A command that is killed with its container or server may not have got as far as its mark.
    this.#ledger.noteCommand(token, answer.value?.signal ? UNKNOWN : answer.error)
    const result = valueOf(answer)
    if (result.signal) throw failure('SIGNAL', `the command ended with ${result.signal}`)
    assert.deepEqual([result.exitCode, result.stderr], [exitCode, `${token}\n`])
    assert.ok(result.stdout === stdin, `${token} got the wrong output: ${result.stdout.slice(0, 60)}`)
  }

  cancelledExec() {
    return this.exec('cancelledExec', this.random.below(15)).catch(ignoreCancel)
  }

  async job() {
    const token = this.newToken()
    const started = await this.#jobs.attempt('startJob', { command: markingCommand(`${this.#folder}/marks`, token) })
    this.#ledger.noteCommand(token, started.error ?? UNKNOWN)
    const { id, state } = await this.#jobs.call('waitJob', valueOf(started).id)
    if (state !== 'exited') throw failure('JOB', `the job is ${state}`)
    this.#ledger.noteCommand(token)
    const { output } = await this.#jobs.call('jobOutput', id)
    assert.ok(`${token}\n`.startsWith(output), `${token} got the wrong output: ${output}`)
    if (output !== `${token}\n`) throw failure('JOB', 'the job\'s log is cut short')
  }

  async audit() {
    for (const name of FILES) await this.read(`${this.#folder}/files/${name}`)
    this.#ledger.checkMarks((await this.#files.call('list', `${this.#folder}/marks`)).map(({ name }) => name))
    await checkNoTemporaryFiles(this.#commands, `${this.#folder}/files`)
  }
}

module.exports = { Worker }
