const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { startService } = require('../support/service')

const STALE = { code: 'INVALID', reason: 'revision.stale' }
/** Never connected to: saving an SSH machine opens nothing. */
const NAS = { kind: 'ssh', name: 'nas', host: 'nas.invalid', username: 'bot', root: '/work', password: 'first' }

let service
before(async () => service = await startService())
after(() => service.stop())

const machine = async () => (await service.environment.list({ revisions: true })).find(({ name }) => name === 'nas')
const scene = async () => (await service.environment.scenes({ revisions: true })).find(({ id }) => id === 'family')

for (const [title, edit] of Object.entries({
  'a setting': { authority: 5 },
  'only a secret': { password: 'second' },
  'the host key': { hostKey: `SHA256:${'A'.repeat(43)}` },
})) {
  test(`once ${title} has changed, an older revision neither saves nor deletes a machine`, async () => {
    const { environment } = service
    await environment.save(NAS)
    const { revision } = await machine()
    await environment.save({ ...NAS, ...edit }, { revision })
    const newer = await machine()
    await assert.rejects(environment.save(NAS, { revision }), STALE)
    await assert.rejects(environment.remove('nas', { revision }), STALE)
    assert.deepEqual(await machine(), newer)
    await environment.remove('nas', { revision: newer.revision })
    await assert.rejects(environment.save(NAS, { revision: newer.revision }), STALE)
    assert.equal(await machine(), undefined)
  })
}

test('an older revision neither saves, deletes nor brings back a scene', async () => {
  const { environment } = service
  await environment.saveScene({ id: 'family', match: { guildId: '1' }, write: 'allow' })
  const older = await scene()
  await environment.saveScene({ ...older, write: 'deny' })
  await assert.rejects(environment.saveScene({ ...older, readOutside: 'ask' }), STALE)
  await assert.rejects(environment.removeScene('family', older), STALE)
  const newer = await scene()
  assert.equal(newer.write, 'deny')
  await environment.removeScene('family', newer)
  await assert.rejects(environment.saveScene(newer), STALE)
})

test('of two saves at once from one revision, one is made', async () => {
  const { environment } = service
  await environment.save(NAS)
  await environment.saveScene({ id: 'family', match: { guildId: '1' } })
  const [{ revision }, seen] = [await machine(), await scene()]
  const outcomes = await Promise.allSettled([
    ...['a', 'b'].map((note) => environment.save({ ...NAS, note }, { revision })),
    ...['ask', 'deny'].map((write) => environment.saveScene({ ...seen, write })),
  ])
  assert.deepEqual(outcomes.map(({ reason }) => reason?.reason), [undefined, STALE.reason, undefined, STALE.reason])
})

test('a revision outlasts a restart, and a program that asks for none meets none', async () => {
  const seen = [(await machine()).revision, (await scene()).revision]
  await service.reload()
  assert.deepEqual([(await machine()).revision, (await scene()).revision], seen)

  const { environment } = service
  const [plain, { config }] = [(await environment.scenes()).find(({ id }) => id === 'family'), await machine()]
  assert.deepEqual(plain, { id: 'family', match: { guildId: '1' }, write: 'ask' })
  for (const text of ['deny', 'allow']) {
    await environment.saveScene({ ...plain, write: text })
    await environment.save({ ...config, note: text })
  }
  assert.deepEqual([(await scene()).write, (await machine()).config.note], ['allow', 'allow'])
})
