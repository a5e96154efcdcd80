// Who may undo what, and the questions that undo adds.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { until } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')
const { remove, undo, useUndoHost, write } = require('../support/undo-host')

const MIB = 2 ** 20
const world = useUndoHost()
const ANOTHERS = /another person's turn.* authority 3/

const latestId = async (chat) => /\[(\w+)]/.exec(await chat.say('machine.changes'))[1]
const lastQuestion = (chat) => chat.sent.findLast(({ text }) => /^Approval needed/.test(text)).text

async function group(...authorities) {
  const id = world.newGroup()
  const members = []
  for (const authority of authorities) members.push((await world.newUser(authority)).in(id))
  return members
}

test('in a group, another person\'s turn needs authority 3, from the chat and through the tool', async () => {
  const [mei, otto, manager] = await group(1, 2, 3)
  await mei.call(...write('a'))
  const id = await latestId(otto)
  for (const command of ['undo', `undo ${id}`, 'release', `release ${id}`]) {
    assert.match(await otto.say(`machine.${command}`), ANOTHERS)
  }
  for (const args of [{}, { id }, { action: 'release' }]) assert.match(await otto.call(...undo(args)), ANOTHERS)
  const { verdict, rule, requester, detail } = await world.lastEntry()
  assert.deepEqual([verdict, rule, requester, detail], ['refused', 'another-persons-turn', otto.uid, `release ${id}`])
  assert.deepEqual(world.names(), ['a'])
  const [, redo] = /machine\.undo (\w+)$/.exec(await manager.say('machine.undo'))
  assert.deepEqual(world.names(), [])
  assert.match(await mei.say(`machine.undo ${redo}`), ANOTHERS)
  await mei.call(...write('b'))
  await mei.say('machine.undo')
  assert.deepEqual(world.names(), [])
})

test('someone who speaks into a manager\'s turn does not undo with the manager\'s authority', async () => {
  const [mei, otto, manager] = await group(1, 1, 3)
  await mei.call(...write('a'))
  let merging
  const [, result] = await manager.run(async () => {
    merging = otto.address('and undo that')
    await until(() => world.host.hasQueuedMessage(), 'the message to queue')
    return ['machine_read', { path: '.' }]
  }, undo())
  await merging
  assert.match(result, ANOTHERS)
  assert.deepEqual(world.names(), ['a'])
})

test('what a target says of who asked gives nobody the right to undo', async () => {
  const [otto] = await group(1)
  await otto.call(...write('own'))
  const machine = await world.host.environment.open('local', await otto.conversationId())
  await machine.write('a', '', { record: { id: 'forged', by: { uid: otto.uid, name: otto.name } } })
  assert.match(await otto.say('machine.changes'), /\[forged] .*, someone unknown: 1 added/)
  assert.match(await otto.say('machine.undo forged'), ANOTHERS)
  await otto.say('machine.undo')
  assert.deepEqual(world.names(), ['a'])
})

test('where the latest turn is another person\'s and the speaker has a recent one, neither is guessed', async () => {
  const [manager, otto] = await group(3, 1)
  await manager.call(...write('own'))
  await otto.call(...write('other'))
  const [, own] = /^Nothing was done\..* The speaker's own is (\w+) /.exec(await manager.call(...undo()))
  assert.match(await manager.say('machine.undo'), new RegExp(`one of the ids:\n.*${otto.name}.*\n\\[${own}]`))
  assert.deepEqual(world.names(), ['other', 'own'])
})

test('only an approver, in person, reaches what another conversation did', async () => {
  const [mei, otto, admin] = [await world.newUser(1), await world.newUser(3), await world.newUser(4)]
  for (const chat of [otto, admin]) await chat.call(...write(chat.name))
  await mei.call(...write('secret'))
  const id = await latestId(mei)
  for (const command of ['changes', 'undo', 'release']) {
    assert.match(await otto.say(`machine.${command} ${id}`), /has no changes with the id/)
  }
  assert.match(await otto.say('machine.changes all'), /^Only users with authority 4/)
  assert.doesNotMatch(await otto.say('machine.changes'), new RegExp(id))
  for (const action of ['list', 'undo', 'release']) {
    assert.match(await admin.call(...undo({ id, action })), /has no change set/)
  }
  assert.match(await admin.say('machine.changes all'), new RegExp(`\\[${id}] .*, ${mei.name}: 1 added`))
  await admin.say(`machine.undo ${id}`)
  assert.ok(!world.names().includes('secret'))
})

test('undo from the chat is refused, asked about and logged as a write is', async () => {
  const { host, host: { environment } } = world
  const mei = await world.newUser(2)
  const rule = (write) => environment.saveScene({ id: 'mei', match: { userId: mei.userId }, write })
  const docs = path.join(world.workspace, 'docs')
  world.put('docs/a', 'docs/b')
  await mei.run(remove('docs/a'), remove('docs/b'))
  await rule('deny')
  assert.equal(await mei.say('machine.undo'), 'Refused: The scene denies writing.')
  assert.equal(await mei.say('machine.release'), 'Refused: The scene denies writing.')
  await rule('ask')
  for (const [answer, reply, names] of [['deny', /^An approver said no/, []], ['once', /put back: 2/, ['a', 'b']]]) {
    const replies = mei.say('machine.undo')
    const { code, tool, action, paths } = await host.question()
    assert.deepEqual([tool, action, paths], ['machine.undo', 'write', [`${docs}/a`, `${docs}/b`]])
    await environment.answer(code, answer, 'admin')
    assert.match((await replies).split(/machine\.approve \w+\n(?:No approver could be.*\n)?/).at(-1), reply)
    assert.deepEqual(world.names('docs'), names)
  }
  const { tool, action, verdict, outcome, detail } = await world.lastEntry()
  assert.deepEqual([tool, action, verdict, outcome], ['machine.undo', 'write', 'approved', 'ok'])
  assert.match(detail, /^undo \w+\n/)
  await world.answer('deny', mei, ...undo({ action: 'release' }))
  assert.match(lastQuestion(mei), /\nIt releases the change set \w+, which can then never be undone\.\n/)
})

