const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { sh, useEngine } = require('./setup')

const engine = useEngine()

function hostFolder(name) {
  const folder = path.join(engine.folder, name)
  fs.mkdirSync(folder)
  fs.writeFileSync(path.join(folder, 'file'), 'kept')
  fs.chownSync(folder, 777, 888)
  fs.chmodSync(folder, 0o775)
  return folder
}

function describeFolder(folder) {
  const { uid, gid, mode } = fs.statSync(folder)
  return { uid, gid, mode, names: fs.readdirSync(folder) }
}

test('an image with its own entrypoint and user works, with a workspace that the user owns', async (t) => {
  const changes = ['ENTRYPOINT ["/bin/false"]', 'CMD ["x"]', 'USER app', 'WORKDIR /work', 'ENV FROM_IMAGE=yes']
  const image = await engine.makeImage('opinionated', { changes, files: { 'work/seed': 'seed' } })
  const machine = await (await engine.startBot(t, { image })).open('a')
  await machine.write('folder/file', '')
  const seen = await sh(machine, 'touch made; echo $(id -u) $(stat -c %u:%g .) $FROM_IMAGE $(cat seed)')
  assert.equal(seen, '1234 1234:2345 yes seed')
  const job = await machine.startJob({ command: 'exit 3' })
  assert.equal((await machine.waitJob(job.id)).exitCode, 3)
})

test('the workspace is writable for a number that the image does not know, at any depth', async (t) => {
  const image = await engine.makeImage('no-users', { files: { 'etc/passwd': null, 'etc/group': null } })
  const root = `/深/${'long '.repeat(30)}path`
  const machine = await (await engine.startBot(t, { image, user: '1500000000:77', root })).open('a')
  assert.equal(await sh(machine, 'touch made; stat -c %u:%g .; pwd'), `1500000000:77\n${root}`)
})

test('a user that the image lacks is named, and no container is left', async (t) => {
  const { environment, sandboxes } = await engine.startBot(t)
  const failure = { reason: /^docker\./, message: /stranger/, step: 'sandbox' }
  await assert.rejects(environment.test({ ...engine.config, user: 'stranger' }), failure)
  assert.deepEqual(await sandboxes(), [])
})

test('mounts are read-only unless marked, and their owner and contents are never touched', async (t) => {
  const [shelf, desk] = [hostFolder('shelf: 书'), hostFolder('desk')]
  const before = [shelf, desk].map(describeFolder)
  const mounts = [{ source: shelf, target: '/work/shelf' }, { source: desk, target: '/work/', writable: true }]
  fs.mkdirSync(path.join(desk, 'shelf'))
  before[1].names.push('shelf')
  const bot = await engine.startBot(t, { user: '1234:888', mounts })
  const machine = await bot.open('a')
  assert.equal(await sh(machine, 'cat shelf/file; touch made; rm made'), 'kept')
  assert.match((await machine.exec({ command: 'touch shelf/made' })).stderr, /Read-only/)
  await bot.environment.close(bot.name)
  assert.deepEqual([shelf, desk].map(describeFolder), before)
})

test('a user that the image does not know has a home, which is the same to commands and files', async (t) => {
  const machine = await (await engine.startBot(t, { user: '1000:1000' })).open('a')
  assert.equal(await sh(machine, 'mkdir ~/.cache && printf kept >~/note && ls -A'), '')
  assert.equal(String(await machine.read('~/note')), 'kept')
})

test('a file that is mounted alone is written in place, and that can be undone', async (t) => {
  const source = path.join(hostFolder('alone'), 'file')
  const mounts = [{ source, target: '/work/app.conf', writable: true }]
  const machine = await (await engine.startBot(t, { mounts })).open('a')
  for (const text of ['longer'.repeat(9000), '', 'short']) {
    await machine.write('app.conf', text)
    assert.equal(fs.readFileSync(source, 'utf8'), text)
  }
  const changes = await machine.write('app.conf', 'recorded', { record: { id: 'write' } })
  assert.equal(fs.readFileSync(source, 'utf8'), 'recorded')
  assert.deepEqual((await machine.undo(changes.id, { record: { id: 'undo' } })).leftPaths, [])
  assert.deepEqual([fs.readFileSync(source, 'utf8'), await sh(machine, 'ls -A')], ['short', 'app.conf'])
})

