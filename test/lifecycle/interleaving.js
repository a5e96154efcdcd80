// Calls, idle timers, spares, closes and restarts in a seeded random order. SEED and ROUNDS choose another run.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { seededRandom } = require('../support/random')

const SEED = Number(process.env.SEED ?? 1)
const ROUNDS = Number(process.env.ROUNDS ?? 20)
const CONVERSATIONS = ['a', 'b', 'c']
const IDLE_MS = 150
/** One slot too few for all of them, let alone for a spare besides. */
const MAX_RUNNING = 2

/** The files that a conversation's sandbox must have, and those that it may have. */
const emptyLedger = () => ({ certain: new Set(), possible: new Set() })

async function verify(bot, conversation, ledger) {
  const machine = await bot.open(conversation)
  const names = (await machine.list('.')).map(({ name }) => name)
  assert.deepEqual([...ledger.certain].filter((name) => !names.includes(name)), [], 'acknowledged files were lost')
  assert.deepEqual(names.filter((name) => !ledger.possible.has(name)), [], 'there are files of another sandbox')
  assert.equal(machine.takeLossNotice(), false)
  for (const name of ledger.certain) assert.equal((await machine.read(name)).length, 1, 'a command ran twice')
}

/** A call may fail only if the round disturbs it. What it acknowledged must last unless the round closes it. */
async function addFile(bot, conversation, ledger, { name, delayMs, byCommand, disturbed }) {
  await sleep(delayMs)
  ledger.possible.add(name)
  try {
    const machine = await bot.open(conversation)
    if (byCommand) assert.equal((await machine.exec({ command: `printf x >> ${name}` })).exitCode, 0)
    else await machine.write(name, 'x')
    ledger.certain.add(name)
  } catch (error) {
    const isExpected = error.name === 'EnvironmentError' && ['CANCELLED', 'OUTCOME_UNKNOWN'].includes(error.code)
    if (!disturbed || !isExpected) throw error
  }
}

async function playRound(bot, ledgers, round, below) {
  const event = ['reload', 'restart', 'close', 'close all', 'edit', 'none', 'none', 'none'][below(8)]
  const victim = CONVERSATIONS[below(CONVERSATIONS.length)]
  const closed = { 'close': [victim], 'close all': CONVERSATIONS }[event] ?? []
  const detaches = event === 'reload' || event === 'restart'
  const eventAtMs = below(3 * IDLE_MS)
  const calls = CONVERSATIONS.flatMap((conversation) => Array.from({ length: below(3) }, (_, index) => ({
    conversation,
    name: `${conversation}-${round}-${index}`,
    // A bot that is down takes no calls, so those of such a round begin before it goes.
    delayMs: below(detaches ? eventAtMs : 4 * IDLE_MS),
    byCommand: below(2) === 0,
    disturbed: detaches || closed.includes(conversation),
  })))
  const happen = {
    'reload': () => bot.reload(),
    'restart': () => bot.restart(),
    'close': () => bot.environment.close(bot.name, victim),
    'close all': () => bot.environment.close(bot.name),
    'edit': () => bot.save({ env: { ROUND: String(round) } }),
  }[event]

  const outcomes = await Promise.allSettled([
    ...calls.map((call) => addFile(bot, call.conversation, ledgers.get(call.conversation), call)),
    sleep(eventAtMs).then(happen),
  ])
  const failure = outcomes.find(({ status }) => status === 'rejected')
  if (failure) throw new Error(`round ${round} (${event}): ${failure.reason.message}`, { cause: failure.reason })

  // A file of this round may have gone into the old sandbox or the new one. Older files are gone for certain.
  for (const conversation of closed) {
    const names = calls.filter((call) => call.conversation === conversation).map(({ name }) => name)
    ledgers.set(conversation, { ...emptyLedger(), possible: new Set(names) })
  }
}

/** Rounds are too short for a spare to get ready in them. After a close, only a save or a call asks for one. */
async function awaitSpare(bot) {
  if (!(await bot.info()).readySpares) await bot.save()
  await bot.readySpares(1)
}

module.exports = (fixture) => {
  const spares = fixture.hasSpares ? 1 : 0
  test(`no file is lost and no sandbox leaks, with seed ${SEED}`, async (t) => {
    const stopping = fixture.adapter.canStop ? { stopAfterMs: 2 * IDLE_MS } : {}
    const limits = { maxRunning: MAX_RUNNING, ...spares && { spares } }
    const bot = await fixture.startBot(t, { idleMs: IDLE_MS, ...stopping, ...limits })
    const { below } = seededRandom(SEED)
    const ledgers = new Map(CONVERSATIONS.map((conversation) => [conversation, emptyLedger()]))
    for (let round = 0; round < ROUNDS; round++) {
      if (spares && below(2) === 0) await awaitSpare(bot)
      await playRound(bot, ledgers, round, below)
      // Until the next listing there may be a spare that the engine finished for the bot before a restart.
      const most = CONVERSATIONS.length + 2 * spares
      assert.ok((await bot.sandboxes()).length <= most, `a sandbox leaked in round ${round}`)
      const checked = CONVERSATIONS[below(2 * CONVERSATIONS.length)]
      if (checked) await verify(bot, checked, ledgers.get(checked))
    }

    await Promise.all([...ledgers].map(([conversation, ledger]) => verify(bot, conversation, ledger)))
    const idsOf = (sandboxes) => sandboxes.map(({ id }) => id).sort()
    const ready = spares ? await bot.readySpares(spares) : []
    assert.deepEqual(idsOf(await bot.sandboxes()), [...idsOf(await bot.records()), ...ready].sort())
  })
}