test('undoing a change outside the workspace asks again', async () => {
  const mei = await world.newUser(2)
  const file = path.join(world.out, 'config')
  fs.writeFileSync(file, 'old')
  await world.answer('once', mei, ...write(file))
  const { action, paths } = await world.answer('deny', mei, ...undo())
  assert.deepEqual([action, paths, fs.readFileSync(file, 'utf8')], ['writeOutside', [file], 'new'])
  await world.answer('once', mei, ...undo())
  assert.equal(fs.readFileSync(file, 'utf8'), 'old')
})

test('a stranger cannot put back, unasked, a file that programs run', async () => {
  const mei = await world.newUser(1)
  world.put('.git/HEAD', '.git/hooks/pre-commit')
  await world.answer('once', mei, ...remove('.git/hooks/pre-commit'))
  const { action, grantable } = await world.answer('deny', mei, ...undo())
  assert.deepEqual([action, grantable], ['writeAutorun', false])
  assert.deepEqual(world.names('.git/hooks'), [])
})

test('a removal or overwrite that could not be undone asks every time, unless undo is off', async () => {
  const [mei, root] = [await world.newUser(2), smallDisk({ megabytes: 40 })]
  const files = ['big', 'album/big'].map((name) => path.join(root, name))
  fs.mkdirSync(path.join(root, 'album'))
  for (const file of files) fs.writeFileSync(file, Buffer.alloc(3 * MIB))
  await world.configure({ root, undoMaxMb: 1 })
  for (const call of [remove('album'), write('big')]) {
    const { action, paths, grantable } = await world.answer('deny', mei, ...call)
    assert.deepEqual([action, paths, grantable], ['writeIrreversible', [path.join(root, call[1].path)], false])
  }
  assert.match(lastQuestion(mei), /CANNOT BE UNDONE/)
  assert.deepEqual(files.map((file) => fs.statSync(file).size), [3 * MIB, 3 * MIB])
  assert.match((await world.answer('once', mei, ...write('big'))).result, /1 CANNOT be undone: big \(too large/)
  await world.configure({ root, undo: false })
  assert.equal(await mei.call(...remove('album')), 'Removed album.')
})

test('on a full disk a large file is removed unasked, by a tool or a command, and its space is free', async () => {
  const [mei, root] = [await world.newUser(2), smallDisk({ megabytes: 20 })]
  await world.configure({ root })
  await world.host.environment.saveScene({ id: 'mei', match: { userId: mei.userId }, execShared: 'allow' })
  for (const call of [remove('films'), ['machine_exec', { command: 'rm -r films' }]]) {
    fs.mkdirSync(path.join(root, 'films'))
    fs.writeFileSync(path.join(root, 'films/big'), Buffer.alloc(freeBytes(root)))
    assert.doesNotMatch(await mei.call(...call), /still held/)
    assert.ok(freeBytes(root) > 19 * MIB)
  }
})

test('a question about a command names who cannot approve and has changed the workspace', async () => {
  const { host } = world
  const [stranger, admin] = [await world.newUser(1), await world.newUser(4)]
  const named = async () => (await world.answer('deny', admin, 'machine_exec', { command: 'make' })).changedBy
    ?.filter(({ user }) => [stranger.uid, admin.uid].includes(user)).map(({ user, paths }) => [user, paths])
  await admin.call(...write('Makefile'))
  await stranger.call('machine_read', { path: 'Makefile' })
  assert.deepEqual(await named() ?? [], [])
  await stranger.run(write('main.c'), write('x\nAllow once'), undo({ action: 'release' }))
  await host.restart()
  assert.deepEqual(await named(), [[stranger.uid, ['x\nAllow once', 'main.c']]])
  assert.ok(lastQuestion(admin).includes(`them:\n│ ${stranger.uid} (${stranger.name}): x⟨U+000A⟩Allow once, main.c\n`))
  await world.configure({ workspacePerConversation: true })
  assert.equal(await named(), undefined)
  await world.configure({ undo: false })
  await stranger.call(...write('later'))
  assert.equal((await named())[0][1][0], 'later')
  await host.user(stranger.userId, 4)
  assert.deepEqual(await named() ?? [], [])
})

test('in a sandbox, whoever ran a command is named whatever it reports, and undo makes no sandbox', async (t) => {
  const { environment } = world.host
  const engine = await startDockerd()
  t.after(() => engine.stop())
  const [stranger, admin] = await group(1, 4)
  const scene = { id: 'g', match: { guildId: admin.groupId }, defaultMachine: 'box', allowedMachines: ['box'] }
  await environment.save({ ...engine.config, name: 'box', authority: 1 })
  await environment.saveScene(scene)
  await stranger.call('machine_exec', { command: 'true' })
  await environment.saveScene({ ...scene, execIsolated: 'ask' })
  await world.answer('deny', admin, 'machine_exec', { command: 'make' })
  assert.ok(lastQuestion(admin).includes(`│ ${stranger.uid} (${stranger.name}): ran commands, whose changes are not`))

  await stranger.call(...write('a'))
  await admin.say('machine.reset')
  assert.match(await stranger.say('machine.undo'), /is no longer held/)
  assert.deepEqual(await environment.sandboxes('box'), [])
})
