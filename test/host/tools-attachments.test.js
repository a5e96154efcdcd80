const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { pathToFileURL } = require('node:url')
const { h } = require('koishi')
const { RecentAttachments } = require('../../js/tools/attachments/recent')
const { ChatPlatform, PNG } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { temporaryFolder, until } = require('../support/service')

const LIMIT_BYTES = 1024 * 1024
const platform = new ChatPlatform()
let host
let alice
let bob
let groups = 0
before(async () => {
  host = await startHost({ config: { maxTransferMb: 1 }, plugins: platform.install })
  alice = await host.user('alice', 4)
  bob = await host.user('bob')
  await alice.call('machine_read', { path: '.' })
})
after(async () => {
  platform.close()
  await host.stop()
})

const newGroup = () => alice.in(`group-${++groups}`)
const inWorkspace = (name) => path.join(host.workspace, name)
const save = (chat, args = {}) => chat.call('machine_save_attachment', args)

test('a file posted without an @ is named in the prompt and saved with the same bytes', async () => {
  const group = newGroup()
  const bytes = randomBytes(LIMIT_BYTES)
  await group.say(await platform.file('销售 数据(1).xlsx', bytes))
  assert.equal(await save(group), 'Saved as 销售 数据(1).xlsx (1.0 MB).')
  assert.match(host.prompt, /^- "销售 数据\(1\)\.xlsx" from the speaker "alice" at \d{4}-\d\d-\d\d \d\d:\d\d$/m)
  assert.deepEqual(fs.readFileSync(inWorkspace('销售 数据(1).xlsx')), bytes)
})

test('a name with added spaces is the one file that looks like it, and never one of two', async () => {
  const group = newGroup()
  await group.say(await platform.file('3月报表.csv', 'x'))
  assert.match(await save(group, { name: '3 月报表.csv' }), /^Saved as 3月报表\.csv .* It was posted as "3月报表\.csv"\.$/)
  await group.say(await platform.file('3月 报表.csv', 'y'))
  assert.match(await save(group, { name: '3 月报表.csv' }), /Several names look like that one/)
})

test('the files of another chat are neither named nor saved', async () => {
  await newGroup().say(await platform.file('private.txt', 'x'))
  assert.match(await save(newGroup(), { name: 'private.txt' }), /No file was posted in this chat/)
  assert.doesNotMatch(host.prompt, /private\.txt/)
})

test('a file is chosen by name, and the newest of two keeps a shared name', async () => {
  const group = newGroup()
  for (const content of ['old', 'new']) await group.say(await platform.file('same.txt', content))
  await group.say(await platform.file('later.txt', 'later'))
  await save(group, { name: 'same.txt', path: 'chosen/' })
  await save(group, { name: 'same (2).txt', path: 'chosen/old.txt' })
  const contents = ['same.txt', 'old.txt'].map((name) => fs.readFileSync(inWorkspace(`chosen/${name}`), 'utf8'))
  assert.deepEqual(contents, ['new', 'old'])
  assert.match(await save(group, { name: 'other' }), /There are:\n- "later\.txt" .*\n- "same\.txt" .*\n- "same \(2\)\.txt" .*$/)
})

test('saving never overwrites, and a posted name cannot leave the workspace', async () => {
  const group = newGroup()
  fs.writeFileSync(inWorkspace('kept.txt'), 'kept')
  await group.say(await platform.file('../kept.txt', 'posted'))
  assert.equal(await save(group), 'Saved as kept (2).txt (6 bytes).')
  assert.match(await save(group, { path: 'kept.txt' }), /kept\.txt is taken/)
  assert.equal(fs.readFileSync(inWorkspace('kept.txt'), 'utf8'), 'kept')
})

test('saving outside the workspace asks a person first', async () => {
  const group = newGroup()
  const outside = path.join(temporaryFolder(), 'out.txt')
  await group.say(await platform.file('out.txt', 'posted'))
  const saving = save(group, { path: outside })
  const { code } = await host.question()
  assert.ok(!fs.existsSync(outside))
  await host.environment.answer(code, 'once', 'test')
  assert.match(await saving, /^Saved as/)
  assert.equal(fs.readFileSync(outside, 'utf8'), 'posted')
})

test('an image that the adapter gives inline is saved', async () => {
  const group = newGroup()
  await group.say(h.image(PNG, 'image/png').toString())
  assert.equal(await save(group), 'Saved as image.png (70 bytes).')
  assert.deepEqual(fs.readFileSync(inWorkspace('image.png')), PNG)
})

test('a file that only the adapter can fetch is saved', async () => {
  const group = newGroup()
  const [bot] = host.app.bots
  bot.defineInternalRoute('/held', async () => ({ status: 200, body: new TextEncoder().encode('held').buffer }))
  const address = bot.getInternalUrl('/held')
  await group.say(h.file(address, { title: 'held.txt' }).toString())
  assert.equal(await save(group), 'Saved as held.txt (4 bytes).')
})

test('a stop ends a download that the adapter never answers', async () => {
  const [bot] = host.app.bots
  const controller = new AbortController()
  bot.defineInternalRoute('/stuck', () => new Promise(() => controller.abort()))
  const session = newGroup().session(h.file(bot.getInternalUrl('/stuck'), { title: 'stuck.txt' }).toString())
  const tool = host.app.chatluna.platform.getTool('machine_save_attachment').createTool({})
  const configurable = { session, conversationId: 'stuck' }
  assert.match(await tool.func({}, undefined, { configurable, signal: controller.signal }), /^Error \(CANCELLED\)/)
  assert.ok(!fs.existsSync(inWorkspace('stuck.txt')))
})

