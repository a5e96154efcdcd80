// Channels of one id in two groups, as Telegram's topics are, and Koishi's filter of the plugin.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

let isAllowed = () => true
const apply = (ctx, config) => ctx.intersect((session) => isAllowed(session)).plugin(require('../..'), config)
const world = usePolicyHost({ plugin: { apply } })
const WRITE = ['machine_write', { path: 'f', content: '' }]

const topicIn = (groupId) => Object.assign(world.admin.in(groupId), { channelId: '42' })

test('a grant and a choice hold in their own group\'s topic only', async () => {
  const { environment } = world.host
  const [here, there] = ['-100', '-200'].map(topicIn)
  await environment.save({ kind: 'local', name: 'other', root: world.out })
  await environment.saveScene({ id: 'global', allowedMachines: ['local', 'other'] })
  await here.say('machine.use other')
  for (const chat of [here, there]) await chat.call(...WRITE)
  assert.deepEqual([world.out, world.workspace].map((folder) => fs.readdirSync(folder)), [['f'], ['f']])

  const exec = ['machine_exec', { command: 'true', machine: 'local' }]
  const { chat, guildId } = await world.answer('hour', here, ...exec)
  assert.deepEqual([chat, guildId], ['mock:42', '-100'])
  assert.match(await here.call(...exec), /exited with code 0/)
  assert.equal((await world.answer('deny', there, ...exec)).guildId, '-200')
  assert.equal((await world.lastEntry()).guildId, '-200')
})

test('a permission of Koishi\'s channel 42 opens no Telegram topic, and one of the group opens its own', async () => {
  const { app: { database }, environment } = world.host
  await world.configure({ authority: 3 })
  await database.createUser('telegram', '7', { authority: 1 })
  for (const id of ['42', '-100']) await database.createChannel('telegram', id, { permissions: ['machine:local'] })
  const usableIn = async (guildId) =>
    environment.usable({ platform: 'telegram', userId: '7', channelId: '42', guildId, direct: false })
  assert.deepEqual([await usableIn('-100'), await usableIn('-200')], [['local'], []])
})

test('a chat that the filter leaves out has no tools and no prompt, and its calls are refused', async (t) => {
  isAllowed = ({ guildId }) => guildId !== 'out'
  t.after(() => (isAllowed = () => true))
  const offeredIn = async (groupId) => {
    await world.admin.in(groupId).run()
    const { tools, system } = world.host.requests.at(-1)
    return [tools.length > 0, /machine/i.test(system)]
  }
  assert.deepEqual([await offeredIn('in'), await offeredIn('out')], [[true, true], [false, false]])
  const configurable = { session: world.admin.in('out').session(), conversationId: 'c' }
  assert.match(await world.invoke(...WRITE, configurable), /^Refused \(who\): the plugin's filter/)
  assert.equal((await world.lastEntry()).rule, 'filter')
  assert.deepEqual(fs.readdirSync(world.workspace), [])

  isAllowed = ({ guildId }) => guildId === 'out'
  assert.deepEqual([await offeredIn('in'), await offeredIn('out')], [[false, false], [true, true]])
})

test('a turn is refused from the moment that someone whom the filter leaves out joins it', async (t) => {
  isAllowed = ({ userId }) => userId !== 'trusted'
  t.after(() => (isAllowed = () => true))
  let merging
  const [earlier, later] = await world.admin.in('merged').run(async () => {
    merging = world.trusted.in('merged').address('and write a file')
    await until(() => world.host.hasQueuedMessage(), 'the second message to queue')
    return ['machine_read', { path: '.' }]
  }, WRITE)
  await merging
  assert.match(earlier, /empty folder/)
  assert.match(later, /^Refused \(who\): the plugin's filter/)
})
