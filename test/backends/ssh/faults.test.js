const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { describe, test } = require('node:test')
const { until } = require('../../support/service')
const { proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()
const MEBIBYTE = 1024 * 1024
const LARGE = randomBytes(24 * MEBIBYTE)
const UNKNOWN = { code: 'OUTCOME_UNKNOWN' }

async function connect(t) {
  const sshd = await sshdFor(t)
  const { proxy, config } = await proxyFor(t, sshd)
  const machine = await bot.open(t, config)
  async function assertReconnects() {
    assert.equal((await machine.exec({ command: 'echo again' })).stdout, 'again\n')
    assert.equal(proxy.connections(), 2)
  }
  return { sshd, proxy, machine, assertReconnects, file: (name) => path.join(sshd.workspace, name) }
}

test('saving another machine leaves a connection alone, also just after its host key was pinned', async (t) => {
  const { sshd, proxy, machine } = await connect(t)
  await bot.save(t, sshd.config)
  await machine.stat('.')
  assert.equal(proxy.connections(), 1)
})

// A silent drop takes the heartbeat's time to notice, so all of these wait for it together.
describe('a failing network', { concurrency: true }, () => {
  for (const fault of ['reset', 'drop']) {
    test(`after a ${fault} while idle, the next call reconnects`, async (t) => {
      const { proxy, machine, assertReconnects } = await connect(t)
      proxy[fault]()
      await until(async () => !(await bot.info(machine.name)).connected, 'the link to drop')
      await assertReconnects()
    })

    test(`a command cut by a ${fault} has an unknown outcome, and is not run again`, async (t) => {
      const { proxy, machine, assertReconnects, file } = await connect(t)
      const cut = assert.rejects(machine.exec({ command: 'echo run >>runs; sleep 300' }), UNKNOWN)
      await until(() => fs.existsSync(file('runs')), 'the command to start')
      proxy[fault]()
      await cut
      await assertReconnects()
      assert.equal(fs.readFileSync(file('runs'), 'utf8'), 'run\n')
    })

    test(`an upload cut by a ${fault} leaves the old file`, async (t) => {
      const { proxy, machine, assertReconnects, file } = await connect(t)
      await machine.write('file', 'old')
      void proxy.after('up', MEBIBYTE, proxy[fault])
      await assert.rejects(machine.write('file', LARGE), UNKNOWN)
      await assertReconnects()
      assert.equal(fs.readFileSync(file('file'), 'utf8'), 'old')
    })

    test(`a download cut by a ${fault} fails rather than ending short`, async (t) => {
      const { proxy, machine, assertReconnects, file } = await connect(t)
      fs.writeFileSync(file('file'), LARGE)
      void proxy.after('down', MEBIBYTE, proxy[fault])
      await assert.rejects(machine.read('file'), UNKNOWN)
      await assertReconnects()
    })
  }

  test('a server that never speaks fails the step connect', async (t) => {
    const { proxy, config } = await proxyFor(t, await sshdFor(t))
    void proxy.after('down', 1, proxy.drop)
    await assert.rejects(bot.environment.test(config), {
      code: 'UNREACHABLE', reason: 'ssh.no-handshake', step: 'connect', message: /within 20 s/,
    })
  })

  test('a start-up file that waits for input fails the step runner', async (t) => {
    const sshd = await sshdFor(t)
    fs.writeFileSync(path.join(sshd.home, '.bashrc'), 'cat >/dev/null\n')
    await assert.rejects(bot.environment.test(sshd.config), {
      reason: 'ssh.no-shell', step: 'runner', message: /within 30 s/,
    })
  })

  test('a reset ends the foreground command on the server, and spares a job', async (t) => {
    const { proxy, machine, file } = await connect(t)
    const job = await machine.startJob({ command: 'sleep 300' })
    const cut = assert.rejects(machine.exec({ command: 'echo $$ >new; mv new pid; sleep 300' }), UNKNOWN)
    await until(() => fs.existsSync(file('pid')), 'the command to start')
    proxy.reset()
    await cut
    await until(async () => (await machine.exec({ command: 'kill -0 $(cat pid)' })).exitCode, 'the command to end')
    assert.deepEqual((await machine.jobs()).map(({ id, state }) => [id, state]), [[job.id, 'running']])
  })

  test('a runner that is killed is started again', async (t) => {
    const { machine, assertReconnects } = await connect(t)
    const command = 'set -- ~/.cache/chatluna-environment-*/runner-*.*; pid=${1##*/}; pid=${pid#*.}; kill -9 ${pid%%.*}'
    await assert.rejects(machine.exec({ command: `${command}; sleep 300` }), UNKNOWN)
    await assertReconnects()
  })

  test('an upload of the runner that is cut leaves no bad copy', async (t) => {
    const { proxy, config } = await proxyFor(t, await sshdFor(t))
    void proxy.after('up', 100_000, proxy.reset)
    await assert.rejects(bot.environment.test(config), { reason: 'ssh.connection-lost', step: 'runner' })
    assert.deepEqual((await bot.environment.test(config)).warnings, [])
  })
})
