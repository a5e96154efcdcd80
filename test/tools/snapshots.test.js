const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { Context, Logger } = require('koishi')
const { Snapshots } = require('../../js/tools/attachments/snapshots')
const { temporaryFolder, until } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')

const bytes = (...sizes) => sizes.map((size) => Buffer.alloc(size))

test('snapshots stay within their total, links within half of it, and a removal makes room', async () => {
  const folder = temporaryFolder()
  const ctx = new Context()
  const snapshots = new Snapshots(ctx, folder, 100)
  const [first, second] = [await snapshots.take('a', bytes(40)), await snapshots.take('b', bytes(20))]
  assert.deepEqual([await snapshots.share(first), await snapshots.share(second)], [true, false])
  assert.deepEqual([await snapshots.find(first.token), await snapshots.find(second.token)], [first, undefined])
  await assert.rejects(snapshots.take('c', bytes(30, 11)), { code: 'LIMIT' })
  assert.equal(fs.readdirSync(folder).length, 2)
  await snapshots.remove(second)
  await snapshots.remove(await snapshots.take('c', bytes(30, 30)))

  const restarted = new Snapshots(ctx, folder, 100)
  await assert.rejects(restarted.take('d', bytes(61)), { code: 'LIMIT' })
  await ctx.stop()
})

test('snapshots leave a twentieth of a small disk free, also when several are taken at once', async () => {
  const [disk, mib] = [smallDisk({ megabytes: 100 }), 1024 * 1024]
  const snapshots = new Snapshots(new Context(), disk, 1024 * mib)
  let leastFree = Infinity
  function* content(megabytes) {
    for (let count = 0; count < 4 * megabytes; count++) {
      leastFree = Math.min(leastFree, freeBytes(disk))
      yield Buffer.alloc(mib / 4)
    }
  }
  const kept = await snapshots.take('fits', content(80))
  const results = await Promise.allSettled(Array.from({ length: 8 }, () => snapshots.take('over', content(16))))
  for (const { reason } of results) assert.match(reason.message, /^The bot's own disk is nearly full/)
  assert.ok(leastFree >= 5 * mib, `${leastFree} bytes were left`)
  assert.deepEqual(fs.readdirSync(disk), [`${kept.token}.0`])
})

test('when a link expires, its file is removed and its downloads are ended', async () => {
  const folder = temporaryFolder()
  const timers = []
  const snapshots = new Snapshots({ setTimeout: (...timer) => timers.push(timer) }, folder, 100)
  const snapshot = await snapshots.take('a', bytes(1))
  await snapshots.share(snapshot)
  const reader = fs.createReadStream(snapshots.pathOf(snapshot))
  snapshot.readers.add(reader)
  await until(() => !reader.pending)
  const [[expire, delayMs]] = timers
  assert.equal(Math.ceil(delayMs / 600_000), 6)
  await expire()
  assert.deepEqual([await snapshots.find(snapshot.token), reader.destroyed], [undefined, true])
  assert.deepEqual(fs.readdirSync(folder), [])
})

test('a disk that cannot hold a snapshot is named without its path, and logged even after Koishi stops', async (t) => {
  const file = path.join(temporaryFolder(), 'file')
  fs.writeFileSync(file, '')
  const logged = []
  Logger.targets.push({ print: (line) => logged.push(line) })
  t.after(() => Logger.targets.pop())
  const ctx = new Context()
  await ctx.start()
  await ctx.stop()
  const message = 'The bot could not copy the file to its own disk (ENOTDIR).'
  await assert.rejects(new Snapshots(ctx, file, 100).take('a', bytes(1)), { message })
  assert.match(logged[0], /chatluna-environment.*EEXIST/)
})
