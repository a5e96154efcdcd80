// Files that the model sends, through the real adapters, from a bot that has no public address.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { test } = require('node:test')
const { PNG } = require('../support/chat-platform')
const { MEMBER, useKoishi } = require('../support/chat/koishi')
const { MUTED_NAME } = require('../support/chat/operator')
const { MIB } = require('../support/chat/stand-in')

const bot = useKoishi({ config: { maxTransferMb: 60 } })
const { discord, lagrange, napCat, telegram } = bot
const NO_LINK = /A download link would need a public address.*selfUrl/

const send = (person, name, bytes) => person.call('machine_send_file', { path: bot.write(name, bytes) })
const filesOf = ({ received }) => received.flatMap(({ file }) => file ?? [])
const sizesOf = (person) => filesOf(person).map(({ bytes }) => bytes.length)

/** Sets properties of a stand-in for one test. */
function set(t, platform, properties) {
  const before = Object.fromEntries(Object.keys(properties).map((key) => [key, platform[key]]))
  Object.assign(platform, properties)
  t.after(() => Object.assign(platform, before))
}

for (const platform of bot.platforms) {
  test(`${platform.name}: a file arrives in a direct chat under its name, and a refusal is reported`, async (t) => {
    set(t, lagrange, { sharesDisk: true })
    const member = bot.person(platform, MEMBER, { peer: MEMBER.id })
    const file = { name: '结果 (第_1版).gif', bytes: randomBytes(2048) }
    assert.equal(await send(member, file.name, file.bytes), `Sent ${file.name} (2.0 KB) as a file.`)
    assert.deepEqual(filesOf(member), [file])

    set(t, platform, { refusesFiles: true })
    const result = await send(member, file.name, file.bytes)
    assert.match(result, /^Error \(IO\): The chat platform did not take the file: .*(no permission to upload|code 403)/)
    assert.doesNotMatch(result, /secret|127\.0|base64|outbox/)
    assert.deepEqual(bot.snapshots, [])
    platform.refusals.length = 0
  })
}

test('NapCat takes 37 MiB over its connection, and one byte more only from a shared disk', async (t) => {
  const member = bot.person(napCat, MEMBER)
  assert.match(await send(member, 'fits.bin', Buffer.alloc(37 * MIB)), /^Sent/)
  const result = await send(member, 'over.bin', Buffer.alloc(37 * MIB + 1))
  assert.match(result, /^Error \(IO\).*only from its own disk/)
  assert.match(result, NO_LINK)
  set(t, napCat, { sharesDisk: true })
  assert.match(await send(member, 'over.bin', Buffer.alloc(40 * MIB)), /^Sent/)
  assert.deepEqual(sizesOf(member), [37 * MIB, 40 * MIB])
  assert.deepEqual([napCat.connections, napCat.refusals], [1, []])
})

test('Lagrange on another disk gets a picture, and the model is told why it gets no file', async () => {
  const member = bot.person(lagrange, MEMBER)
  assert.match(await send(member, 'chart.png', PNG), /as an image\.$/)
  const result = await send(member, 'a.txt', 'text')
  assert.match(result, /^Error \(IO\).*Lagrange.*only from its own disk/)
  assert.match(result, NO_LINK)
  assert.deepEqual([member.received.map(({ image }) => image.bytes), lagrange.refusals], [[PNG], []])
})

test('Discord\'s limit follows the server\'s boosts, and is known before sending', async (t) => {
  const member = bot.person(discord, MEMBER)
  assert.match(await send(member, 'fits.bin', Buffer.alloc(10 * MIB)), /^Sent/)
  const result = await send(member, 'over.bin', Buffer.alloc(11 * MIB))
  assert.match(result, /^Error \(LIMIT\): The file is 11\.0 MB, and this chat takes at most 10\.0 MB\./)
  assert.match(result, NO_LINK)
  set(t, discord, { boostLevel: 2 })
  assert.match(await member.call('machine_send_file', { path: 'over.bin' }), /^Sent/)
  assert.deepEqual([sizesOf(member), discord.refusals], [[10 * MIB, 11 * MIB], []])
})

test('Telegram\'s limit is known before sending', async () => {
  const result = await send(bot.person(telegram, MEMBER), 'over.bin', Buffer.alloc(50 * MIB + 1))
  assert.match(result, /^Error \(LIMIT\): The file is 50\.0 MB, and this chat takes at most/)
  assert.deepEqual(telegram.refusals, [])
})

test('Telegram: a picture reaches its topic as a photo, or as a file if it is too large or too narrow', async () => {
  const member = bot.person(telegram, MEMBER, { group: '8001', topic: '42' })
  const narrow = Buffer.from(PNG)
  narrow.writeUInt32BE(21, 20)
  const large = Buffer.concat([PNG, Buffer.alloc(10 * MIB)])
  assert.match(await send(member, '图表.png', PNG), /as an image\.$/)
  assert.match(await send(member, 'narrow.png', narrow), /as a file\.$/)
  assert.match(await send(member, 'large.png', large), /as a file\.$/)
  assert.deepEqual(member.received.map(({ text, file }) => file?.name ?? text), ['图表.png', 'narrow.png', 'large.png'])
  assert.deepEqual(telegram.refusals, ['Bad Request: PHOTO_INVALID_DIMENSIONS'])
})

test('another plugin can forbid a file through before-send', async (t) => {
  set(t, lagrange, { sharesDisk: true })
  for (const platform of bot.platforms) {
    const member = bot.person(platform, MEMBER)
    const result = await send(member, MUTED_NAME, 'text')
    assert.equal(result, 'The file was not sent: another of the bot\'s plugins forbade it.')
    assert.deepEqual([member.received, bot.snapshots], [[], []])
  }
})
