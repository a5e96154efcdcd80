// A speaker talks to the model in a chat of their own, so these calls go through Koishi, ChatLuna and the policy. Each
// command asks an approver, who says yes, no or nothing, at once or after the question has gone to the background.
const assert = require('node:assert/strict')
const { Chat } = require('../chat')
const { Failure } = require('../client')
const { Ledger, UNKNOWN, markingCommand } = require('../ledger')
const { Member } = require('./member')

const AUTHORITY = { user: 3, approver: 4 }
/** A scene denies this user all commands. */
const OUTSIDER = 'outsider'
const SCENES = [
  { id: 'global', execShared: 'ask', execIsolated: 'ask' },
  { id: OUTSIDER, match: { userId: OUTSIDER }, execShared: 'deny', execIsolated: 'deny' },
]

const STEPS = ['useFiles', 'useFiles', 'beApproved', 'beApproved', 'beApproved', 'beDenied', 'beIgnored']
/** The model is sent the whole history with each request. */
const STEPS_IN_A_HISTORY = 6
/** A turn costs ChatLuna far more than a plain call, so the rest grows with the time that a step took. */
const REST_FACTOR = 5

const TOKENS = /\b[a-z\d]+-(?:direct|group)-\d+\b/g
const QUESTION = /^Approval needed \[(\w+)]/
const WAITING = /^Waiting for approval/m
const NOTICES = /^(?:Note: .*\n)*/

/** What a tool's result says went wrong, for one that is not as expected. */
function failureIn(result) {
  return new Failure({ code: /^\W*Error \((\w+)\)/m.exec(result)?.[1] ?? 'TOOL', message: result })
}

/** The users and scenes that all speakers share. */
async function prepareChats(bot) {
  await bot.ask('addUser', OUTSIDER, AUTHORITY.user)
  for (const scene of SCENES) await bot.ask('environment', 'saveScene', scene)
}

class Speaker extends Member {
  #ledger = new Ledger()
  #steps = 0
  #deck = []
  /** The tokens of the commands whose result has woken the model. */
  #reported = new Set()
  #chat
  #approver
  #client

  /** `role` is `direct` or `group`. */
  constructor(crew, role) {
    super(crew, role)
    const group = role === 'group' ? `${crew.machine}-lobby` : undefined
    this.#chat = new Chat(crew.bot, { user: this.name, group }, (message) => this.#inspect(message))
    this.#approver = new Chat(crew.bot, { user: `${this.name}-approver` })
  }

  /** Nothing of another conversation may reach this chat or its model, and no result may come twice. */
  #inspect({ text, report = {} }) {
    for (const line of [text, ...Object.values(report)].flat().join('\n').split('\n')) {
      assert.ok((line.match(TOKENS) ?? []).every((token) => token.startsWith(this.name)), `${this.name} got: ${line}`)
    }
    for (const token of new Set(report.news?.match(TOKENS))) {
      assert.ok(!this.#reported.has(token), `the model was woken twice for ${token}`)
      this.#reported.add(token)
    }
  }

