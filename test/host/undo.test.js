// Undo as the model and people meet it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { beforeEach, test } = require('node:test')
const { jobIdIn } = require('../support/machine-kinds')
const { PROMPT, SHELL, startTerminal } = require('../support/model-terminal')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')
const { idIn, remove, undo, useUndoHost, write } = require('../support/undo-host')
const { snapshot } = require('../undo/random-tree')

const world = useUndoHost()
const exec = (command, more) => ['machine_exec', { command, ...more }]
const photos = (folder, count) => Array.from({ length: count }, (_, index) => `${folder}/IMG_${index}.jpg`)
const notices = (chat) => chat.sent.map(({ text }) => text).filter((text) => /To put them back/.test(text))

beforeEach(() => world.host.environment.saveScene({ id: 'open', match: { platform: 'mock' }, execShared: 'allow' }))

test('the chat is told once of a tidying script and a removed folder, and the next turn puts both back', async () => {
  const mei = await world.newUser(2)
  world.put(...photos('inbox', 60), ...photos('2024-03', 25))
  const before = snapshot(world.workspace)
  const [tidied, removed] = await mei.run(
    exec('mkdir sorted; rm inbox/IMG_[12]?.jpg; mv inbox/* sorted; echo done > log'),
    remove('2024-03'),
  )
  const id = idIn(tidied)
  const counts = '1 added, 40 moved, 20 removed'
  assert.equal(tidied, `The command exited with code 0.\nFiles: ${counts} (change set ${id}).\nNo output.`)
  assert.equal(removed, `Removed 2024-03.\nFiles: 25 removed (change set ${id}).`)
  assert.deepEqual(notices(mei), [`Files on local: ${counts}.\nTo put them back: machine.undo ${id}`])

  const [looked, undone] = await mei.run(exec('ls'), undo())
  assert.doesNotMatch(looked, /Files:/)
  assert.match(undone, new RegExp(`^Undo of ${id} \\(1 added, 40 moved, 45 removed; .* ago, asked by "${mei.name}"`))
  assert.deepEqual(snapshot(world.workspace), before)
  assert.equal(notices(mei).length, 1)
})

test('a turn that only looks stores its owner once, before its first command ends, and leaves no row', async (t) => {
  const mei = await world.newUser(2)
  const { database } = world.host.app
  const isHers = ({ topic, entry }) => topic === 'change-set' && entry.includes(`"mock:${mei.userId}"`)
  const stored = async () => (await database.get('chatluna_environment_record', {})).filter(isHers).length
  const upsert = t.mock.method(database.drivers[0], 'upsert')
  const go = path.join(world.out, 'go')
  const turn = mei.run(exec(`until [ -e '${go}' ]; do sleep 0.01; done`), exec('ls'), exec('ls -a'))
  await until(stored, 'the row of her change set')
  fs.writeFileSync(go, '')
  await turn
  await until(async () => !await stored(), 'the removal of that row')
  assert.equal(upsert.mock.calls.flatMap((call) => call.arguments[1]).filter(isHers).length, 1)
})

test('a look at another machine is not what "put it back" means, and a change after a look is kept', async () => {
  const mei = await world.newUser(2)
  await world.configure({ name: 'other', root: world.out, authority: 1 })
  await world.host.environment.saveScene({ id: 'both', match: { direct: true }, allowedMachines: ['local', 'other'] })
  world.put('a')
  await mei.run(exec('ls'), exec('rm a'), exec('ls'))
  await world.host.restart()
  const [looked, undone] = await mei.run(exec('ls', { machine: 'other' }), undo())
  assert.match(looked, /exited with code 0/)
  assert.match(undone, new RegExp(`^Undo of .* asked by "${mei.name}"`))
  assert.deepEqual(world.names(), ['a'])
})

test('a second "put it back" neither redoes nor reaches further, and names the way to do each', async () => {
  const mei = await world.newUser(2)
  world.put('a', 'b')
  await mei.call(...remove('a'))
  await mei.call(...remove('b'))
  await mei.call(...undo())
  const again = await mei.call(...undo())
  assert.match(await mei.say('machine.undo'), /is already undone, so nothing was done/)
  assert.deepEqual(world.names(), ['b'])
  const [, earlier, redo] = /already undone\..* give its id: (\w+) .* again, undo (\w+)\.$/.exec(again)
  await mei.call(...undo({ id: redo }))
  assert.deepEqual(world.names(), [])
  await mei.call(...undo())
  await mei.call(...undo({ id: earlier.toUpperCase() }))
  assert.deepEqual(world.names(), ['a', 'b'])
})

