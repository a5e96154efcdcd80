// What a whole tool call costs the bot, from its arguments to its audit entry, with one machine and with 200.
const { figure, measure, processorMs, report } = require('./measure')
const { startTools } = require('./toolbox')

/** @typedef {Awaited<ReturnType<typeof startTools>>} Bot */

/** A round is many calls, so that it has its share of garbage collection. */
const CALLS_IN_ROUND = 25
const ROUNDS = { rounds: 41, warmUps: 20, clock: () => processorMs() / CALLS_IN_ROUND }
const MANY_MACHINES = 200
const FLAT = { atMost: 1.2 }

/** @param {() => Promise<unknown>} call */
const round = (call) => async () => {
  for (let index = 0; index < CALLS_IN_ROUND; index++) await call()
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

/** @type {Record<string, { tool(bot: Bot): Promise<unknown>, bare(machine: import('..').Machine): Promise<unknown> }>} */
const CALLS = {
  machine_exec: {
    tool: (bot) => bot.call('machine_exec', { command: 'true' }, /No output/),
    bare: (machine) => machine.exec({ command: 'true', confine: true }),
  },
  machine_read: {
    tool: (bot) => bot.call('machine_read', { path: 'file' }, /a line of text/),
    bare: (machine) => machine.read('file'),
  },
}

async function run() {
  const [one, few, many] = [await botWith(1), await botWith(MANY_MACHINES / 10), await botWith(MANY_MACHINES)]
  const machine = await one.machines.open('local', 'bench')
  const readUser = () => one.app.database.getUser('mock', 'stranger', ['id', 'authority', 'permissions'])
  const rows = []
  for (const [name, { tool, bare }] of Object.entries(CALLS)) {
    const { crowded, ...medians } = await measure({
      tool: round(() => tool(one)),
      bare: round(() => readUser().then(() => bare(machine))),
      crowded: round(() => tool(many)),
    }, ROUNDS)
    const unit = '× the bare call and one read of the user'
    rows.push(
      { ...figure(`${name}: the bot's processor time`, medians.tool / medians.bare, unit, { atMost: 1.5 }), medians },
      figure(`${name} with ${MANY_MACHINES} machines`, crowded / medians.tool, '× its time with one', FLAT),
    )
  }
  // It has a line for each machine, so its time for each is what must not grow.
  const medians = await measure({ few: few.prompt, many: many.prompt }, { clock: processorMs, warmUps: 20 })
  const work = `The prompt with ${MANY_MACHINES} machines, for each`
  rows.push({ ...figure(work, medians.many / 10 / medians.few, '× its time with a tenth as many', FLAT), medians })
  await Promise.all([one, few, many].map(({ app }) => app.stop()))
  return rows
}

if (require.main === module) void report(run)