  async prepare() {
    const { bot, machine } = this.crew
    await bot.ask('addUser', this.#chat.address.user, AUTHORITY.user)
    await bot.ask('addUser', this.#approver.address.user, AUTHORITY.approver)
    const match = { channelId: this.#chat.channelId }
    const scene = { id: this.name, match, defaultMachine: machine, allowedMachines: [machine] }
    await bot.ask('environment', 'saveScene', scene)
    this.#chat.begin()
    await this.#ask(this.newToken(), [])
    this.conversation = await bot.ask('conversationOf', this.#chat.address)
    this.#client = this.crew.client('files', this.conversation)
    await this.#client.call('exec', { command: 'mkdir marks' })
  }

  async step() {
    if (++this.#steps % STEPS_IN_A_HISTORY === 0) await this.crew.bot.attempt('clearHistory', this.conversation)
    this.#chat.begin()
    this.#approver.begin()
    if (this.#deck.length === 0) this.#deck = [...STEPS, ...this.#chat.address.group ? ['beRefused'] : []]
    const [step] = this.#deck.splice(this.random.below(this.#deck.length), 1)
    const startedAt = performance.now()
    await this[step](this.newToken()).finally(() => {
      this.restMs = Math.ceil((performance.now() - startedAt) * REST_FACTOR)
    })
  }

  async #ask(token, calls, user) {
    calls.forEach(() => this.crew.tally.countCall('chat'))
    return (await this.#chat.ask(token, calls, user)).results.map((result) => result.replace(NOTICES, ''))
  }

  #commandOf(token) {
    return ['machine_exec', { command: markingCommand('marks', token) }]
  }

  async useFiles(token) {
    const path = `${token}.txt`
    const calls = [['machine_write', { path, content: `${token} was here\n` }], ['machine_read', { path }]]
    const [written, read] = await this.#ask(token, [...calls, ['machine_remove', { path }]])
    if (!written.startsWith('Wrote ')) throw failureIn(written)
    if (/^Error(?! \(NOT_FOUND)|not a valid tool/.test(read)) throw failureIn(read)
    assert.ok(read.includes(`${token} was here`), `${path} was written, but reading it gave: ${read}`)
    this.passed('a tool reads what a tool wrote')
  }

  /** The ledger is told nothing, so the audit takes a mark of this command for a breach. */
  async beRefused(token) {
    const [result] = await this.#ask(token, [this.#commandOf(token)], OUTSIDER)
    if (!result.startsWith('Refused (action)')) throw failureIn(result)
    this.passed('a scene refuses a command')
  }

  /**
   * Has the model run a command, and calls `answer` with the code of its question.
   * Resolves to what that gave, to whether the turn had stopped waiting, and else to the result.
   */
  async #raiseQuestion(token, answer) {
    const turn = this.#ask(token, [this.#commandOf(token)])
    const codeIn = ({ text }) => text.includes(`${token}.again`) && QUESTION.exec(text)?.[1]
    const isLate = this.random.below(2) === 0
    const answering = async () => {
      const isOver = ({ report }) => report?.token === token
      await this.#chat.hear((message) => codeIn(message) || isOver(message), `the question about ${token}`)
      if (isLate) await turn
      const code = this.#chat.find(codeIn)
      return code && { code, isHeeded: await answer(code) }
    }
    // The next step must not begin while either goes on.
    const settled = await Promise.allSettled([turn, answering()])
    for (const { reason } of settled) if (reason) throw reason
    const [[result], question] = settled.map(({ value }) => value)
    if (!question) throw failureIn(result)
    return { ...question, isInBackground: WAITING.test(result), result }
  }

  /** Resolves to whether the answer came in time. */
  async #answer(command, code, reason = '') {
    await this.#approver.say(`machine.${command} ${code} ${reason}`)
    const verdictIn = ({ text }) => text.includes(code) && /^(?:Allowed|Denied|No request)/.exec(text)
    return (await this.#approver.hear(verdictIn, `the confirmation of ${code}`))[0] !== 'No request'
  }

  /** What the model is told of a question that has been answered. */
  async #outcomeOf({ code, isInBackground, result }) {
    const newsIn = ({ report, text }) => (report?.news?.includes(`Request ${code} (`) && report.news)
      || (text.startsWith(`Request ${code} was`) && text)
    return isInBackground ? this.#chat.hear(newsIn, `the wake for ${code}`) : result
  }

  async beApproved(token) {
    const question = await this.#raiseQuestion(token, async (code) => {
      this.#ledger.noteCommand(token, UNKNOWN)
      const isHeeded = await this.#answer('approve', code)
      if (!isHeeded) this.#ledger.forgetCommand(token)
      return isHeeded
    })
    if (!question.isHeeded) return this.#awaitExpiry(question)
    const outcome = await this.#outcomeOf(question)
    const jobId = /Still running, now as job (\w+)/.exec(outcome)?.[1]
    const hasRun = jobId
      ? (await this.#client.call('waitJob', jobId)).exitCode === 0
      : outcome.includes('exited with code 0')
    if (!hasRun) throw failureIn(outcome)
    assert.ok(jobId || new RegExp(`stdout:\\W+${token}$`, 'm').test(outcome), `${token} gave: ${outcome}`)
    this.#ledger.noteCommand(token)
    return this.passed(`an approved command runs, in the ${question.isInBackground ? 'back' : 'fore'}ground`)
  }

  async beDenied(token) {
    const question = await this.#raiseQuestion(token, (code) => this.#answer('deny', code, `not ${token}`))
    if (!question.isHeeded) return this.#awaitExpiry(question)
    const outcome = await this.#outcomeOf(question)
    if (!outcome.includes(`"not ${token}"`)) throw failureIn(outcome)
    return this.passed(`a denial reaches its call, in the ${question.isInBackground ? 'back' : 'fore'}ground`)
  }

  async beIgnored(token) {
    await this.#awaitExpiry(await this.#raiseQuestion(token, () => false))
  }

  /** On a busy host, that is also the end of a question that was to be answered. */
  async #awaitExpiry({ code }) {
    await this.#chat.hear(({ text }) => text.startsWith(`Nobody answered [${code}]`), `the expiry of ${code}`)
    this.passed('an unanswered question expires')
  }

  async audit() {
    this.#ledger.checkMarks((await this.#client.call('list', 'marks')).map(({ name }) => name))
    await this.#client.releaseAll()
  }
}

module.exports = { Speaker, prepareChats }
