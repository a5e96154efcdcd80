const assert = require('node:assert/strict')
const path = require('node:path')
const { test } = require('node:test')
const { Context, Logger } = require('koishi')
const { openAudit } = require('../../js/store/audit')
const { temporaryFolder, until } = require('../support/service')

const TABLE = 'chatluna_environment_audit'
const DRAFT = { requester: 'qq:u', chat: 'qq:g', machine: 'local', tool: 'exec', detail: 'ls', verdict: 'allowed' }

/** A real database, and `open()`, which loads the log as a plugin that `unload()` disposes of. */
async function start(t) {
  const app = new Context()
  app.plugin(require('@minatojs/driver-sqlite').default, { path: path.join(temporaryFolder(), 'koishi.db') })
  await app.start()
  t.after(() => app.stop())
  const open = () => new Promise((resolve) => {
    const fork = app.inject(['database'], async (ctx) => {
      resolve({ ...await openAudit(ctx), unload: () => fork.dispose() })
    })
  })
  return { app, open, audit: await open() }
}

const detailsOf = (entries) => entries.map(({ detail }) => detail)

test('entries are read newest first, in pages, and by machine', async (t) => {
  const { audit } = await start(t)
  for (const detail of '01234') audit.begin()({ ...DRAFT, detail, machine: detail % 2 ? 'odd' : 'even' })
  const page = await audit.read({ limit: 2 })
  assert.deepEqual(detailsOf(page), ['4', '3'])
  assert.deepEqual(detailsOf(await audit.read({ before: page[1].id })), ['2', '1', '0'])
  assert.deepEqual(detailsOf(await audit.read({ machine: 'odd' })), ['3', '1'])
  await assert.rejects(audit.read({ limit: 1001 }), { code: 'INVALID', field: 'limit' })
})

test('an entry is completed in place, and a long detail says how much was cut', async (t) => {
  const { audit } = await start(t)
  const write = audit.begin()
  write(DRAFT)
  const [{ id, time }] = await audit.read()
  write({ ...DRAFT, detail: `\0${'x'.repeat(2499)}`, outcome: 'exit 0' })
  const detail = `\0${'x'.repeat(1999)}… [500 more characters]`
  assert.deepEqual(await audit.read(), [{ ...DRAFT, id, time, detail, outcome: 'exit 0' }])
})

test('a stalled or failing database holds up no caller and loses no entry', async (t) => {
  const { app, audit } = await start(t)
  const [driver] = app.model.drivers
  await audit.read()
  let fail
  const stalled = t.mock.method(driver, 'upsert', () => new Promise((_resolve, reject) => {
    fail = reject
  }))
  audit.begin()({ ...DRAFT, detail: 'first' })
  await until(() => fail, 'the write to start')
  assert.equal(audit.begin()({ ...DRAFT, detail: 'second' }), undefined)
  stalled.mock.restore()
  fail(new Error('the disk is full, for this test'))
  assert.deepEqual(detailsOf(await audit.read()), ['second', 'first'])
})

test('entries made just before and just after an unload are kept', async (t) => {
  const { audit, open } = await start(t)
  const running = audit.begin()
  running(DRAFT)
  audit.unload()
  running({ ...DRAFT, outcome: 'stopped' })
  const reopened = await open()
  await until(async () => (await reopened.read())[0]?.outcome === 'stopped', 'the last write')
})

test('an entry that comes after the database has closed gets a plain warning', async (t) => {
  const { app, audit } = await start(t)
  await app.stop()
  const lines = []
  Logger.targets.push({ colors: 0, print: (line) => lines.push(line) })
  t.after(() => Logger.targets.pop())
  audit.begin()(DRAFT)
  await until(() => lines.length, 'the warning')
  assert.match(lines.join('\n'), /^[^\n]*audit log: the database has closed \(1 unsaved\)$/)
})

