// What a whole tool call costs the bot, from its arguments to its audit entry, with one machine and with 200.
// The floor is the bare call, one read of the user, and the rows that such a call has to store, written straight to
// Koishi's database.
const { figure, measure, orFloor, processorMs, report } = require('./measure')
const { startTools } = require('./toolbox')

/** @typedef {Awaited<ReturnType<typeof startTools>>} Bot */

/** A round is many calls, so that it has its share of garbage collection. */
const CALLS_IN_ROUND = 40
const ROUNDS = { rounds: 21, warmUps: 10, clock: () => processorMs() / CALLS_IN_ROUND }
const MANY_MACHINES = 200
const FLAT = { atMost: 1.2 }

/** @param {() => Promise<unknown>} call */
const round = (call) => async () => {
  for (let index = 0; index < CALLS_IN_ROUND; index++) await call()
}

/**
 * A round that lasts until the audit log has its entries.
 * @param {Bot} bot
 * @param {() => Promise<unknown>} call
 */
const audited = ({ app }, call) => async () => {
  await round(call)()
  await new Promise((resolve) => {
    const stop = app.on('chatluna-environment/change', (topic) => void (topic === 'audit' && resolve(stop())))
  })
}

/**
 * Stores copies of the newest audit row, in a table like the log's.
 * @param {Bot} bot
 */
async function openRowStore({ app }) {
  const [log, copy] = /** @type {any[]} */ (['chatluna_environment_audit', 'floor'])
  app.model.extend(copy, { id: 'unsigned', format: 'unsigned', time: 'double', share: 'string', entry: 'text' })
  const { database } = app
  const [row] = await database.get(log, {}, { sort: { id: 'desc' }, limit: 1 })
  await database.remove(copy, {})
  let lastId = 0
  return {
    /** @param {number} count */
    add: (count) => database.upsert(copy, Array.from({ length: count }, () => ({ ...row, id: ++lastId }))),
    removeLast: () => database.remove(copy, { id: lastId }),
  }
}

/** @param {number} count */
async function botWith(count) {
  const bot = await startTools({ isDirect: true })
  const others = Array.from({ length: count - 1 }, (_, index) => `other-${index}`)
  for (const name of others) await bot.machines.save({ name, kind: 'local', authority: 1 }, {}, 'bench')
  await bot.policy.saveScene({ id: 'all', match: { direct: true }, allowedMachines: [...others, 'local'] }, {}, 'bench')
  bot.write('file', 'a line of text\n'.repeat(20))
  return bot
}

/**
 * @typedef {object} Call
 * @property {(bot: Bot) => Promise<unknown>} tool
 * @property {(machine: import('..').Machine) => Promise<unknown>} bare
 * @property {boolean} [storesOwner] Of the turn's change set. That row is removed if the turn has changed nothing.
 */

/** @type {Call} */
const EXEC = {
  tool: (bot) => bot.call('machine_exec', { command: 'true' }, /No output/),
  bare: (machine) => machine.exec({ command: 'true', confine: true }),
}

/** @type {Record<string, Call>} */
const CALLS = {
  'machine_read': {
    tool: (bot) => bot.call('machine_read', { path: 'file' }, /a line of text/),
    bare: (machine) => machine.read('file'),
  },
  'machine_exec, later in its turn': EXEC,
  'machine_exec, alone in its turn': { ...EXEC, tool: (bot) => EXEC.tool(bot).then(bot.nextTurn), storesOwner: true },
}

/**
 * @param {string} name
 * @param {Bot} one
 * @param {Bot} many
 */
async function callRows(name, one, many) {
  const { tool, bare, storesOwner } = CALLS[name]
  const machine = await one.machines.open('local', 'bench')
  const { database } = one.app
  async function bareCall() {
    await database.getUser('mock', 'stranger', ['id', 'authority', 'permissions'])
    await bare(machine)
  }
  const toolRound = audited(one, () => tool(one))
  const rows = await toolRound().then(() => openRowStore(one))
  const floorRound = round(storesOwner ? () => rows.add(1).then(bareCall).then(rows.removeLast) : bareCall)
  const { crowded, ...medians } = await measure({
    tool: toolRound,
    bare: round(bareCall),
    floor: () => floorRound().then(() => rows.add(CALLS_IN_ROUND)),
    crowded: audited(many, () => tool(many)),
  }, ROUNDS)
  const unit = '× the bare call and one read of the user'
  const target = orFloor({ atMost: 1.5 }, medians.floor / medians.bare)
  return [
    { ...figure(`${name}: the bot's processor time`, medians.tool / medians.bare, unit, target), medians },
    figure(`${name}: with ${MANY_MACHINES} machines`, crowded / medians.tool, '× its time with one', FLAT),
  ]
}

async function run() {
  const [one, few, many] = [await botWith(1), await botWith(MANY_MACHINES / 10), await botWith(MANY_MACHINES)]
  const rows = []
  for (const name of Object.keys(CALLS)) rows.push(...await callRows(name, one, many))
  // It has a line for each machine, so its time for each is what must not grow.
  const medians = await measure({ few: few.prompt, many: many.prompt }, { clock: processorMs, warmUps: 20 })
  const work = `The prompt with ${MANY_MACHINES} machines, for each`
  rows.push({ ...figure(work, medians.many / 10 / medians.few, '× its time with a tenth as many', FLAT), medians })
  for (const bot of [one, few, many]) await bot.stop()
  return rows
}

if (require.main === module) void report(run)
