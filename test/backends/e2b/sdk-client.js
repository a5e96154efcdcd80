// Drives the stand-in with the official SDK, which needs Node 22. The argument is a MachineConfig.
const assert = require('node:assert/strict')
const { Sandbox } = require('e2b')

const { apiKey, apiUrl, sandboxUrl } = JSON.parse(process.argv[2])
const options = { apiKey, apiUrl, sandboxUrl, domain: 'e2b.test', httpVersion: '1.1' }
const stateOf = async ({ sandboxId }) => (await Sandbox.getInfo(sandboxId, options)).state

async function checkCommands({ commands }) {
  const { exitCode, stdout } = await commands.run('echo "$A $(whoami) $PWD 你好"', { envs: { A: '1' } })
  assert.deepEqual([exitCode, stdout], [0, '1 user /home/user 你好\n'])
  await assert.rejects(commands.run('echo bad >&2; exit 3'), { exitCode: 3, stderr: 'bad\n' })
  await assert.rejects(commands.run('true', { cwd: '/missing' }), { name: 'InvalidArgumentError' })
  await assert.rejects(commands.run('exec sleep 300', { timeoutMs: 200 }), { name: 'TimeoutError' })
  assert.equal((await commands.run('head -c 200000 /dev/zero')).stdout.length, 200_000)

  const reader = await commands.run('read line; echo "got $line"', { background: true, stdin: true })
  await commands.sendStdin(reader.pid, 'this\n')
  assert.equal((await reader.wait()).stdout, 'got this\n')
  assert.equal(await commands.kill(reader.pid), false)

  const sleeper = await commands.run('exec sleep 300', { background: true })
  assert.equal(await sleeper.kill(), true)
  await assert.rejects(sleeper.wait(), { exitCode: -1 })
}

async function checkPause(sandbox) {
  await sandbox.files.write('folder/a+b.txt', 'kept')
  const cut = assert.rejects((await sandbox.commands.run('sleep 300', { background: true })).wait())
  assert.equal(await sandbox.pause(), true)
  await cut
  assert.deepEqual([await sandbox.pause(), await stateOf(sandbox), await sandbox.isRunning()], [false, 'paused', false])
  await assert.rejects(sandbox.setTimeout(60_000), /not found/i)

  const resumed = await Sandbox.connect(sandbox.sandboxId, options)
  assert.equal(await resumed.files.read('folder/a+b.txt'), 'kept')
  assert.match((await resumed.commands.run('pgrep -a sleep')).stdout, /sleep 300/)
}

async function idsWith(metadata) {
  const pages = Sandbox.list({ ...options, query: { metadata } })
  const ids = []
  while (pages.hasNext) ids.push(...(await pages.nextItems()).map(({ sandboxId }) => sandboxId))
  return ids.sort()
}

async function checkExpiry(pausing, plain) {
  await Promise.all([pausing.setTimeout(1000), plain.setTimeout(1000)])
  while (await pausing.isRunning() || await plain.isRunning()) await new Promise((resolve) => setTimeout(resolve, 50))
  assert.equal(await stateOf(pausing), 'paused')
  await assert.rejects(Sandbox.connect(plain.sandboxId, options), /not found/i)
}

async function main() {
  await assert.rejects(Sandbox.create({ ...options, apiKey: `e2b_${'0'.repeat(40)}` }), { name: 'AuthenticationError' })
  await assert.rejects(Sandbox.create('missing', options), /template/)

  const lifecycle = { onTimeout: 'pause' }
  const first = await Sandbox.create({ ...options, metadata: { app: 'bot', odd: 'a&b=%' }, lifecycle })
  const second = await Sandbox.create({ ...options, metadata: { app: 'bot' } })
  assert.deepEqual(await idsWith({ app: 'bot' }), [first.sandboxId, second.sandboxId].sort())
  assert.deepEqual(await idsWith({ odd: 'a&b=%' }), [first.sandboxId])

  await checkCommands(first)
  await checkPause(first)
  await assert.rejects(second.files.read('folder/a+b.txt'), /not exist/)
  await assert.rejects(second.commands.run('pgrep sleep'), { exitCode: 1 })
  await checkExpiry(first, second)
  assert.equal(await Sandbox.kill(first.sandboxId, options), true)
  assert.equal(await Sandbox.kill(first.sandboxId, options), false)
}

void main()
