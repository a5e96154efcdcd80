// The audit log at its cap on SQLite, which runs on the bot's own thread, and what a name costs a tool call.
const assert = require('node:assert/strict')
const path = require('node:path')
const { Context } = require('koishi')
const { participantOf } = require('../js/chat/identity')
const { openNames } = require('../js/chat/names')
const { auditMethods } = require('../js/console/audit')
const { Directory } = require('../js/console/names')
const { openAudit } = require('../js/store/audit')
const { defineRecords } = require('../js/store/records')
const { temporaryFolder } = require('../test/support/service')
const { figure, measure, report, typicalLongestStall } = require('./measure')

const ENTRIES = 10_000
const PAGE = 50
const CALLS = 2000
const STALL = { atMost: 50 }

/** @param {string} detail */
async function startFullLog(detail) {
  const app = new Context()
  app.plugin(Object(require('@minatojs/driver-sqlite').default), { path: path.join(temporaryFolder(), 'koishi.db') })
  const mock = app.plugin(Object(require('@koishijs/plugin-mock').default))
  await app.start()
  defineRecords(app)
  // Only reading is measured, and this fills the log sooner.
  Object(app.model.drivers[0]).db.run('PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY')
  const [audit, names] = [await openAudit(app), await openNames(app)]
  for (let count = 0; count < ENTRIES; count++) {
    const who = { requester: `mock:${count % 50}`, chat: `mock:${count % 7}` }
    audit.begin()({ ...who, machine: 'box', tool: 'machine_exec', detail, verdict: 'allowed', outcome: 'exit 0' })
    if (count % 500 === 0) await audit.read()
  }
  await audit.read()
  const parts = /** @type {any} */ ({ policy: { audit: audit.read }, conversations: { names } })
  const { run } = auditMethods(parts, new Directory(app, parts)).audit
  /** @type {(query: Parameters<typeof run>[0]) => ReturnType<typeof run>} As it is sent to a browser. */
  const ask = async (query) => JSON.parse(JSON.stringify(await run(query)))
  return { app, mock, names, ask }
}

/**
 * @param {string} title
 * @param {Awaited<ReturnType<typeof startFullLog>>} log
 */
async function measureLog(title, { ask }) {
  const works = {
    'a search that reads every entry': async () => assert.deepEqual(await ask({ text: 'absent', limit: 51 }), []),
    async 'an export'() {
      const ids = []
      for (let page; (page = await ask({ before: ids.at(-1), limit: PAGE })).length;) {
        ids.push(...page.map(({ id }) => id))
      }
      assert.equal(ids.length, ENTRIES)
    },
  }
  const rows = []
  for (const [name, work] of Object.entries(works)) {
    const { ours } = await measure({ ours: work }, { rounds: 1, warmUps: 1 })
    const stallMs = await typicalLongestStall(work)
    rows.push(figure(`${title}, ${name}`, ours, 'ms'))
    rows.push(figure(`${title}, ${name}: longest loop stall`, stallMs, 'ms', STALL))
  }
  return rows
}

/** @param {Awaited<ReturnType<typeof startFullLog>>} log */
async function measureNames({ app, names }) {
  const where = { channel: { id: 'group', type: 0 }, guild: { id: 'group', name: 'Family' } }
  const session = app.bots[0].session({ type: 'message', user: { id: 'alice', name: 'Alice' }, ...where })
  session.content = 'hello'
  app.emit('message', session)
  const turn = { conversationId: 'talk', participants: [participantOf(session)] }
  const { ours } = await measure({
    ours() {
      for (let count = 0; count < CALLS; count++) names.note(session, turn)
    },
  }, { rounds: 5 })
  assert.equal(names.get('user', 'mock:alice')?.name, 'Alice')
  return figure('Keeping a tool call\'s names', ours / CALLS * 1000, 'µs', { atMost: 50 })
}

async function run() {
  const usual = await startFullLog('du -sh 报表/*')
  const rows = [await measureNames(usual), ...await measureLog('10,000 usual entries', usual)]
  const longest = await startFullLog('报'.repeat(2000))
  rows.push(...await measureLog('10,000 entries of the greatest length', longest))
  for (const { app, mock } of [usual, longest]) {
    mock.dispose()
    await app.stop()
  }
  return rows
}

if (require.main === module) void report(run)
