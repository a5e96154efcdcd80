// Sending a folder. Python unpacks what arrives.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { buffer } = require('node:stream/consumers')
const { after, before, test } = require('node:test')
const { FolderZip } = require('../../js/tools/attachments/zip')
const { ChatPlatform } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { temporaryFolder } = require('../support/service')

const MIB = 1024 * 1024
const UNPACK = `import io, json, sys, zipfile
book = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read()))
print(json.dumps({it.filename: book.read(it).hex() for it in book.infolist()}))`

const platform = new ChatPlatform()
const [root, outside] = [temporaryFolder(), temporaryFolder()]
let host
let alice
let groups = 0
before(async () => {
  host = await startHost({ config: { maxTransferMb: 1 }, plugins: platform.install })
  const protectedPaths = ['报告/.env', '报告/keys', path.join(outside, 'logs/secret')]
  await host.environment.save({ kind: 'local', name: 'local', root, protectedPaths })
  await host.environment.saveScene({ id: 'asking', match: { platform: 'mock' }, readOutside: 'ask' })
  alice = await host.user('alice', 4)
})
after(() => host.stop())

function makeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true })
    fs.writeFileSync(path.join(folder, name), content)
  }
  return folder
}

/** Gives the tool's result, and the zip's name and entries if one arrived. */
async function send(folder) {
  const group = alice.in(`group-${++groups}`)
  const result = await group.call('machine_send_file', { path: folder })
  assert.deepEqual(fs.readdirSync(path.join(host.baseDir, 'data/chatluna-environment/outbox')), [])
  const [zip] = platform.filesIn(group)
  if (!zip) return { result }
  const entries = JSON.parse(execFileSync('python3', ['-c', UNPACK], { input: zip.bytes, maxBuffer: 32 * MIB }))
  const texts = Object.entries(entries).map(([name, hex]) => [name, Buffer.from(hex, 'hex').toString()])
  return { result, name: zip.title, entries: Object.fromEntries(texts) }
}

test('a folder goes as a zip, and the model is told what it lacks', async () => {
  const log = 'a line that repeats\n'.repeat(150_000)
  const folder = makeFiles(path.join(root, '报告'), {
    '摘要.txt': '你好', 'data/big.log': log, 'data/empty': '', '.env': 'secret', 'keys/id': 'secret', '..\\up': 'x',
  })
  fs.mkdirSync(path.join(folder, 'nothing'))
  fs.symlinkSync('摘要.txt', path.join(folder, 'near'))
  fs.symlinkSync(makeFiles(outside, { private: 'secret' }), path.join(folder, 'far'))
  execFileSync('mkfifo', [path.join(folder, 'pipe')])
  const { result, name, entries } = await send('报告/')
  assert.equal(name, '报告.zip')
  assert.deepEqual(entries, {
    '报告/摘要.txt': '你好', '报告/data/': '', '报告/data/big.log': log, '报告/data/empty': '', '报告/nothing/': '',
  })
  assert.match(result, /^Sent 报告\.zip \([\d.]+ KB\) as a file\.\nThe zip holds 3 files\.\n/)
  assert.deepEqual(result.split('\n').slice(2).sort(), [
    'Left out links: far, near',
    'Left out names that a zip cannot hold: ..\\up',
    'Left out protected paths: .env, keys',
    'Left out special files: pipe',
  ])
})

test('a folder outside the workspace asks once, which opens no protected path in it', async () => {
  const folder = makeFiles(path.join(outside, 'logs'), { 'a': 'a', 'old/b': 'b', 'secret': 'secret' })
  const sending = send(folder)
  const { code, action, paths } = await host.question()
  assert.deepEqual([action, paths], ['readOutside', [folder]])
  await host.environment.answer(code, 'once', 'test')
  const { result, entries } = await sending
  assert.deepEqual(entries, { 'logs/a': 'a', 'logs/old/': '', 'logs/old/b': 'b' })
  assert.match(result, /\nLeft out protected paths: secret$/)
})

test('a protected folder is not sent, even with approval', async (t) => {
  t.after(host.approveAll())
  makeFiles(root, { '报告/keys/id': 'secret' })
  assert.deepEqual(await send('报告/keys'), {
    result: 'Error (INVALID): 报告/keys is a protected folder, so it was not sent. Send single files.',
  })
})

