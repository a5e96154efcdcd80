const assert = require('node:assert/strict')
const os = require('node:os')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const engine = useEngine()
const hostConfigOf = async ({ id }) => (await engine.docker.getContainer(id).inspect()).HostConfig

test('by default there is no network, no mount and no new privilege, and there are limits', async (t) => {
  const machine = await (await engine.startBot(t)).open('a')
  const status = await sh(machine, 'cat /proc/self/status')
  assert.match(status, /^NoNewPrivs:\s1$/m)
  assert.match(status, /^CapBnd:\s0+eb$/m)
  assert.match(status, /^Seccomp:\s2$/m)
  assert.doesNotMatch(await sh(machine, 'ls /sys/class/net'), /eth/)
  const { Memory, MemorySwap, NanoCpus, PidsLimit, Mounts } = await hostConfigOf(machine)
  assert.deepEqual([Memory, MemorySwap, NanoCpus, PidsLimit, Mounts ?? []], [2 ** 30, 2 ** 30, 1e9, 256, []])
})

test('the network can be turned on, and more CPUs than the host has are cut down', async (t) => {
  const machine = await (await engine.startBot(t, { network: true, cpus: 1000, memoryMb: 4 * 1024 * 1024 })).open('a')
  assert.match(await sh(machine, 'ls /sys/class/net'), /eth0/)
  const { NanoCpus, Memory } = await hostConfigOf(machine)
  assert.deepEqual([NanoCpus, Memory], [os.availableParallelism() * 1e9, 2 ** 42])
})

test('on a kernel without CPU quotas only that limit is dropped, and it is reported', async (t) => {
  const { bot, proxy, config } = await engine.startProxiedBot(t)
  proxy.intercept('info', ({ rewrite }) => rewrite({ CpuCfsQuota: false }))
  const reasonsOf = ({ warnings }) => warnings.map(({ reason }) => reason)
  assert.deepEqual(reasonsOf(await bot.environment.test(config)), ['docker.no-cpu-limit'])
  const { Memory, NanoCpus, PidsLimit } = await hostConfigOf(await bot.open('a'))
  assert.deepEqual([Memory, NanoCpus, PidsLimit], [2 ** 30, 0, 256])
  assert.deepEqual(reasonsOf(await bot.info()), ['docker.no-cpu-limit'])
})

test('a memory hog is killed, the cause is given, and the next command works', async (t) => {
  const machine = await (await engine.startBot(t, { memoryMb: 64 })).open('a')
  const result = await machine.exec({ command: 'dd if=/dev/zero of=/dev/null bs=256M count=1' })
  assert.notEqual(result.exitCode, 0)
  assert.equal(result.limitHit, 'memory')
  assert.equal(await sh(machine, 'echo alive'), 'alive')
})

test('orphans are reaped, so 300 of them do not fill the process table', async (t) => {
  const machine = await (await engine.startBot(t)).open('a')
  await sh(machine, 'for i in $(seq 300); do (sleep 0.1 &); done')
  await until(async () => !/sleep|^Z/m.test(await sh(machine, 'ps -o stat,comm')), 'the orphans to be reaped')
})

const FLOODS = {
  'a fork bomb': 'bomb() { bomb | bomb & }; bomb; sleep 1',
  'a fork bomb that never gives up': 'keep() { while :; do (keep &) 2> /dev/null; sleep 1; done; }; keep',
  'a full process table': 'while :; do sleep 300 & done',
}

for (const [flood, command] of Object.entries(FLOODS)) {
  test(`after ${flood} the cause is given and the next command works, also over a new link`, async (t) => {
    const bot = await engine.startBot(t, { pids: 64 })
    const id = await bot.mark('a')
    for (const between of [() => {}, () => bot.reload()]) {
      assert.equal((await (await bot.open('a')).exec({ command, timeoutMs: 1500 })).limitHit, 'processes')
      await between()
      assert.equal(await sh(await bot.open('a'), 'echo alive | cat'), 'alive')
      await bot.assertKept('a', id)
    }
  })
}

const SABOTAGE = {
  'ends PID 1': 'kill 1; sleep 300',
  'removes the runner and kills it': 'rm -rf /.chatluna-environment; kill -9 -1; kill -9 $$',
  'leaves a folder where the runner was': 'cd /.chatluna-environment; rm runner; mkdir -p runner/x; kill 1; sleep 300',
}

for (const [deed, command] of Object.entries(SABOTAGE)) {
  test(`after a command that ${deed}, the sandbox and its files come back`, async (t) => {
    const bot = await engine.startBot(t)
    const id = await bot.mark('a')
    await Promise.allSettled([(await bot.open('a')).exec({ command })])
    await bot.disconnected()
    await bot.assertKept('a', id)
  })
}
