// When a conversation counts as deleted, against ChatLuna's real room table.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { watchDeletions } = require('../../js/chatluna/bindings')
const { watchRooms } = require('../../js/chatluna/rooms')
const { openRecords } = require('../../js/store/records')
const { startHost } = require('../support/host')

const HOUR_MS = 3_600_000

/** A conversation that the plugin has seen, and a sweep of the same tables whose clock the test sets. */
async function start(t) {
  const host = await startHost()
  t.after(() => host.stop())
  const alice = await host.user('alice', 4)
  await alice.run()
  const id = await alice.conversationId()
  const deleted = []
  const watcher = await new Promise((resolve) => {
    host.app.inject(['chatluna', 'database'], async (ctx) => {
      const onDeleted = async (gone) => deleted.push(gone)
      watchDeletions(ctx, onDeleted)
      resolve(watchRooms(ctx, await openRecords(ctx, 'room'), onDeleted))
    })
  })
  return { host, database: host.app.database, id, deleted, ...watcher }
}

test('a conversation is deleted once its room has stayed away for an hour without a break', async (t) => {
  const { database, id, deleted, sweep, note } = await start(t)
  await note('an id of another plugin, which never had a room')
  const rooms = await database.get('chathub_room', {})
  await database.remove('chathub_room', {})
  await sweep(0)
  await database.upsert('chathub_room', rooms)
  await sweep(HOUR_MS)
  await database.remove('chathub_room', {})
  await sweep(2 * HOUR_MS)
  await sweep(3 * HOUR_MS - 1)
  assert.deepEqual(deleted, [])
  await sweep(3 * HOUR_MS)
  await sweep(5 * HOUR_MS)
  assert.deepEqual(deleted, [id])
})

test('beside ChatLuna 1.4\'s table an empty room table proves nothing, and only its events count', async (t) => {
  const { host, database, deleted, sweep } = await start(t)
  host.app.model.extend('chatluna_conversation', { id: 'string' })
  await database.remove('chathub_room', {})
  await sweep(0)
  await sweep(2 * HOUR_MS)
  host.app.emit('chatluna/after-conversation-delete', { conversation: { id: 'a' } })
  host.app.emit('chatluna/conversation-after-delete', { conversation: { id: 'b' } })
  host.app.emit('chatluna/after-conversation-delete', { conversation: {} })
  assert.deepEqual(deleted, ['a', 'b'])
})
