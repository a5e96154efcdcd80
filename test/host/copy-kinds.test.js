// machine_copy between every two kinds of machine, and what is special about sandboxes.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { sh } = require('../support/files')
const { startHost } = require('../support/host')
const { MACHINE_KINDS } = require('../support/machine-kinds')
const { temporaryFolder, until } = require('../support/service')

const KINDS = ['local', 'ssh', 'docker', 'e2b']
const MAKE_TREE = `mkdir -p tree/empty tree/deep && cd tree && head -c 300000 /dev/urandom > deep/报表.bin
  echo 'echo hi' > run && chmod 751 run && ln -s ../run deep/link && touch -d '2001-02-03 04:05:06' run deep`
const DESCRIBE = `find . | sort | while read -r name; do stat -c '%N %F %a %Y' "$name"; done | tr -d "'\\"‘’"
  cat run deep/*.bin | md5sum`

const platform = new ChatPlatform()
const servers = {}
let host, boss

before(async () => {
  host = await startHost({ plugins: platform.install, config: { foregroundMs: 60_000 } })
  for (const name of KINDS) {
    servers[name] = await MACHINE_KINDS[name]()
    await host.environment.save({ ...servers[name].config, name })
  }
  await allow(...KINDS)
  boss = await host.user('boss', 4)
})
after(async () => {
  await host?.stop()
  for (const server of Object.values(servers)) await server.stop?.()
})

function allow(...allowedMachines) {
  return host.environment.saveScene({ id: 'all', match: { platform: 'mock' }, allowedMachines, write: 'allow' })
}

async function saveDocker(name, settings) {
  await host.environment.save({ ...servers.docker.config, name, ...settings })
  await allow(...KINDS, name)
}

const copy = (machine, from, toMachine, to) => ['machine_copy', { machine, from, to, to_machine: toMachine }]

async function open(name, chat = boss) {
  await chat.run()
  return host.environment.open(name, await chat.conversationId())
}

test('a folder arrives as it was between any two kinds, and undo takes it away', async () => {
  const machines = {}
  for (const kind of KINDS) await sh(machines[kind] = await open(kind), MAKE_TREE)
  const describe = (kind, folder) => sh(machines[kind], `export LC_ALL=C.UTF-8; cd ${folder}; ${DESCRIBE}`)
  for (const to of KINDS) {
    const results = await boss.run(KINDS.map((from) => copy(from, 'tree', to, `in/${from}`)))
    for (const [index, from] of KINDS.entries()) {
      assert.match(results[index], /^Copied .*: 3 files, 293\.0 KB\./)
      assert.equal(await describe(to, `in/${from}`), await describe(from, 'tree'), `${from} to ${to}`)
    }
    const undone = await boss.call('machine_undo', {})
    assert.equal(await machines[to].stat('in'), undefined, undone)
  }
})

test('a sandbox\'s autorun files ask even an approver, and its names stay text', async () => {
  const sandbox = await open('docker')
  await sh(sandbox, 'mkdir -p "app/<at type=all>\nYes" && cd app/*Yes && touch Makefile && ln -s ../.. up')
  const result = boss.call(...copy('docker', 'app', 'local', 'app'))
  const { code, action, machine } = await host.question()
  assert.deepEqual([action, machine], ['writeAutorun', 'local'])
  const shown = await until(() => platform.received.find(({ attrs }) => attrs.content?.includes(code)), 'the question')
  assert.match(shown.attrs.content, /^│ \/.*\/app\/<at type=all>⟨U\+000A⟩Yes\/Makefile$/m)
  await host.environment.answer(code, 'once', 'test')
  assert.match(await result, /^- "<at type=all>\\nYes\/up" \(a link that leads out of the folder\)$/m)
  assert.match(await boss.call(...copy('docker', 'app', 'e2b', 'app')), /^Copied/)
})

test('opposite copies between two machines with one slot each do not wait for each other', async () => {
  const ends = ['one', 'two']
  const sandboxes = [{}, {}]
  for (const name of ends) await saveDocker(name, { maxRunning: 1 })
  for (const [index, conversation] of ['a', 'b'].entries()) {
    for (const name of ends) sandboxes[index][name] = await host.environment.open(name, conversation)
    await sh(sandboxes[index][ends[index]], 'head -c 20000000 /dev/zero > big')
  }
  const [a, b] = sandboxes
  // Each destination now has its machine's slot, and each source needs the other.
  await Promise.all([a.two.stat('.'), b.one.stat('.')])
  const copies = await Promise.all([
    a.two.copy('big', 'big', { source: { machine: a.one } }),
    b.one.copy('big', 'big', { source: { machine: b.two } }),
  ])
  assert.deepEqual(copies.map(({ bytes }) => bytes), [20_000_000, 20_000_000])
})

test('a copy that would pass a sandbox\'s disk limit is refused before it begins', async () => {
  await saveDocker('small', { diskMb: 16 })
  await sh(await open('local'), 'truncate -s 17M large')
  const result = await boss.call(...copy('local', 'large', 'small', 'large'))
  assert.match(result, /^Error \(LIMIT\): On small: copy: it is 17\.0 MB, and the sandbox has only .* of its 16\.0 MB/)
})

test('what arrives on a mount belongs to the folder\'s owner', async () => {
  const source = temporaryFolder()
  fs.chownSync(source, 1234, 1234)
  await saveDocker('mounted', { user: 'root', mounts: [{ source, target: '/share', writable: true }] })
  await sh(await open('local'), 'mkdir -p owned/inner && touch owned/inner/a')
  const stop = host.approveAll()
  assert.match(await boss.call(...copy('local', 'owned', 'mounted', '/share/new/owned')).finally(stop), /^Copied/)
  for (const name of ['new', 'new/owned', 'new/owned/inner/a']) {
    assert.equal(fs.statSync(path.join(source, name)).uid, 1234)
  }
})

test('the result says so if the destination\'s sandbox was lost', async () => {
  await sh(await open('local'), 'touch note')
  await boss.call(...copy('local', 'note', 'docker', 'note'))
  await host.environment.close('docker')
  assert.match(await boss.call(...copy('local', 'note', 'docker', 'note')), /^Note on docker: .* was lost or reset/)
})
