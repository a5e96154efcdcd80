const assert = require('node:assert/strict')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

// With a delay, ChatLuna joins the messages of one nickname into a turn that has the last one's session.
const world = usePolicyHost({ chatluna: { messageQueueDelay: 3 } })

test('a member who takes an admin\'s nickname to join their message is still judged as a member', async () => {
  const { host, admin, member } = world
  await world.configure({ authority: 3 })
  const request = member.in('g', 'Boss').address('write the file')
  await until(async () => (await host.app.database.get('chathub_user', { userId: 'member' })).length, 'the room')
  const result = await admin.in('g', 'Boss').call('machine_write', { path: 'f', content: 'x' })
  await request
  for (const part of ['write the file', '[turn 0]', '[admin-Boss]']) assert.ok(host.requests.at(-1).text.includes(part))
  assert.match(result, /the user mock:member has authority 1/)
})
