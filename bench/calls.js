// What a whole tool call costs the bot, from its arguments to its audit entry, with one machine and with 200.
const { figure, measure, processorMs, report } = require('./measure')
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
  // It also stores the owner of the turn's change set, and removes that row when the turn has changed nothing.
  'machine_exec, alone in its turn': { ...EXEC, tool: (bot) => EXEC.tool(bot).then(bot.nextTurn) },
}

/**
 * @param {string} name
 * @param {Bot} one
 * @param {Bot} many
 */
async function callRows(name, one, many) {
  const { tool, bare } = CALLS[name]
  const machine = await one.machines.open('local', 'bench')
  const { database } = one.app
  const { crowded, ...medians } = await measure({
    tool: audited(one, () => tool(one)),
    bare: round(async () => {
      await database.getUser('mock', 'stranger', ['id', 'authority', 'permissions'])
      await bare(machine)
    }),
    crowded: audited(many, () => tool(many)),
  }, ROUNDS)
  const unit = '× the bare call and one read of the user'
  return [
    { ...figure(`${name}: the bot's processor time`, medians.tool / medians.bare, unit, { atMost: 1.5 }), medians },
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
