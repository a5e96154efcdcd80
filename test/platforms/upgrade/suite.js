// A bot on the release in TEST_RELEASE stores one of everything, and is killed. The same bot then starts on this build.
const assert = require('node:assert/strict')
const { after, before, describe, test } = require('node:test')
const { startBotProcess } = require('../../support/bot-process')
const { MACHINE_KINDS, jobIdIn } = require('../../support/machine-kinds')
const { temporaryFolder, until } = require('../../support/service')

const KINDS = ['local', 'ssh', 'docker', 'e2b']
const WAITS = 'echo before; until [ -e go ]; do sleep 0.1; done; echo after; exit 3'
const SCENE = { id: '访客', match: { maxAuthority: 1, direct: true }, allowedMachines: [], write: 'deny' }

const servers = {}
/** What the release said of its data, and the ids of its jobs by kind. */
const stored = { jobs: {} }
let bot

const service = (...request) => bot.ask('service', ...request)
/** Each kind has a group of its own name. */
const call = (kind, tool, args) => bot.ask('call', tool, args, kind)
const exec = (kind, command, more) => call(kind, 'machine_exec', { command, ...more })
const pick = (rows, ...fields) => rows.map((row) => fields.map((field) => row[field]))
const sandboxes = async (name) => pick(await service('sandboxes', name), 'conversationId', 'id', 'outdated').sort()

async function describeData() {
  return {
    machines: pick(await service('list'), 'name', 'kind', 'isDefault', 'config', 'storedSecrets', 'lostSecrets'),
    scenes: await service('scenes'),
    audit: await service('audit', { limit: 100 }),
    docker: await sandboxes('docker'),
    e2b: await sandboxes('e2b'),
    sleeping: await sandboxes('sleeping'),
  }
}

async function use(kind) {
  await bot.ask('offer', { ...servers[kind].config, note: `笔记 ${kind}`, env: { GREETING: '你好' } }, kind)
  assert.match(await call(kind, 'machine_write', { path: '报告.txt', content: kind }), /报告\.txt/)
  assert.match(await exec(kind, 'echo kept > "$HOME/in-home"'), /exited with code 0/)
  const ended = jobIdIn(await exec(kind, 'echo ended; exit 2', { background: true }))
  await until(async () => (await bot.ask('notices', kind)).length === 1, 'the notice of the ended job')
  const [running, endless] = [
    jobIdIn(await exec(kind, WAITS, { background: true })),
    jobIdIn(await exec(kind, 'while :; do date > beat; sleep 0.1; done', { background: true })),
  ]
  stored.jobs[kind] = { ended, running, endless }
}

before(async () => {
  const baseDir = temporaryFolder()
  for (const kind of KINDS) servers[kind] = await MACHINE_KINDS[kind]()
  bot = await startBotProcess({ baseDir, pluginFolder: process.env.TEST_RELEASE })
  for (const kind of KINDS) await use(kind)
  await service('saveScene', SCENE)
  await service('saveScene', { id: 'choosers', match: { channelId: 'choosers' }, allowedMachines: ['local', 'here'] })
  await bot.ask('say', 'machine.use here', 'choosers')

  await service('save', { ...servers.docker.config, name: 'sleeping', idleMs: 1000, stopAfterMs: 1000 })
  await bot.ask('machine', 'sleeping', 'plugin', 'write', 'file', 'slept')
  await until(async () => (await service('sandboxes', 'sleeping'))[0].state === 'stopped', 'the sandbox to stop')

  stored.data = await describeData()
  await bot.kill()
  bot = await startBotProcess({ baseDir })
})

after(async () => {
  try {
    for (const { name } of await service('list')) await service('close', name)
  } finally {
    await bot.kill()
    await Promise.all(Object.values(servers).map((server) => server.stop?.()))
  }
})

test('machines, secrets, scenes, the audit log and sandboxes are as they were', async () => {
  const { machines, audit, docker, e2b, sleeping } = stored.data
  assert.deepEqual([machines, audit, docker, e2b, sleeping].map(({ length }) => length), [6, 21, 1, 1, 1])
  assert.deepEqual(await describeData(), stored.data)
})

test('a chat keeps its choice of machine', async () => {
  assert.match(await bot.ask('say', 'machine', 'choosers'), /here \(local\), in use/)
})

test('a stopped sandbox wakes with its files', async () => {
  const { stdout } = await bot.ask('machine', 'sleeping', 'plugin', 'exec', { command: 'cat file' })
  assert.equal(stdout, 'slept')
  assert.deepEqual(await sandboxes('sleeping'), stored.data.sleeping)
})

for (const kind of KINDS) {
  describe(kind, () => {
    const job = (action, name) => call(kind, 'machine_job', { action, id: stored.jobs[kind][name] })

    test('the workspace, the home and the settings are there', async () => {
      const result = await exec(kind, 'echo "$(cat 报告.txt) $(cat "${PRIVATE_HOME:-$HOME}/in-home") $GREETING"')
      assert.match(result, new RegExp(`^${kind} kept 你好$`, 'm'))
    })

    test('an ended job keeps its status and output', async () => {
      assert.match(await job('output', 'ended'), /exited with code 2[^]*^ended$/m)
    })

    test('a running job goes on, and its end is posted once', async () => {
      assert.match(await job('output', 'running'), /is still running[^]*^before$/m)
      await call(kind, 'machine_write', { path: 'go', content: '' })
      await until(async () => (await bot.ask('notices', kind)).length, 'the notice')
      assert.match(await job('output', 'running'), /exited with code 3[^]*^before\nafter$/m)
      const notices = await bot.ask('notices', kind)
      assert.deepEqual(notices.map((text) => text.split(' ')[1]), [stored.jobs[kind].running])
    })

    test('a running job can be killed', async () => {
      assert.match(await job('kill', 'endless'), /was killed/)
      assert.match(await exec(kind, 'rm beat; sleep 0.5; test ! -e beat'), /exited with code 0/)
    })

    test('a deletion can be undone', async () => {
      await exec(kind, 'rm 报告.txt')
      await call(kind, 'machine_undo', {})
      assert.match(await call(kind, 'machine_read', { path: '报告.txt' }), new RegExp(`${kind}$`, 'm'))
    })

    test('a terminal works', async () => {
      assert.match(await exec(kind, 'test -t 0 && echo on-a-$((1 + 1))', { tty: true }), /on-a-2/)
    })
  })
}

for (const name of ['docker', 'e2b']) {
  test(`a sandbox of ${name} is the same one until it is rebuilt, and then keeps its workspace`, async () => {
    assert.deepEqual(await sandboxes(name), stored.data[name])
    await service('rebuild', name, stored.data[name][0][0])
    assert.notDeepEqual(await sandboxes(name), stored.data[name])
    assert.match(await exec(name, 'cat 报告.txt'), new RegExp(`^${name}$`, 'm'))
  })
}
