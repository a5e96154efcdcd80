// A typist types lines into a terminal, whose program answers each with its own name and the line's number. The
// terminal stays open through faults, and no line may be lost, repeated or shown in another.
const assert = require('node:assert/strict')
const { Failure, failure } = require('../client')
const { isInDoubt } = require('../ledger')
const { Member } = require('./member')

const LINES_IN_A_TERMINAL = 30
const CTRL_D = '\x04'

const programOf = (name) => `stty -echo; echo ready; n=0
while read -r line; do n=$((n + 1)); echo "${name} $n $line"; done; exit 7`

class Typist extends Member {
  restMs = 200
  #client
  /** `inDoubt` holds the lines that may still be answered, though only once. */
  #terminal

  constructor(crew, conversation) {
    super(crew, 'typist')
    this.#client = crew.client('terminals', conversation)
  }

  step() {
    if (!this.#terminal) return this.open()
    return this.random.below(LINES_IN_A_TERMINAL) === 0 ? this.#close() : this.#type()
  }

  /** It first kills any terminal that a failure has left. */
  async open() {
    await this.audit()
    const name = this.newToken()
    const { id } = await this.#client.call('startJob', { command: programOf(name), tty: true })
    const { output, cursor, hasEnded } = await this.#client.call('type', id, { cursor: 0, awaited: '\r\n' })
    if (hasEnded) throw failure('JOB', 'the terminal ended at its start')
    assert.equal(output, 'ready\r\n')
    this.#terminal = { id, name, cursor, lines: 0, inDoubt: new Set() }
  }

  async #type() {
    const terminal = this.#terminal
    const line = this.newToken()
    const request = { cursor: terminal.cursor, keys: `${line}\r`, awaited: ` ${line}\r\n` }
    const { value, error } = await this.#client.attempt('type', terminal.id, request)
    if (!error || isInDoubt(error)) terminal.inDoubt.add(line)
    if (value?.hasEnded || error?.code === 'NOT_FOUND' || error?.reason === 'job.ended') this.#terminal = undefined
    if (error) throw new Failure(error)
    if (value.hasEnded) throw failure('JOB', 'the terminal has ended')
    terminal.cursor = value.cursor
    this.#checkAnswers(terminal, value.output)
    this.passed('a typed line is answered once')
  }

  #checkAnswers(terminal, output) {
    for (const answer of output.split('\r\n').slice(0, -1)) {
      const [name, number, line] = answer.split(' ')
      assert.deepEqual([name, Number(number)], [terminal.name, ++terminal.lines], `out of place: ${answer}`)
      assert.ok(terminal.inDoubt.delete(line), `${name} got ${line} twice, or though it was refused`)
    }
  }

  async #close() {
    const terminal = this.#terminal
    this.#terminal = undefined
    const { output } = await this.#client.call('type', terminal.id, { cursor: terminal.cursor, keys: CTRL_D })
    const { state, exitCode } = await this.#client.call('waitJob', terminal.id)
    if (state !== 'exited') throw failure('JOB', `the terminal is ${state}`)
    this.#checkAnswers(terminal, output)
    assert.equal(exitCode, 7)
  }

  async audit() {
    this.#terminal = undefined
    for (const { id, tty, state } of await this.#client.call('jobs')) {
      if (tty && state === 'running') await this.#client.call('killJob', id)
    }
  }
}

module.exports = { Typist }
