// MySQL's usual collation takes texts for equal that differ only in case, accents, trailing spaces or emoji.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startHost } = require('../support/host')

const NAMES = ['nas', 'NAS', 'nás']
const IDS = ['lobby', 'Lobby', 'lóbby', 'lobby😀', 'lobby😺', 'Global']

/** Coarser than any of MySQL's collations. */
const collate = (text) =>
  text.normalize('NFKD').replace(/\p{M}/gu, '').replace(/[^\0-\uffff]/gu, '?').toLowerCase().trim()

test('no two things that the plugin keeps apart have keys that MySQL would take for one', async (t) => {
  const host = await startHost()
  const { app: { database, model }, environment } = host
  t.after(async () => {
    for (const name of NAMES) await environment.close(name)
    await host.stop()
  })
  for (const name of NAMES) await environment.save({ kind: 'local', name })
  await environment.saveScene({ id: 'global', allowedMachines: NAMES, execShared: 'allow' })
  const admin = await host.user('admin', 4)
  const exec = host.app.chatluna.platform.getTool('machine_exec').createTool({})
  for (const id of IDS) await environment.saveScene({ id, match: { userId: id } })
  for (const [index, id] of [...IDS, 'lobby '].entries()) {
    const machine = NAMES[index % NAMES.length]
    await admin.in(id).say(`machine.use ${machine}`)
    const configurable = { session: admin.session(), conversationId: id }
    await exec.invoke({ command: 'echo started; sleep 600', background: true, machine }, { configurable })
  }
  await environment.audit()

  const tables = Object.entries(model.tables).filter(([name]) => name.startsWith('chatluna_environment_'))
  for (const [name, { primary, fields }] of tables) {
    const keys = (await database.get(name, {})).map((row) => collate([primary].flat().map((key) => row[key]).join()))
    assert.equal(new Set(keys).size, keys.length, name)
    // MongoDB and PostgreSQL restrict what such a column may hold.
    assert.ok(Object.values(fields).every(({ type }) => type.type !== 'json'), name)
  }
  const stored = async (topic) => (await database.get('chatluna_environment_record', { topic })).length
  assert.deepEqual([await stored('scene'), await stored('choice'), await stored('watch')], [IDS.length + 2, 7, 7])
  for (const machine of NAMES) {
    assert.deepEqual(new Set((await environment.audit({ machine })).map((entry) => entry.machine)), new Set([machine]))
  }
})
