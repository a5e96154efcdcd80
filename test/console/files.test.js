// The calls of the Files and Changes tabs, as a browser makes them.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { temporaryFolder, until } = require('../support/service')
const { ADMIN, connect, offerDownload, startConsole, upload } = require('./support')

const MIB = 1024 * 1024
const PAGE = { offset: 0, limit: 100 }

let host
let client
let count = 0

function useConsole(options) {
  before(async () => {
    host = await startConsole(options)
    client = await connect(host.url)
  })
  after(() => {
    client.close()
    return host.stop()
  })
}

/** A local machine of the test's own, with `files` in its workspace. */
async function machineWith(files, settings) {
  const [name, root] = [`m${++count}`, fs.realpathSync(temporaryFolder())]
  for (const [file, content] of Object.entries(files)) fs.writeFileSync(path.join(root, file), content)
  await host.environment.save({ kind: 'local', name, root, ...settings })
  return {
    name,
    root,
    call: (method, input) => client.call(method, { name, ...input }),
    read: (file) => fs.readFileSync(path.join(root, file), 'utf8'),
    names: () => fs.readdirSync(root).sort(),
    async log() {
      const entries = (await host.environment.audit({ machine: name })).reverse().slice(1)
      return entries.map(({ change, detail, rule, outcome }) => (
        [change, detail.replaceAll(root, ''), rule, outcome?.split(':')[0]].filter(Boolean).join(' ')
      ))
    },
  }
}

