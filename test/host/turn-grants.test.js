const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

const world = usePolicyHost()
const append = (word, more) => ['machine_exec', { command: `echo ${word} >> log`, ...more }]
const ran = () => fs.readFileSync(path.join(world.workspace, 'log'), 'utf8').trim().split('\n')
const grants = () => world.host.environment.grants()

/** Answers the question whose command has this word, and gives it. */
async function answer(word, choice, options) {
  const question = await world.host.question(({ command }) => command.includes(word))
  await world.host.environment.answer(question.code, choice, world.admin.uid, options)
  return question
}

/** A step of the model that does something else first. */
const after = (work, step) => async () => {
  await work()
  return step
}

async function grantRules() {
  const entries = await world.host.environment.audit({ limit: 6 })
  return entries.filter(({ change }) => change?.startsWith('grant')).map(({ rule }) => rule).reverse()
}

test('"for this turn" covers the rest of that turn, shows as a grant, and ends with the turn', async () => {
  const { member } = world
  let during
  const results = member.run(append('asked'), after(async () => (during = await grants()), append('granted')))
  const { offersTurn, requesterIsApprover } = await answer('asked', 'turn')
  await results
  assert.deepEqual([offersTurn, requesterIsApprover], [true, false])
  assert.deepEqual(during.map(({ requester, forTurn }) => [requester, forTurn]), [[member.uid, true]])
  assert.deepEqual([await grants(), await grantRules()], [[], ['for-turn', 'turn-over']])
  const approved = (await world.host.environment.audit({ limit: 6 })).find(({ verdict }) => verdict === 'approved')
  assert.deepEqual([approved.answer, approved.grant], ['turn', during[0].id])
  await world.answer('deny', member, ...append('next'))
  assert.deepEqual(ran(), ['asked', 'granted'])
})

test('it covers no other turn of the same person in the same chat, even while it lasts', async () => {
  const { member } = world
  const elsewhere = () => Promise.all([
    world.invoke(...append('other'), { session: member.session(), conversationId: 'c' }),
    answer('other', 'deny'),
  ])
  await Promise.all([member.run(append('asked'), after(elsewhere, append('granted'))), answer('asked', 'turn')])
  assert.deepEqual(ran(), ['asked', 'granted'])
})

const ENDINGS = {
  'revoking it': async () => world.host.environment.revokeGrant((await grants())[0].id),
  'an edit of the machine': () => world.configure({ env: { CHANGED: '1' } }),
  'a demotion of its approver': () => world.host.user('admin', 3),
}

for (const [what, end] of Object.entries(ENDINGS)) {
  test(`${what} ends it within the turn`, async () => {
    const results = world.member.run(append('asked'), after(end, append('again')))
    await answer('asked', 'turn')
    await answer('again', 'deny')
    await results
    assert.deepEqual(ran(), ['asked'])
  })
}

test('stopping the turn ends it', async () => {
  const results = world.member.run(append('asked'), append('waits', { unconfined: true }))
  await answer('asked', 'turn')
  await world.host.question(({ action }) => action === 'execUnconfined')
  assert.equal((await grants()).length, 1)
  await world.member.say('chatluna.chat.stop')
  await results
  await until(async () => (await grants()).length === 0, 'the grant to end')
})

const UNCONFINED = {
  'asked for': { args: { unconfined: true }, chat: () => world.admin },
  'on a machine that confines none': { settings: { confine: 'off' }, chat: () => world.member },
}

for (const [how, { args, settings, chat }] of Object.entries(UNCONFINED)) {
  test(`for an unconfined command, ${how}, it counts as once, and so it does for typing`, async () => {
    await world.configure(settings)
    const type = (input) => ([started]) => ['machine_job', { action: 'write', id: /job (\w+)/.exec(started)[1], input }]
    const start = ['machine_exec', { command: 'read first', tty: true, ...args }]
    const results = chat().run(start, type('second<Enter>'), append('third', args))
    for (const word of ['first', 'second', 'third']) {
      const { grantable, offersTurn } = await answer(word, 'turn')
      assert.deepEqual([grantable, offersTurn, await grants()], [true, false, []])
    }
    await results
    assert.equal((await world.lastEntry()).answer, 'once')
  })
}

test('a denial\'s reason reaches the model as the approver\'s words, bounded, and the audit log', async () => {
  const { environment } = world.host
  const { code, result } = await world.ask(world.member, ...append('x'))
  await assert.rejects(environment.answer(code, 'deny', 'test', { reason: 5 }), { code: 'INVALID', field: 'reason' })
  const reason = `use "tee"\n${'长'.repeat(600)}`
  await environment.answer(code, 'deny', 'test', { reason })
  const kept = reason.slice(0, 500)
  assert.ok((await result).includes(`in their own words: ${JSON.stringify(kept)}\n`))
  assert.equal((await world.lastEntry()).reason, kept)
})