test('an entry that becomes a link after it was listed is not followed', async () => {
  const folder = makeFiles(path.join(root, 'swapped'), { kept: 'kept', file: 'plain', gone: 'gone' })
  const { signal } = new AbortController()
  const zip = new FolderZip(await host.environment.open('local', 'swap'), folder, MIB)
  await zip.scan(signal)
  for (const name of ['file', 'gone']) fs.rmSync(path.join(folder, name))
  fs.symlinkSync(path.join(makeFiles(outside, { private: 'secret' }), 'private'), path.join(folder, 'file'))
  for await (const chunk of zip.pack('swapped', signal)) assert.ok(!chunk.includes('swapped/file'))
  assert.deepEqual(zip.describeLeftOut().trim().split('\n').sort(), [
    'Left out links: file', 'Left out what could not be read: gone',
  ])
})

test('times and paths that a zip cannot hold do not fail it', async () => {
  const deep = Array(5).fill('d'.repeat(250)).join('/')
  const folder = makeFiles(path.join(root, 'odd'), { early: 'early', late: 'late', [deep]: 'deep' })
  fs.utimesSync(path.join(folder, 'early'), 0, new Date('1960-01-01'))
  fs.utimesSync(path.join(folder, 'late'), 0, new Date('2200-01-01'))
  const { result, entries } = await send('odd')
  assert.deepEqual([entries['odd/early'], entries['odd/late']], ['early', 'late'])
  assert.match(result, /holds 2 files\.\nLeft out names that a zip cannot hold: d/)
})

test('thousands of empty folders behind a file do not end the bot', async () => {
  const folder = makeFiles(path.join(root, 'hollow'), { a: 'a'.repeat(1000) })
  const machine = await host.environment.open('local', 'hollow')
  const [file] = await machine.list(folder)
  const folders = Array.from({ length: 9000 }, (_, index) => ({ ...file, name: String(index), type: 'directory' }))
  const listPage = async (listed) => ({ entries: listed === folder ? [file, ...folders] : [] })
  const zip = new FolderZip({ ...machine, listPage }, folder, MIB)
  const { signal } = new AbortController()
  await zip.scan(signal)
  const input = await buffer(zip.pack('hollow', signal))
  assert.equal(Object.keys(JSON.parse(execFileSync('python3', ['-c', UNPACK], { input }))).length, 9001)
})

test('a tiny file that grows after it was listed is packed whole', async () => {
  const folder = makeFiles(path.join(root, 'grown'), { a: 'a' })
  const { signal } = new AbortController()
  const zip = new FolderZip(await host.environment.open('local', 'grown'), folder, MIB)
  await zip.scan(signal)
  makeFiles(folder, { a: 'a'.repeat(5000) })
  const input = await buffer(zip.pack('grown', signal))
  assert.deepEqual(JSON.parse(execFileSync('python3', ['-c', UNPACK], { input })), { 'grown/a': '61'.repeat(5000) })
})

test('a folder that is empty, too large or has too many entries is refused', async () => {
  const noise = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [index, randomBytes(MIB / 4)]))
  const crowd = Object.fromEntries(Array.from({ length: 10_001 }, (_, index) => [index, '']))
  fs.mkdirSync(path.join(root, 'empty'))
  for (const [folder, refusal] of [
    ['empty', /^Error \(INVALID\): The folder has no file to send\.$/],
    [makeFiles(path.join(root, 'noise'), noise), /^Error \(LIMIT\): The zip of .* is over this tool's limit of 1\.0 MB/],
    [makeFiles(path.join(root, 'zeros'), { a: Buffer.alloc(10 * MIB + 1) }), /^Error \(LIMIT\).*more than 10\.0 MB/],
    [makeFiles(path.join(root, 'crowd'), crowd), /^Error \(LIMIT\).*more than 10000 entries/],
  ]) {
    const { result, name } = await send(folder)
    assert.match(result, refusal)
    assert.equal(name, undefined)
  }
})

test('a stop ends a zip that is half made', async () => {
  const folder = makeFiles(path.join(root, 'stopped'), { a: randomBytes(8 * MIB), b: randomBytes(8 * MIB) })
  const controller = new AbortController()
  const zip = new FolderZip(await host.environment.open('local', 'stop'), folder, 16 * MIB)
  await zip.scan(controller.signal)
  await assert.rejects(async () => {
    for await (const chunk of zip.pack('stopped', controller.signal)) if (chunk.length > 1000) controller.abort()
  }, { code: 'CANCELLED' })
})