describe('for a browser on the bot\'s host', () => {
  useConsole({ config: { allowAnonymousConsole: true } })

  test('allowAnonymousConsole opens none of it to another browser', async (t) => {
    const { name } = await machineWith({ a: 'secret' })
    const stranger = await connect(host.url, { 'x-forwarded-for': '192.0.2.1' })
    t.after(stranger.close)
    await stranger.call('overview')
    const types = fs.readFileSync(require.resolve('../../js/console/files/api.d.ts'), 'utf8')
    const methods = Array.from(types.matchAll(/^ {2}(\w+): \[/gm), ([, method]) => method)
    assert.ok(methods.length > 10)
    const refusal = { reason: 'console.stream-not-local' }
    for (const method of methods) await assert.rejects(stranger.call(method, { name, path: 'a' }), refusal, method)
    for (const to of ['picture', 'upload']) await assert.rejects(stranger.openStream(to, { name, path: 'a' }), refusal)
  })

  test('every way to a protected path needs its confirmation, and is logged with it', async () => {
    const { name, root, call, names, read, log } = await machineWith({ key: 'old', b: '' }, { protectedPaths: ['key'] })
    const approved = [`${root}/key`]
    const refusal = { code: 'NEEDS_APPROVAL', zone: 'protected', paths: approved }
    for (const wrong of [undefined, [`${root}/b`]]) {
      const input = { name, path: 'key', approved: wrong, overwrite: true }
      for (const method of ['openFile', 'downloadFile', 'removeFile']) {
        await assert.rejects(call(method, input), refusal)
      }
      await assert.rejects(call('saveFile', { ...input, text: '', version: 'any' }), refusal)
      await assert.rejects(call('moveFile', { ...input, to: 'c' }), refusal)
      await assert.rejects(call('moveFile', { ...input, path: 'b', to: 'key' }), refusal)
      await assert.rejects(client.openStream('picture', input), refusal)
      assert.deepEqual((await (await upload(client, input, 'x')).closed()).paths, approved)
    }
    assert.deepEqual([names(), read('key'), await log()], [['b', 'key'], 'old', []])

    const { version } = await call('openFile', { path: 'key', approved })
    await call('saveFile', { path: 'key', text: 'new', version, approved })
    const [{ id }] = (await call('changeSets', PAGE)).sets
    const change = { id, path: 'key', change: 'changed' }
    await assert.rejects(call('compareChange', change), refusal)
    await assert.rejects(call('undoSet', { id }), refusal)
    const comparison = await call('compareChange', { ...change, approved })
    assert.deepEqual(comparison, { kind: 'text', before: 'old', after: 'new' })
    await call('undoSet', { id, approved })
    assert.equal(read('key'), 'old')
    const logged = ['file-viewed ', 'file-edited ', `diff-viewed ${id}\n`, `set-undone ${id}\n`]
    assert.deepEqual(await log(), logged.map((start) => `${start}/key confirmed-path`))
  })

  test('the old contents of a protected file stay protected after it has been moved', async () => {
    const { name, root, call } = await machineWith({ key: 'secret' }, { protectedPaths: ['key'] })
    const machine = await host.environment.open(name, 'c')
    const record = { id: 'moved' }
    await machine.move('key', 'plain', { approved: [`${root}/key`], record })
    await machine.write('plain', 'harmless', { record })
    const comparing = call('compareChange', { conversationId: 'c', id: 'moved', path: 'plain', change: 'moved' })
    await assert.rejects(comparing, { code: 'NEEDS_APPROVAL', paths: [`${root}/key`] })
  })

  test('an upload that is cut, short or long leaves the old file and nothing else', async () => {
    const { name, call, names, read, log } = await machineWith({ a: 'old' })
    const input = { name, path: 'a', overwrite: true }
    assert.equal((await (await upload(client, { name, path: 'a' }, 'new')).end()).reason, 'file.exists')
    for (const size of [2, 4]) {
      assert.equal((await (await upload(client, { ...input, size }, 'new')).end()).reason, 'console.size-changed')
    }
    await (await upload(client, { ...input, size: MIB }, 'new')).post({ close: true })
    await until(async () => (await log()).length === 3 && names().length === 1, 'the cut upload to end')
    assert.deepEqual([read('a'), (await call('changeSets', PAGE)).sets], ['old', []])
    assert.equal(await (await upload(client, input, 'new')).end(), undefined)
    assert.equal(read('a'), 'new')
    assert.deepEqual(await log(), [' IO', ' IO', ' CANCELLED', ''].map((outcome) => `file-uploaded /a${outcome}`))
  })

  test('a download is an inert attachment, and its link works once', async () => {
    const content = randomBytes(3 * MIB)
    const { name, log } = await machineWith({ '报表.html': content, 'empty': '' })
    const { link, outcome } = await offerDownload(client, { name, path: '报表.html' })
    const response = await fetch(host.url + link)
    assert.equal(response.headers.get('content-type'), 'application/octet-stream')
    assert.match(response.headers.get('content-disposition'), /^attachment;.*%E6%8A%A5%E8%A1%A8\.html/)
    assert.match(response.headers.get('content-security-policy'), /^sandbox/)
    assert.ok(content.equals(Buffer.from(await response.arrayBuffer())))
    assert.equal(await outcome, undefined)
    assert.equal((await fetch(host.url + link)).status, 404)
    const empty = await offerDownload(client, { name, path: 'empty' })
    assert.equal(await (await fetch(host.url + empty.link)).text(), '')
    assert.deepEqual(await log(), ['file-downloaded /报表.html', 'file-downloaded /empty'])
  })

  test('a download that is cancelled, or whose file shrinks, never looks complete', async () => {
    const { name, root } = await machineWith({ large: '' })
    const endings = {
      CANCELLED: (id) => client.send('chatluna-environment/cancel', id),
      IO: () => fs.truncateSync(`${root}/large`, 0),
    }
    for (const [code, end] of Object.entries(endings)) {
      fs.truncateSync(`${root}/large`, 1024 * MIB)
      const { id, link, outcome } = await offerDownload(client, { name, path: 'large' })
      const response = await fetch(host.url + link)
      await end(id)
      await assert.rejects(response.arrayBuffer())
      assert.equal((await outcome).code, code)
    }
  })

  test('what cannot be undone needs a confirmation of its own', async () => {
    const { root, call, names, log } = await machineWith({ large: Buffer.alloc(3 * MIB), small: '' }, { undoMaxMb: 1 })
    fs.linkSync(`${root}/large`, `${root}/twin`)
    const input = { path: 'small', to: 'large', overwrite: true }
    await assert.rejects(call('moveFile', input), { reason: 'undo.not-covered' })
    await call('moveFile', { ...input, acceptsLoss: true })
    assert.deepEqual([names(), await log()], [['large', 'twin'], ['file-moved /small\n/large confirmed-loss']])
  })

  test('looking at a machine with a folder for each conversation makes none, and is no conversation', async () => {
    const { name, root, call, names } = await machineWith({ notes: '' }, { workspacePerConversation: true })
    for (const other of ['Photos', 'a_zz']) fs.mkdirSync(`${root}/${other}`)
    assert.deepEqual(await call('conversationsOn'), [])
    await assert.rejects(call('listFolder', { path: '.', ...PAGE }), { field: 'conversationId' })
    const machine = await host.environment.open(name, 'Room 1')
    await machine.write('a', 'a', { record: { id: 'set', by: { uid: 'forged' } } })
    await host.environment.close(name)
    assert.deepEqual(await call('conversationsOn'), ['Room 1'])
    const { entries } = await call('listFolder', { conversationId: 'Room 1', path: '.', ...PAGE })
    const { sets } = await call('changeSets', PAGE)
    assert.deepEqual([entries[0].name, sets[0].conversationId, sets[0].owner], ['a', 'Room 1', undefined])
    assert.deepEqual(names(), ['Photos', '_52oom_201', 'a_zz', 'notes'])
    assert.equal((await host.environment.list()).find((machine) => machine.name === name).conversations, 0)
  })

  test('an operator\'s edit is never what "put it back" means', async () => {
    const { name, call, read } = await machineWith({}, { workspacePerConversation: true })
    await host.environment.saveScene({ id: 'global', defaultMachine: name, allowedMachines: [name] })
    const alice = await host.user('alice', 4)
    await alice.call('machine_write', { path: 'by-model', content: '' })
    const [conversationId] = await call('conversationsOn')
    await call('saveFile', { conversationId, path: 'by-operator', text: 'kept' })
    assert.deepEqual((await call('changeSets', PAGE)).sets.map(({ owner }) => owner), ['console', 'mock:alice'])
    assert.match(await alice.call('machine_undo', {}), /by-model/)
    const { root } = await call('listFolder', { conversationId, path: '.', ...PAGE })
    assert.deepEqual([fs.readdirSync(root), read(`${path.basename(root)}/by-operator`)], [['by-operator'], 'kept'])
  })

  test('an operator\'s edits and their undos are hidden from chats, but an undo of a turn is not', async () => {
    const { name, call, names } = await machineWith({}, { workspacePerConversation: true })
    await host.environment.saveScene({ id: 'global', defaultMachine: name, allowedMachines: [name] })
    const bob = await host.user('bob', 4)
    await bob.call('machine_write', { path: 'by-model', content: '' })
    const [conversationId] = await call('conversationsOn')
    const newest = async () => (await call('changeSets', PAGE)).sets[0].id
    const undo = (id, approved) => call('undoSet', { conversationId, id, approved }).then(newest)
    await undo(await undo(await newest()))
    const approved = [`${temporaryFolder()}/payroll`]
    await call('saveFile', { conversationId, path: approved[0], text: '', approved })
    const edit = await newest()
    const hidden = [edit, await undo(edit, approved)]

    const listing = await bob.call('machine_undo', { action: 'list' })
    assert.equal(listing.match(/by-model/g).length, 3)
    assert.doesNotMatch(listing, /payroll/)
    for (const id of hidden) {
      for (const action of ['list', 'undo', 'release']) {
        assert.match(await bob.call('machine_undo', { action, id }), /has no change set/)
      }
    }
    assert.match(await bob.call('machine_undo', {}), /1 file or folder put back/)
    assert.equal(names().length, 1)
  })

  test('the log has a folder that is listed again a day later, and the real place of ~', async (t) => {
    const { call, log, name } = await machineWith({})
    const list = () => call('listFolder', { path: '.', ...PAGE })
    const now = t.mock.method(Date, 'now', ((start) => () => start)(Date.now()))
    await list().then(list)
    now.mock.mockImplementation(((later) => () => later)(Date.now() + 86_400_000))
    await list()
    now.mock.restore()
    assert.deepEqual(await log(), ['folder-listed', 'folder-listed'])

    const { home } = await host.environment.open(name, 'c')
    const missing = `missing-${randomBytes(8).toString('hex')}`
    await assert.rejects(call('removeFile', { path: `~/${missing}`, approved: [`${home}/${missing}`] }))
    assert.equal((await log()).at(-1), `file-removed ${home}/${missing} confirmed-path NOT_FOUND`)
  })

  test('looking makes no sandbox and wakes none', async (t) => {
    const engine = await startDockerd()
    t.after(async () => {
      await host.environment.close('docker')
      await engine.stop()
    })
    await host.environment.save({ ...engine.config, idleMs: 300 })
    await (await host.environment.open('docker', 'c1')).write('a', 'a')
    const states = async () => (await host.environment.sandboxes('docker')).map(({ state }) => state)
    await until(async () => (await states())[0] === 'paused', 'the suspend')
    for (const [conversationId, reason] of [['c1', 'console.asleep'], ['c2', 'console.no-sandbox']]) {
      const input = { name: 'docker', conversationId, path: 'a', id: 'set', text: '', size: 1, ...PAGE }
      for (const method of ['listFolder', 'openFile', 'downloadFile', 'saveFile', 'changeSets', 'undoSet']) {
        await assert.rejects(client.call(method, input), { reason }, method)
      }
      await assert.rejects(client.openStream('upload', input), { reason })
    }
    const waking = client.call('wakeSandbox', { name: 'docker', conversationId: 'c2' })
    await assert.rejects(waking, { reason: 'console.no-sandbox' })
    assert.deepEqual(await states(), ['paused'])
  })
})

describe('with plugin-auth', () => {
  useConsole({ auth: true })

  test('a download ends, and a link is void, once its user has lost the authority', async () => {
    await client.send('login/password', ADMIN.username, ADMIN.password)
    const { name, root } = await machineWith({ large: '' })
    fs.truncateSync(`${root}/large`, 1024 * MIB)
    const offer = () => offerDownload(client, { name, path: 'large' })
    const [begun, unused] = [await offer(), await offer()]
    const response = await fetch(host.url + begun.link)
    await host.app.database.set('user', { name: ADMIN.username }, { authority: 1 })
    for (const { outcome } of [begun, unused]) assert.equal((await outcome).reason, 'console.authority')
    await assert.rejects(response.arrayBuffer())
    assert.equal((await fetch(host.url + unused.link)).status, 404)
    assert.equal((await host.environment.audit({ machine: name }))[0].requester, 'console:admin')
  })
})