test('the log keeps 90 days and 10,000 entries', async (t) => {
  const { app, audit, open } = await start(t)
  audit.unload()
  const row = (id, days) => ({ id, format: 1, time: Date.now() - days * 86_400_000, entry: '{}' })
  await app.database.upsert(TABLE, [row(1, 91), row(2, 89)])
  const reopened = await open()
  assert.deepEqual((await reopened.read()).map(({ id }) => id), [2])
  for (let count = 0; count < 10_000; count++) reopened.begin()(DRAFT)
  await reopened.read()
  assert.equal((await app.database.get(TABLE, {}, ['id'])).length, 10_000)
})

test('a flood pushes out only its own entries, and not what its author changed or a person decided', async (t) => {
  const { app, audit } = await start(t)
  const flood = { ...DRAFT, requester: 'qq:stranger', verdict: 'refused', detail: 'flood' }
  audit.recordChange({ change: 'scene-edited', by: 'console', detail: 'operator' })
  audit.begin()({ ...flood, action: 'write', verdict: 'allowed', detail: 'written' })
  audit.begin()({ ...flood, action: 'execShared', verdict: 'approved', detail: 'approved' })
  for (let count = 0; count < 997; count++) audit.begin()({ ...flood, requester: 'qq:other', detail: 'other' })
  await audit.read()
  for (let count = 0; count < 10_000; count++) audit.begin()(flood)
  await audit.read()
  const counts = {}
  for (const detail of detailsOf((await app.database.get(TABLE, {})).map(({ entry }) => JSON.parse(entry)))) {
    counts[detail] = (counts[detail] ?? 0) + 1
  }
  assert.deepEqual(counts, { operator: 1, written: 1, approved: 1, other: 997, flood: 9000 })
})

test('each filter finds its entries, also far back in the log, and filters combine', async (t) => {
  const { audit } = await start(t)
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() })
  const since = Date.now() + 1000
  for (const entry of [
    { detail: 'cat 报表.CSV 100%', requester: 'qq:7' },
    { detail: 'topic', chat: 'tg:1', guildId: '-9', verdict: 'approved', approver: 'qq:7', action: 'execUnconfined' },
    { detail: 'kill 3', tool: 'machine_job', action: 'read' },
  ]) {
    audit.begin()({ ...DRAFT, ...entry })
    t.mock.timers.tick(1000)
  }
  audit.recordChange({ change: 'account-edited', by: 'console', subject: { kind: 'user', id: 'qq:7' } })
  for (let count = 0; count < 250; count++) audit.begin()({ ...DRAFT, requester: 'qq:77', verdict: 'refused' })
  for (const [query, expected] of [
    [{ text: '.csv  报表' }, ['cat 报表.CSV 100%']],
    [{ text: '%' }, ['cat 报表.CSV 100%']],
    [{ text: 'verdict' }, []],
    [{ user: '7' }, ['qq:7', 'topic', 'cat 报表.CSV 100%']],
    [{ user: 'qq:7', verdict: 'allowed' }, ['cat 报表.CSV 100%']],
    [{ chat: 'tg:-9' }, ['topic']],
    [{ chat: 'tg:1@-9' }, ['topic']],
    [{ chat: 'tg:1@-8' }, []],
    [{ action: 'execUnconfined' }, ['topic']],
    [{ action: 'account-edited' }, ['qq:7']],
    [{ action: 'job.kill' }, ['kill 3']],
    [{ since, until: since + 1000 }, ['topic']],
  ]) assert.deepEqual(detailsOf(await audit.read(query)), expected, JSON.stringify(query))
  assert.equal(new Set((await audit.read({ user: '77', limit: 1000 })).map(({ id }) => id)).size, 250)
  await assert.rejects(audit.read({ verdict: 'fine' }), { code: 'INVALID', field: 'verdict' })
})

test('a query that reads the whole log lets other work run in between', async (t) => {
  const { app, audit } = await start(t)
  for (let count = 0; count < 350; count++) audit.begin()(DRAFT)
  await audit.read()
  const [driver] = app.model.drivers
  const get = driver.get.bind(driver)
  const steps = []
  t.mock.method(driver, 'get', async (...args) => {
    setImmediate(() => steps.push('other'))
    const rows = await get(...args)
    steps.push(rows.length)
    return rows
  })
  await audit.read({ text: 'absent' })
  assert.deepEqual(steps, [100, 'other', 100, 'other', 100, 'other', 50])
})
