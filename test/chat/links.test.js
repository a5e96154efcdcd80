// Download links, from a bot that has a public address and serves the console there too.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { MEMBER, useKoishi } = require('../support/chat/koishi')
const { MIB } = require('../support/chat/stand-in')

const bot = useKoishi({ hasPublicAddress: true })
const { discord, lagrange, napCat } = bot

/** Sends a file that the platform cannot take. */
async function share(platform, name, bytes) {
  const member = bot.person(platform, MEMBER)
  const result = await member.call('machine_send_file', { path: bot.write(name, bytes) })
  const [{ text }] = member.received
  return { result, text, link: text.split('\n').at(-1) }
}

const download = async (link) => Buffer.from(await (await fetch(link)).arrayBuffer())
const folderOf = (link) => bot.snapshots.find((folder) => folder.includes(link.split('/').at(-1)))

test('a link serves the file as it was, as an attachment that no browser runs', async () => {
  const page = '<script>alert(1)</script>'
  const { result, text, link } = await share(lagrange, '报告 1.html', page)
  assert.match(text, /^Download 报告 1\.html \(25 bytes\) within 60 minutes\./)
  assert.match(link, new RegExp(`^${bot.url}/chatluna-environment/files/[\\da-f]{48}$`))
  assert.match(result, /^Posted a download link for 报告 1\.html \(25 bytes\) in the chat, valid for 60 minutes\./)
  assert.doesNotMatch(result, /http/)

  bot.write('报告 1.html', 'changed since')
  const response = await fetch(link)
  assert.equal(await response.text(), page)
  const header = (name) => response.headers.get(name)
  assert.match(header('content-disposition'), /^attachment; .*filename\*=UTF-8''%E6%8A%A5%E5%91%8A%201\.html$/)
  assert.deepEqual(
    ['content-type', 'x-content-type-options', 'content-security-policy', 'cache-control'].map(header),
    ['application/octet-stream', 'nosniff', 'sandbox; default-src \'none\'', 'no-store'],
  )
})

test('a file that is too large for NapCat or Discord goes as a link, and nothing is refused or dropped', async () => {
  for (const [platform, size] of [[napCat, 38 * MIB], [discord, 10 * MIB + 1]]) {
    const bytes = randomBytes(size)
    assert.ok(bytes.equals(await download((await share(platform, 'large_file.bin', bytes)).link)))
    assert.deepEqual([platform.connections, platform.refusals], [1, []])
  }
})

test('only the exact token opens a link, and deleting its folder takes it back', async () => {
  const { link } = await share(lagrange, 'a.txt', 'text')
  const start = link.slice(0, -48)
  for (const wrong of [link.slice(0, -1), start + '0'.repeat(48), `${start}..%2Fsecret.key`]) {
    const response = await fetch(wrong)
    assert.equal(response.status, 404)
    assert.match(await response.text(), /does not exist, or has expired/)
  }
  fs.rmSync(folderOf(link), { recursive: true })
  assert.equal((await fetch(link)).status, 404)
})

test('after a kill, a link still works, and expired and half-sent snapshots are gone', async () => {
  const [live, expired, unsent] = [await share(lagrange, 'a', 'live'), await share(lagrange, 'b', 'expired'),
    await share(lagrange, 'c', 'unsent')].map(({ link }) => link)
  await bot.kill()
  for (const [link, expiry] of [[expired, Date.now() - 1], [unsent, 0]]) {
    const { dir, name } = path.parse(folderOf(link))
    fs.renameSync(folderOf(link), path.join(dir, `${name}.${expiry}`))
  }
  await bot.start()
  assert.equal(String(await download(live)), 'live')
  for (const link of [expired, unsent]) assert.deepEqual([(await fetch(link)).status, folderOf(link)], [404, undefined])
})