test('the file of a quoted message is saved', async () => {
  const group = newGroup()
  const quote = { id: 'earlier', content: await platform.file('quoted.txt', 'quoted') }
  const plainSession = group.session.bind(group)
  group.session = (content) => Object.assign(plainSession(content), { quote })
  assert.equal(await save(group), 'Saved as quoted.txt (6 bytes). It is from an unknown sender.')
})

test('a download that is refused, breaks off or is too large leaves nothing and shows no address', async () => {
  const local = path.join(host.baseDir, 'local.txt')
  fs.writeFileSync(local, 'on the disk of the bot')
  let isFloodClosed = false
  const flood = (response) => {
    response.on('close', () => (isFloodClosed = true)).on('drain', () => response.write(Buffer.alloc(LIMIT_BYTES)))
    response.write(Buffer.alloc(LIMIT_BYTES))
  }
  for (const [address, why] of [
    [pathToFileURL(local).href, /gave no web address/],
    [await platform.serve((response) => response.writeHead(302, { location: pathToFileURL(local).href }).end()), /redirected to what is no web address/],
    [await platform.serve((response) => response.writeHead(404).end()), /server answered 404/],
    [await platform.serve((response) => response.write('half', () => response.destroy())), /failed or broke off/],
    [await platform.serve(Buffer.alloc(LIMIT_BYTES + 1)), /over the limit of 1 MB/],
    [await platform.serve(flood), /over the limit of 1 MB/],
  ]) {
    const group = newGroup()
    await group.say(h.file(address, { title: 'failed.bin' }).toString())
    const result = await save(group)
    assert.match(result, why)
    assert.doesNotMatch(result, /secret|127\.0/)
    assert.ok(!fs.existsSync(inWorkspace('failed.bin')))
  }
  await until(() => isFloodClosed, 'the connection to close')
})

test('only the latest files of the latest chats are remembered, and a flood drops only its own', () => {
  const recent = new RecentAttachments()
  const post = (chat, address) => {
    const session = chat.session()
    session.elements = [h.file(address, { title: 'a' })]
    recent.record(session)
  }
  const addresses = (group) => recent.list(alice.in(group).session()).map(({ address }) => address)
  post(bob.in('busy'), 'early')
  for (let index = 0; index <= 20; index++) post(alice.in('busy'), `id-${index}`)
  assert.deepEqual(addresses('busy').slice(17), ['id-3', 'id-2', 'early'])
  for (let index = 0; index < 1000; index++) post(alice.in(`chat-${index}`), 'id')
  assert.deepEqual(['busy', 'chat-0'].map((group) => addresses(group).length), [0, 1])
  for (const group of ['first', 'second']) post(alice.in(group), 'x'.repeat(50 * 1024 * 1024))
  assert.deepEqual(['first', 'second'].map((group) => addresses(group).length), [0, 1])
})

test('an image and a spreadsheet are sent as bytes, with their names', async () => {
  const group = newGroup()
  const sheet = Buffer.concat([Buffer.from('PK\x03\x04'), randomBytes(2044)])
  fs.writeFileSync(inWorkspace('图表.png'), PNG)
  fs.writeFileSync(inWorkspace('结果 (1).xlsx'), sheet)
  assert.deepEqual(
    await group.run(...['图表.png', inWorkspace('结果 (1).xlsx')].map((name) => ['machine_send_file', { path: name }])),
    ['Sent 图表.png (70 bytes) as an image.', 'Sent 结果 (1).xlsx (2.0 KB) as a file.'],
  )
  assert.deepEqual(platform.filesIn(group), [
    { type: 'img', title: '图表.png', bytes: PNG },
    { type: 'file', title: '结果 (1).xlsx', bytes: sheet },
  ])
})

test('a failed send reaches the model, without the addresses in its error', async () => {
  fs.writeFileSync(inWorkspace('refused.txt'), 'x')
  const refuse = () => {
    platform.refusal = 'POST https://api.invalid/bot-secret/send: no permission to upload'
    return ['machine_send_file', { path: 'refused.txt' }]
  }
  const [result] = await newGroup().run(refuse, () => {
    platform.refusal = undefined
    return ['machine_read', { path: 'refused.txt' }]
  })
  assert.match(result, /^Error \(IO\): The chat platform did not take the file: POST … no permission to upload\. A download/)
})

test('a file over the limit and a protected file are not sent', async () => {
  const group = newGroup()
  fs.writeFileSync(inWorkspace('big.bin'), Buffer.alloc(LIMIT_BYTES + 1))
  assert.match(await group.call('machine_send_file', { path: 'big.bin' }), /over this tool's limit of 1\.0 MB/)
  const sending = group.call('machine_send_file', { path: path.join(host.baseDir, 'koishi.db') })
  const { code, action } = await host.question()
  assert.equal(action, 'protected')
  await host.environment.answer(code, 'deny', 'test')
  assert.doesNotMatch(await sending, /^Sent/)
  assert.deepEqual(platform.filesIn(group), [])
})