test('a turn can undo its own work, is told that it was that, and goes on in a new set', async () => {
  const mei = await world.newUser(2)
  world.put('a')
  await mei.call(...remove('a'))
  const [, undone] = await mei.run(write('mistake'), undo(), write('right'))
  assert.match(undone, /this turn's own work\. If the user means the turn before, undo \w+ \(1 removed: a;/)
  assert.deepEqual(world.names(), ['right'])
  await mei.say('machine.undo')
  assert.deepEqual(world.names(), [])
})

test('undo takes paths, leaves later work and says why, and lists what a set holds', async () => {
  const mei = await world.newUser(2)
  world.put('a', 'b', 'c', 'd')
  const id = idIn(await mei.call(...exec('rm a b; echo x > c; mv d e')))
  assert.match(await mei.call(...undo({ paths: 'a' })), /: 1 file or folder put back\./)
  assert.match(await mei.call(...undo({ action: 'list', paths: [] })), new RegExp(`\n${id} .*, partly undone`))
  const listing = await mei.call(...undo({ action: 'list', id }))
  assert.equal(listing, `Change set ${id}:\nremoved a\nremoved b\nchanged c\nmoved d -> e`)
  assert.equal(await mei.call(...undo({ action: 'list', id, paths: ['d'] })), `Change set ${id}:\nmoved d -> e`)
  fs.writeFileSync(path.join(world.workspace, 'c'), 'by hand')
  assert.match(await mei.call(...undo()), /\n1 NOT put back, and left as it is:\n- c: changed .* then\n.* move .* aside/)
  assert.deepEqual([world.names(), world.read('c')], [['a', 'b', 'c', 'd'], 'by hand'])
  await mei.run(['machine_move', { from: 'c', to: 'mine' }], undo({ id, paths: 'c' }))
  assert.deepEqual([world.read('c'), world.read('mine')], ['c', 'by hand'])
})

test('a file is found in a large set by its name or a pattern, and undo itself guesses nothing', async () => {
  const mei = await world.newUser(2)
  world.put(...photos('inbox', 12))
  const id = idIn(await mei.call(...exec('rm -r inbox')))
  const found = async (paths) => (await mei.call(...undo({ action: 'list', id, paths }))).split('\n').slice(1)
  assert.match(await mei.call(...undo({ paths: 'IMG_1.jpg' })), /^Nothing was done: .*IMG_1\.jpg.* use action list/)
  assert.deepEqual(world.names(), [])
  assert.deepEqual(await found('img_1.JPG'), ['removed inbox/IMG_1.jpg'])
  assert.deepEqual((await found('./inbox/*_1*1.jpg')).sort(), ['removed inbox/IMG_11.jpg'])
  assert.deepEqual(await found('G_1.jpg'), [])
  assert.match(await mei.say(`machine.changes ${id}`), /^- inbox\/: removed$/m)
})

test('a small set is named by its files, so that the wrong undo is not taken for the right one', async () => {
  const mei = await world.newUser(4)
  world.put('work', 'index')
  await mei.call(...remove('work'))
  await mei.call(...exec('echo refreshed > index'))
  assert.match(await mei.say('machine.changes'), /: 1 changed \(index\).*\n.*: 1 removed \(work\)/)
  assert.doesNotMatch(await mei.say('machine.changes all'), /\((index|work)\)/)
  assert.match(await mei.call(...undo()), /^Undo of \w+ \(1 changed: index;/)
})

test('whoever deletes to make room is told that it is held, and after a release no older turn is undone', async () => {
  const mei = await world.newUser(2)
  await mei.call(...write('older'))
  fs.writeFileSync(path.join(world.workspace, 'film'), Buffer.alloc(3 * 2 ** 20))
  assert.match(await mei.call(...remove('film')), /3\.0 MB of deleted files is still held for undo.* action release/)
  assert.match(await mei.call(...undo({ action: 'release' })), /^Released \w+ \(1 removed: film;.* freed 3\.0 MB/)
  assert.match(await mei.call(...undo()), /^Nothing was done\. The change set \w+ is no longer held/)
  assert.match(await mei.say('machine.release'), /is no longer held/)
  assert.deepEqual(world.names(), ['older'])
})

test('a result names what cannot be undone', async () => {
  const mei = await world.newUser(2)
  fs.writeFileSync(path.join(world.workspace, 'db'), Buffer.alloc(3 * 2 ** 20))
  assert.match(await mei.call(...exec('echo x >> db')), /\nFiles: 1 changed \(change set \w+\)\. 1 CANNOT be undone: db \(a large/)
  assert.match(await mei.call(...undo()), /: nothing put back\.\n.*\n- db: a large file, changed in place$/)
})

test('editing one file many times does not alarm the chat', async () => {
  const mei = await world.newUser(2)
  await mei.run(Array.from({ length: 25 }, (_, index) => write('a', `version ${index}`)))
  assert.deepEqual(notices(mei), [])
})

test('a turn that removes and undoes in a loop tells the chat once', async () => {
  const mei = await world.newUser(2)
  world.put(...photos('old', 20))
  await mei.run(remove('old'), undo(), remove('old'))
  assert.deepEqual([world.names(), notices(mei).length], [[], 1])
})

test('a job\'s notice says what it changed, once, and its turn can be undone while it runs', async () => {
  const mei = await world.newUser(2)
  world.put('first', ...photos('old', 20))
  const go = path.join(world.out, 'go')
  const id = jobIdIn(await mei.call(...exec(`rm first; ${awaitFile(go)}; rm -r old`, { background: true })))
  await until(() => !world.names().includes('first'))
  assert.match(await mei.call(...undo()), new RegExp(`Job ${id} of that turn is still running`))
  assert.deepEqual(world.names(), ['first', 'old'])
  fs.writeFileSync(go, '')
  await until(() => notices(mei).length, 'the notice')
  assert.match(notices(mei)[0], /has finished.*\nFiles on local: 2\d removed\.\nTo put them back: machine\.undo \w+$/s)
  assert.match(await mei.call('machine_job', { action: 'output', id }), /\nFiles: 2\d removed \(change set/)
  assert.equal(notices(mei).length, 1)
  await mei.say(`machine.undo ${/undo (\w+)$/.exec(notices(mei)[0])[1]}`)
  assert.deepEqual([world.names(), world.names('old').length], [['first', 'old'], 20])
})

test('a turn that was stopped in the middle of a command can be undone', async () => {
  const mei = await world.newUser(2)
  await mei.call(...write('older'))
  world.put('a')
  const turn = mei.call(...exec('rm a; sleep 600'))
  await until(() => !world.names().includes('a'))
  await mei.say('chatluna.chat.stop')
  await turn
  await mei.say('machine.undo')
  assert.deepEqual(world.names(), ['a', 'older'])
})

test('what is typed into a terminal belongs to the turn that typed it', async () => {
  const mei = await world.newUser(2)
  world.put('a', 'b')
  const shell = await startTerminal((tool, args) => mei.call(tool, args), SHELL, PROMPT)
  await shell.type('rm a<Enter>', /Files: 1 removed/)
  await shell.type('rm b<Enter>', /Files: 1 removed/)
  await mei.say('machine.undo')
  assert.deepEqual(world.names(), ['b'])
  await mei.call('machine_job', { action: 'kill', id: shell.id })
})

test('a saved attachment is undone too, and so is a turn from before a restart', async () => {
  const mei = await world.newUser(2)
  await mei.turn([['machine_save_attachment', {}]], '<file src="data:text/plain;base64,aGk=" title="a.txt"/>')
  assert.deepEqual(world.names(), ['a.txt'])
  await world.host.restart()
  assert.match(await mei.say('machine.undo'), new RegExp(`, ${mei.name}: 1 added .*\n.* put back: 1\\.\nTo take`))
  assert.deepEqual(world.names(), [])
})

test('undo finds the machine that was changed last, and names the same turn\'s other set', async () => {
  const { environment } = world.host
  const mei = await world.newUser(3)
  await environment.save({ kind: 'local', name: 'nas', root: world.out })
  await environment.saveScene({ id: 'global', defaultMachine: 'local', allowedMachines: ['local', 'nas'] })
  await mei.run(write('here'), ['machine_write', { path: 'there', content: '', machine: 'nas' }])
  assert.match(await mei.say('machine.changes'), /^Changes on nas \(1 of 1\):\n.*\nChanges on local \(1 of 1\):\n/)
  const [, id] = /The same turn also changed local: undo (\w+)/.exec(await mei.call(...undo()))
  assert.deepEqual([world.names(), fs.readdirSync(world.out)], [['here'], []])
  await mei.call(...undo({ id }))
  assert.deepEqual(world.names(), [])
})

test('with undo off nothing is recorded, and an older set is undone only by its id', async () => {
  const mei = await world.newUser(2)
  world.put('a', 'b')
  const id = idIn(await mei.call(...exec('rm a')))
  await world.configure({ undo: false })
  assert.equal(await mei.call(...exec('rm b')), 'The command exited with code 0.\nNo output.')
  assert.match(await mei.call(...undo()), /^Undo is turned off/)
  await mei.say(`machine.undo [${id}]`)
  assert.deepEqual(world.names(), ['a'])
})

test('the chat commands speak the user\'s language, and keep a file\'s name as text', async () => {
  const mei = await world.newUser(2, { locales: ['zh-CN'] })
  assert.equal(await mei.say('machine.undo'), '本会话没有改动记录。')
  await mei.call(...write('<at type="all"/>\n'))
  const [, id] = /\n\[(\w+)] .*：新增 1 个（<at type="all"\/>⟨U\+000A⟩）\n/.exec(await mei.say('machine.changes'))
  assert.match(await mei.say(`machine.changes ${id}`), /- <at type="all"\/>⟨U\+000A⟩：新增/)
  assert.match(await mei.say('machine.undo nosuch'), /没有编号为 nosuch 的改动记录/)
  assert.match(await mei.say('machine.undo ../x'), /没有编号为 \/x 的改动记录/)
})
