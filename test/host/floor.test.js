// A stranger and a small disk. test/backends/local/floor.test.js has the floor itself.
const assert = require('node:assert/strict')
const { after, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { usePolicyHost } = require('../support/policy-host')
const { freeBytes, smallDisk } = require('../support/small-disk')

const MIB = 2 ** 20
const AT_FLOOR = /nearly full.*removing still works/

const platform = new ChatPlatform()
const world = usePolicyHost({ plugins: platform.install })
after(() => platform.close())

test('a stranger\'s edits and attachments are refused at the floor, and removing makes room', async () => {
  const { member } = world
  const disk = smallDisk({ megabytes: 20 })
  await world.configure({ root: disk })
  async function inflate(path) {
    await member.call('machine_write', { path, content: 'a'.repeat(2000) })
    return member.call('machine_edit', { path, old_text: 'a', new_text: 'b'.repeat(3300), replace_all: true })
  }
  for (const path of ['first', 'second', 'third']) assert.doesNotMatch(await inflate(path), AT_FLOOR)
  assert.match(await inflate('fourth'), AT_FLOOR)
  await member.say(await platform.file('posted.bin', Buffer.alloc(MIB)))
  assert.match(await member.call('machine_save_attachment', {}), AT_FLOOR)
  assert.ok(freeBytes(disk) >= MIB)

  await member.call('machine_remove', { path: 'first' })
  assert.match(await member.call('machine_save_attachment', {}), /^Saved as posted\.bin/)
})
