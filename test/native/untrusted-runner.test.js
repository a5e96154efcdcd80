const assert = require('node:assert/strict')
const { once } = require('node:events')
const path = require('node:path')
const { after, describe, test } = require('node:test')
const { addon } = require('../../js/native')
const { openCall, openStream } = require('../../js/service/machine/call')
const { temporaryFolder, until } = require('../support/service')
const { bareMachine } = require('./bare-machine')

const FALSE_RUNNER = `exec '${process.argv[0]}' '${path.join(__dirname, 'false-runner.js')}'`

async function machineWith(t, script) {
  const machine = await bareMachine(temporaryFolder(), script)
  t.after(() => machine.detach())
  return machine
}

after(() => until(() => addon().liveOps() === 0, 'every op to end'))

// The one long wait, for the heartbeat, runs beside the rest.
describe('a runner that is not ours', { concurrency: 2 }, () => {
  test('silence ends the link, and the call is not repeated', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    await assert.rejects(machine.exec({ command: 'stall' }), { code: 'OUTCOME_UNKNOWN', message: /silent/ })
    assert.equal(machine.linksOpened(), 1)
  })

  for (const [trick, message] of [
    ['huge length', /length 4294967295/],
    ['unknown type', /type 200/],
    ['unknown call', /for no call/],
    ['a request of its own', /only the addon/],
    ['undue credit', /undue credit/],
    ['undue shared credit', /undue credit/],
    ['data for all streams', /for no call/],
    ['a stream under our id', /id that is not free/],
    ['one stream twice', /id that is not free/],
    ['too many streams', /too many streams/],
    ['stream flood', /flood of streams/],
    ['data flood on its own stream', /more than its credit/],
    ['data after its end', /data after its end/],
    ['two ends', /undue end/],
    ['the end of a call', /undue end/],
    ['ping flood', /flood of pings/],
    ['stderr flood', /printed too much/],
    ['exit', /status 3; it said: goodbye$/],
  ]) {
    test(`${trick} drops that link and no other`, async (t) => {
      const [machine, bystander] = [await machineWith(t, FALSE_RUNNER), await machineWith(t)]
      await bystander.exec({ command: 'true' })
      await assert.rejects(machine.exec({ command: trick }), { code: 'OUTCOME_UNKNOWN', message })
      assert.equal((await machine.exec({ command: 'behave' })).exitCode, 0)
      assert.equal((await bystander.exec({ command: 'echo fine' })).stdout, 'fine\n')
      assert.deepEqual([machine.linksOpened(), bystander.linksOpened()], [2, 1])
    })
  }

  for (const trick of ['not JSON', 'deep JSON', 'wrong shape', 'missing output', 'approval without paths']) {
    test(`${trick} fails the call`, async (t) => {
      const machine = await machineWith(t, FALSE_RUNNER)
      await assert.rejects(machine.exec({ command: trick }), { code: 'BACKEND' })
    })
  }

  test('output that nobody reads is cut off at the window', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    const unread = openCall(machine.client, 'read', {}, {}).end('data flood')
    assert.match((await once(unread, 'error'))[0].message, /more than its credit/)
    assert.ok(unread.readableLength <= 8 * 1024 * 1024, `${unread.readableLength} bytes`)
  })

  test('a stream that nobody reads is cut off at its smaller window', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    const unread = openStream(machine.client, 'job.attach', { id: 'data flood' })
    assert.match((await once(unread, 'error'))[0].message, /more than its credit/)
    assert.ok(unread.readableLength <= 128 * 1024, `${unread.readableLength} bytes`)
  })

  test('streams that a runner opens within its limits are refused, and the link stays', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    for (const command of ['the streams that it may open', 'the streams that it may open']) {
      assert.equal((await machine.exec({ command })).exitCode, 0)
    }
    assert.equal(machine.linksOpened(), 1)
  })

  test('a wait is not sent round again by a runner that claims an edit', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    await assert.rejects(machine.waitJob('a false edit'), (error) => error.code === 'UNREACHABLE' && !error.reason)
  })

  test('a runner that ends no cancelled call loses its link, and the next call gets a new one', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    const stall = () => machine.client.call('exec', {}, { input: ['stall'], timeoutMs: 50 })
    await Promise.allSettled(Array.from({ length: 128 }, stall))
    assert.equal((await machine.exec({ command: 'behave' })).exitCode, 0)
    assert.equal(machine.linksOpened(), 2)
  })

  test('more output than was asked for fails the call', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    await assert.rejects(machine.exec({ command: 'data flood', maxOutputBytes: 10 }), { message: /more output|credit/ })
  })

  test('a call has a deadline of its own', async (t) => {
    const machine = await machineWith(t, FALSE_RUNNER)
    const call = machine.client.call('exec', {}, { input: ['stall'], timeoutMs: 50 })
    await assert.rejects(call, { code: 'TIMEOUT' })
  })

  test('endless noise in place of a greeting is refused', async (t) => {
    const machine = await machineWith(t, 'exec yes')
    await assert.rejects(machine.exec({ command: 'true' }), { code: 'BACKEND', message: /no greeting/ })
  })

  test('a runner that dies at once is an error with its last words, not an unknown outcome', async (t) => {
    const machine = await machineWith(t, 'echo "Exec format error" >&2; exit 126')
    await assert.rejects(machine.exec({ command: 'true' }), { code: 'UNREACHABLE', message: /126.*Exec format error/ })
  })
})