test('a new file on a mount belongs to the owner of its folder, and an old one keeps its own', async (t) => {
  const source = hostFolder('owned')
  const machine = await (await engine.startBot(t, { mounts: [{ source, target: '/work', writable: true }] })).open('a')
  for (const name of ['file', 'new', 'a/b/new']) await machine.write(name, 'text')
  const owners = await sh(machine, 'echo $(stat -c %u:%g file new a a/b a/b/new)')
  assert.equal(owners, `0:0${' 777:888'.repeat(4)}`)
})

test('a named volume is shared and outlives its sandboxes, and an image\'s own volume does not', async (t) => {
  const image = await engine.makeImage('with-volume', { changes: ['VOLUME /scratch'], files: { 'data/of-image': '' } })
  const bot = await engine.startBot(t, { image, mounts: [{ source: 'shared', target: '/data', writable: true }] })
  await sh(await bot.open('a'), 'touch /data/note')
  await bot.environment.close(bot.name)
  assert.deepEqual((await engine.docker.listVolumes()).Volumes.map(({ Name }) => Name), ['shared'])
  assert.equal(await sh(await bot.open('b'), 'ls /data'), 'note')
})

test('a mount whose source is missing is a clear error, and no folder is made', async (t) => {
  const { environment } = await engine.startBot(t)
  const source = path.join(engine.folder, 'missing')
  const failure = { reason: 'docker.bad-mount', message: /does not exist.*missing/ }
  await assert.rejects(environment.test({ ...engine.config, mounts: [{ source, target: '/data' }] }), failure)
  assert.equal(fs.existsSync(source), false)
})

test('a test and a save pull a missing image, with progress, and only the tag that is meant', async (t) => {
  const files = { filler: randomBytes(1 << 20) }
  const { image } = await engine.publishImage('pulled', { files })
  const other = await engine.publishImage('pulled:other')
  const bot = await engine.startBot(t)
  const steps = []
  await bot.environment.test({ ...engine.config, image }, { onStep: (step) => steps.push(step) })
  const { done, total } = steps.findLast(({ step }) => step === 'image')
  assert.ok(total > 1 << 20 && done === total, `${done} of ${total}`)
  assert.ok(steps.some(({ step, detail }) => step === 'engine' && detail === engine.config.host))

  await assert.rejects(engine.docker.getImage(other.image).inspect(), { statusCode: 404 })
  await bot.save({ image: other.image })
  await engine.docker.getImage(other.image).remove()
  assert.equal(await sh(await bot.open('a'), 'echo pulled again'), 'pulled again')
})

test('a missing image, and a failure inside a 200 reply, fail the test and the save', async (t) => {
  const { image, layerFile } = await engine.publishImage('corrupt')
  const layer = fs.readFileSync(layerFile)
  layer[layer.length >> 1] ^= 1
  fs.writeFileSync(layerFile, layer)
  const bot = await engine.startBot(t)
  await assert.rejects(bot.save({ image }), { reason: 'docker.pull-failed', message: /verification failed/ })
  const missing = { code: 'NOT_FOUND', reason: 'docker.no-image', step: 'image' }
  await assert.rejects(bot.environment.test({ ...engine.config, image: `${image}:none` }), missing)
})

test('an image without zone files has the machine\'s time zone, and a change of it keeps the sandbox', async (t) => {
  const bot = await engine.startBot(t, { timeZone: 'America/New_York' })
  const id = await bot.mark('a')
  const dates = 'test ! -e /usr/share/zoneinfo && date -d @1800000000 +%z && date -d @1815000000 +%z'
  assert.equal(await sh(await bot.open('a'), dates), '-0500\n-0400')
  await bot.save({ timeZone: 'Asia/Shanghai' })
  await bot.assertKept('a', id)
  assert.equal(await sh(await bot.open('a'), dates), '+0800\n+0800')
})
