// Who gets the `maxRunning` slots.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { until } = require('../support/service')

const APPROVER = { user: 'mock:admin', priority: true }

/** Holds a slot with a job, and gives the machine and a way to let the slot go. */
async function occupy(bot, conversation, options) {
  const machine = await bot.open(conversation, options)
  await machine.write('mark', conversation)
  const { id } = await machine.startJob({ command: 'sleep 300' })
  return { machine, release: () => machine.killJob(id) }
}

const running = async (bot) => (await bot.records()).filter(({ state }) => state === 'running')
  .map(({ conversationId }) => conversationId).sort()

module.exports = (fixture) => {
  test('a burst of first calls waits its turn, and never more than maxRunning run', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 2 })
    let most = 0
    const outputs = await Promise.all(['a', 'b', 'c', 'd', 'e'].map(async (conversation) => {
      const machine = await bot.open(conversation, { user: conversation, waitMs: 120_000 })
      const { stdout } = await machine.exec({ command: `printf ${conversation}` })
      most = Math.max(most, (await bot.sandboxes()).filter(({ state }) => state === 'running').length)
      assert.equal(machine.takePreemptionNotice(), false)
      return stdout
    }))
    assert.equal(outputs.join(''), 'abcde')
    assert.equal(most, 2)
  })

  test('slots go first to those who have fewest, then in order, and never to one who gave up', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 4 })
    const holders = await Promise.all(['x', 'y', 'z'].map((conversation) => occupy(bot, conversation)))
    await occupy(bot, 'greedy-1', { user: 'greedy' })
    const controller = new AbortController()
    const cancelled = bot.open('cancelled', { user: 'hasty', signal: controller.signal })
    const served = []
    const waiting = [['greedy-2', 'greedy'], ['early', 'early'], ['late', 'late']].map(async ([conversation, user]) => {
      await occupy(bot, conversation, { user, waitMs: 120_000 })
      served.push(conversation)
    })
    await assert.rejects(bot.open('impatient', { waitMs: 200 }), { code: 'LIMIT', reason: 'sandbox.all-busy' })
    controller.abort()
    await assert.rejects(cancelled, { code: 'CANCELLED' })

    for (const [index, { release }] of holders.entries()) {
      await release()
      await until(() => served.length > index, 'the next to be served')
    }
    await Promise.all(waiting)
    assert.deepEqual(served, ['early', 'late', 'greedy-2'])
    assert.equal((await bot.sandboxes()).length, 7)
  })

  test('a user with endless jobs gets half of the slots, and can exchange an idle one', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 4 })
    const user = { quotaOwner: 'mock:1' }
    const [first] = await Promise.all(['a', 'b'].map((conversation) => occupy(bot, conversation, user)))
    await assert.rejects(bot.open('c', { ...user, waitMs: 500 }), { code: 'LIMIT', reason: 'sandbox.share-used' })
    await bot.mark('other', { quotaOwner: 'mock:2', waitMs: 0 })

    await first.release()
    await bot.mark('c', user)
    assert.deepEqual(await running(bot), ['b', 'c', 'other'])
  })

  test('a slot with a job stays its holder\'s whoever speaks next, and passes on once the job has ended', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 3 })
    const [greedy, speaker] = ['greedy', 'speaker'].map((user) => ({ user, waitMs: 300 }))
    const { release } = await occupy(bot, 'group', greedy)
    await bot.mark('group', speaker)
    await assert.rejects(bot.open('greedy-2', greedy), { reason: 'sandbox.share-used' })
    await bot.mark('private', speaker)

    await release()
    await occupy(bot, 'group', speaker)
    await bot.mark('greedy-2', greedy)
  })

  test('a user who took over every slot loses one to a user who has none, but not to a plugin', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 2 })
    const id = await bot.mark('a')
    await bot.mark('b')
    const { machine } = await occupy(bot, 'a', { user: 'greedy' })
    await occupy(bot, 'b', { user: 'greedy' })
    await assert.rejects(bot.open('plugin', { waitMs: 2500 }), { reason: 'sandbox.all-busy' })
    await occupy(bot, 'c', { user: 'modest' })
    assert.deepEqual(await running(bot), ['b', 'c'])
    assert.deepEqual([machine.takePreemptionNotice(), machine.takePreemptionNotice()], [true, false])

    await assert.rejects(bot.open('d', { user: 'third', waitMs: 2500 }), { reason: 'sandbox.all-busy' })
    await bot.environment.close(bot.name, 'c')
    await bot.assertKept('a', id)
  })

  test('an approver gets a slot though all are busy, and whoever loses it is told why', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 2 })
    const plugin = await occupy(bot, 'plugin')
    const member = await bot.open('member', { user: 'mock:1' })
    const cut = assert.rejects(member.exec({ command: 'sleep 300' }), { code: 'LIMIT', reason: 'sandbox.preempted' })
    await occupy(bot, 'first', APPROVER)
    await cut
    assert.deepEqual([member.takePreemptionNotice(), plugin.machine.takePreemptionNotice()], [true, false])
    assert.deepEqual((await bot.info()).warnings.map(({ reason }) => reason).filter((it) => /preempted/.test(it)),
      ['sandbox.preempted'])
    const [entry, ...more] = await bot.environment.audit({ action: 'sandbox-preempted' })
    const named = [entry.requester, entry.subject.id, entry.conversationId]
    assert.deepEqual([named, more], [[APPROVER.user, 'mock:1', 'member'], []])

    await occupy(bot, 'second', APPROVER)
    assert.deepEqual(await running(bot), ['first', 'second'])
    await bot.mark('third', { user: 'mock:other-admin', priority: true })
    assert.deepEqual(await running(bot), ['second', 'third'])
  })

  test('an approver takes an idle sandbox\'s slot rather than end a job', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 2 })
    await occupy(bot, 'busy', { user: 'mock:1' })
    const idle = await bot.open('idle', { user: 'mock:2' })
    await bot.mark('admin', APPROVER)
    assert.deepEqual(await running(bot), ['admin', 'busy'])
    assert.equal(idle.takePreemptionNotice(), false)
  })

  test('a waiting call gets the settings of a later edit, and a close ends its wait', async (t) => {
    const bot = await fixture.startBot(t, { maxRunning: 1, network: true })
    await occupy(bot, 'busy')
    const [edited, closed] = ['edited', 'closed'].map((conversation) => occupy(bot, conversation))
    const refused = assert.rejects(closed, { reason: 'machine.closed' })
    await sleep(50)
    await bot.save({ maxRunning: 2, network: false })
    await edited
    await bot.environment.close(bot.name, 'closed')
    await refused
    const outdated = (await bot.records()).map(({ conversationId, outdated }) => [conversationId, outdated])
    assert.deepEqual(outdated, [['busy', true], ['edited', false]])
  })

  test('options that cannot be meant are refused', async (t) => {
    const bot = await fixture.startBot(t)
    await assert.rejects(bot.open('a', { waitMs: -1 }), { code: 'INVALID', field: 'waitMs' })
    await assert.rejects(bot.open('a', { priority: true }), { code: 'INVALID', field: 'user' })
    assert.deepEqual(await bot.sandboxes(), [])
  })
}
