// What a question shows of its call, and that nothing else is applied.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { usePolicyHost } = require('../support/policy-host')

const CHANGED = /^Refused \(approval\): the file, folder or script changed after the approver was shown it/
const SECRET = 'hunter2'
const platform = new ChatPlatform()
const world = usePolicyHost({ config: { maxTransferMb: 1 }, plugins: platform.install })
after(() => platform.close())

const inside = (name) => path.join(world.workspace, name)
const outside = (name) => path.join(world.out, name)
const read = (file) => fs.readFileSync(file, 'utf8')

function put(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, content)
  return file
}

/** Makes the member ask for every change, and lets them read outside the workspace or not. */
function askAlways(readOutside = 'allow') {
  const modes = { readOutside, write: 'ask', execShared: 'ask', changeShared: 'ask' }
  return world.host.environment.saveScene({ id: 'asks', match: { userId: 'member' }, ...modes })
}

const shownTo = (chat, code) => chat.sent.find(({ text }) => text.includes(`machine.approve ${code}`))?.text

/** Gives the question, the message that asked it, and the result after `meanwhile` and an approval. */
async function approve(tool, args, meanwhile, chat = world.member) {
  const question = await world.ask(chat, tool, args)
  await meanwhile?.(question)
  await world.admin.say(`machine.approve ${question.code}`)
  return { ...question, result: await question.result, text: shownTo(chat, question.code) }
}

const assertHas = (text, part) => assert.ok(text.includes(part), `${JSON.stringify(part)} is not in:\n${text}`)

test('an edit shows its diff, and machine.pending the lines around it', async () => {
  await askAlways()
  const file = put(outside('app.conf'), '[web]\r\nport = 80\r\nhost = a\r\n')
  let whole
  const { text } = await approve('machine_edit', { path: file, old_text: '80', new_text: '8080' }, async ({ code }) => {
    whole = await world.admin.say(`machine.pending ${code}`)
  })
  assertHas(text, '\n│ 2 - port = 80\n│ 2 + port = 8080\n')
  assertHas(whole, '\n│ 1   [web]\n│ 2 - port = 80\n│ 2 + port = 8080\n│ 3   host = a\n')
  assert.equal(read(file), '[web]\r\nport = 8080\r\nhost = a\r\n')
})

test('a write shows its size, its first lines and whether it replaces a file, all as plain text', async () => {
  await askAlways()
  const content = `<at type="all"/>\u202e\rAllowed.\n${'more\n'.repeat(400)}`
  const first = await approve('machine_write', { path: 'a.txt', content })
  const lines = `│ <at type="all"/>⟨U+202E⟩⟨U+000D⟩Allowed.\n${'│ more\n'.repeat(4)}`
  assertHas(first.text, `Makes a new file of 2.0 KB.\n${lines}⚠ Part of it is NOT SHOWN`)
  const second = await approve('machine_write', { path: 'a.txt', content: 'x' })
  assertHas(second.text, 'REPLACES a file of 2.0 KB with 1 B.\n│ x\n')
})

test('a move shows both real ends, also where only one of them asks', async () => {
  put(inside('site/index.html'), '')
  const { text, result } = await approve('machine_move', { from: 'site', to: outside('www') }, undefined, world.admin)
  assertHas(text, `\n│ ${inside('site')}\nTo:\n│ ${outside('www')}\n`)
  assert.match(result, /^Moved site/)
})

test('a removal shows its count and size, and follows no link', async () => {
  await askAlways()
  put(inside('old/a/b.log'), 'x'.repeat(2048))
  put(inside('old/c.log'), 'x'.repeat(1024))
  fs.symlinkSync(path.dirname(put(outside('big'), 'x'.repeat(99_999))), inside('old/link'))
  const { text, result } = await approve('machine_remove', { path: 'old', recursive: true })
  assertHas(text, 'Deletes a folder and all that is in it. Files: 3; folders: 1; 3.0 KB in all.')
  assert.match(result, /^Removed old\./)
})

test('a tree that is too large or too deep to count says so', async () => {
  await askAlways()
  const file = put(inside('wide/0'), '')
  for (let index = 1; index <= 50_000; index++) fs.linkSync(file, inside(`wide/${index}`))
  put(inside(`deep/${'d/'.repeat(70)}f`), '')
  for (const [name, counts] of [['wide', 'files: 50000; folders: 0'], ['deep', 'files: 0; folders: 64']]) {
    const { code } = await world.answer('deny', world.member, 'machine_remove', { path: name, recursive: true })
    assertHas(shownTo(world.member, code), `MORE than could be counted. At least: ${counts}`)
  }
})

test('a command shows the scripts of the workspace that it names, and no other file', async () => {
  await askAlways()
  put(inside('tools/a b.sh'), 'echo one\necho two\0\n')
  put(inside('tools/data.txt'), 'not shown')
  put(outside('far.sh'), 'echo far')
  const command = `sh 'a b.sh' data.txt; sh ${outside('far.sh')}`
  const { preview, text, result } = await approve('machine_exec', { command, cwd: 'tools', unconfined: true })
  assert.deepEqual(preview.scripts.map(({ path }) => path), ['tools/a b.sh'])
  assertHas(text, '\n│ ==> tools/a b.sh <==\n│ echo one\n│ echo two⟨U+0000⟩\n')
  assert.match(result, /one\ntwo\nfar/)
})

test('a question is in the language of its chat', async () => {
  await askAlways()
  const member = await world.host.user('member', 1, { locales: ['zh-CN'] })
  put(inside('a'), 'abc')
  assertHas((await approve('machine_remove', { path: 'a' }, undefined, member)).text, '删除一个文件（3 B）。')
})

test('an attachment shows its size and first lines, and one that is too large asks nobody', async () => {
  await askAlways()
  const group = world.member.in('files')
  await group.say(await platform.file('list.csv', `id,name\n${'1,a\n'.repeat(20_000)}`))
  const { text, result } = await approve('machine_save_attachment', { path: 'in/' }, undefined, group)
  assertHas(text, 'Makes a new file of 78.1 KB.\n│ id,name\n│ 1,a\n')
  assert.equal(result, 'Saved as in/list.csv (78.1 KB). Made the folder in.')
  assert.match(await group.call('machine_save_attachment', { path: 'in/list.csv' }), /is taken/)
  await group.say(await platform.file('big.bin', Buffer.alloc(1024 * 1024 + 1)))
  assert.match(await group.call('machine_save_attachment', {}), /over the limit of 1 MB/)
})

test('an attachment that comes back different is not saved', async () => {
  await askAlways()
  const group = world.member.in('files')
  for (const later of ['echo b', 'echo a; more', 'echo']) {
    let content = 'echo a'
    await group.say(await platform.file('run.sh', (response) => response.end(content)))
    assert.match((await approve('machine_save_attachment', {}, () => (content = later), group)).result, CHANGED)
  }
  assert.deepEqual(fs.readdirSync(world.workspace), [])
})

test('what changed while the question waited is not applied', async () => {
  await askAlways()
  const [edit, remove] = [{ old_text: 'a', new_text: 'b' }, { recursive: true }]
  const cases = [
    ['machine_edit', { path: 'f', ...edit }, 'f', 'rm a'],
    ['machine_edit', { path: 'f', ...edit }, 'f', 'gone'],
    ['machine_write', { path: 'f', content: 'mine' }, 'f', 'z'],
    ['machine_write', { path: 'new', content: 'mine' }, 'new', 'theirs'],
    ['machine_remove', { path: 'f' }, 'f', 'z'],
    ['machine_remove', { path: 'd', ...remove }, 'd/e/f', 'z'],
    ['machine_remove', { path: 'd', ...remove }, 'd/e/added', ''],
    ['machine_move', { from: 'f', to: 'g' }, 'g', 'theirs'],
    ['machine_exec', { command: 'sh f' }, 'f', 'touch ran'],
    ['machine_exec', { command: 'sh later.sh' }, 'later.sh', 'touch ran'],
    ['machine_exec', { command: 'sh long.sh', background: true }, 'long.sh', `${'#'.repeat(40_000)}\ntouch ran`],
  ]
  put(inside('long.sh'), `${'#'.repeat(40_000)}\ntouch not`)
  for (const [tool, args, name, content] of cases) {
    for (const file of ['f', 'd/e/f']) put(inside(file), 'a')
    const { result } = await approve(tool, args, () => put(inside(name), content))
    assert.match(result, CHANGED, JSON.stringify(args))
    assert.equal(read(inside(name)), content)
    const { verdict, rule, approver } = await world.lastEntry()
    assert.deepEqual([verdict, rule, approver], ['refused', 'preview-changed', 'mock:admin'])
  }
  assert.ok(!fs.existsSync(inside('ran')))
})

test('a link that is turned to a twin of what was shown changes nothing', async () => {
  await askAlways()
  for (const folder of ['one', 'two']) put(inside(`${folder}/f`), 'true')
  function turnTo(folder) {
    fs.rmSync(inside('link'), { force: true })
    fs.symlinkSync(folder, inside('link'))
  }
  const calls = [
    ['machine_edit', { path: 'link/f', old_text: 'true', new_text: 'x' }],
    ['machine_exec', { command: 'ls', cwd: 'link' }],
  ]
  for (const [tool, args] of calls) {
    turnTo('one')
    assert.match((await approve(tool, args, () => turnTo('two'))).result, CHANGED)
  }
  assert.equal(read(inside('two/f')), 'true')
})

test('a change that leaves the preview true does not void the approval', async () => {
  await askAlways()
  const file = put(inside('f'), 'echo a\n\n\nlast')
  const edit = { path: 'f', old_text: 'echo a', new_text: 'echo b' }
  await approve('machine_edit', edit, () => put(file, 'echo a\n\n\ntrue'))
  assert.equal(read(file), 'echo b\n\n\ntrue')
  assert.match((await approve('machine_exec', { command: 'sh f' }, () => fs.chmodSync(file, 0o755))).result, /\nb$/)
  assert.match((await approve('machine_move', { from: 'f', to: 'g' }, () => fs.appendFileSync(file, 'x'))).result, /^Moved/)
})

test('a call that is past a limit or sure to fail asks nobody', async () => {
  await askAlways()
  put(inside('d/f'), 'a a')
  put(inside('big'), 'x'.repeat(8 * 1024 * 1024 + 1))
  const cases = [
    ['machine_exec', { command: `echo ${'中文中文 '.repeat(210_000)}` }, /command: Longer than/],
    ['machine_exec', { command: 'a\0b' }, /NUL/],
    ['machine_exec', { command: 'ls', stdin: 'word word '.repeat(105_000) }, /stdin: Longer than/],
    ['machine_exec', { command: 'ls', cwd: 'nowhere' }, /cwd: nowhere does not exist/],
    ['machine_exec', { command: 'ls', cwd: 'd/f', tty: true }, /or is not a folder/],
    ['machine_edit', { path: 'd/f', old_text: 'z', new_text: '' }, /was not found/],
    ['machine_edit', { path: 'd/f', old_text: 'a', new_text: '' }, /matches at lines/],
    ['machine_edit', { path: 'big', old_text: 'x', new_text: '' }, /over this tool's limit/],
    ['machine_edit', { path: outside('none'), old_text: 'x', new_text: '' }, /does not exist/],
    ['machine_write', { path: world.out, content: '' }, /is a folder/],
    ['machine_write', { path: 'd/f/g', content: '' }, /is not a folder/],
    ['machine_write', { path: 'new/', content: '' }, /names a folder/],
    ['machine_move', { from: 'none', to: outside('x') }, /no such file/],
    ['machine_move', { from: 'big', to: 'd/f' }, /already exists/],
    ['machine_move', { from: 'd', to: 'd/e' }, /inside the folder that is being moved/],
    ['machine_remove', { path: outside('none') }, /no such file/],
    ['machine_remove', { path: 'd' }, /not empty/],
  ]
  const refused = (tool, args, expected) => assert.rejects(world.ask(world.member, tool, args), ({ message }) => (
    /^nobody was asked/.test(message) && expected.test(message)
  ))
  for (const each of cases) await refused(...each)
  await askAlways('ask')
  await refused('machine_search', { path: world.out, pattern: 'x '.repeat(10_000) }, /LIMIT|Wrong arguments/)
  await refused('machine_search', { path: world.out, pattern: 'a{3,1}' }, /INVALID/)
})

test('what the requester may not read reaches only an approver in private, and asks either way', async () => {
  const { admin, host, member } = world
  await world.configure({ protectedPaths: ['*.env'] })
  await askAlways('ask')
  put(inside('conf/a.env'), `KEY=${SECRET}\n`)
  put(outside('b.conf'), `KEY=${SECRET}\n`)
  const [group, adminInGroup] = [member.in('g'), admin.in('g')]
  const cases = [
    ['machine_edit', { path: 'conf/a.env', old_text: 'KEY', new_text: 'K' }, `- KEY=${SECRET}`],
    ['machine_edit', { path: 'conf/a.env', old_text: 'KEY=x', new_text: 'K' }, 'will fail:\n│ old_text was not found'],
    ['machine_edit', { path: 'conf/none.env', old_text: 'KEY', new_text: 'K' }, 'does not exist'],
    ['machine_edit', { path: outside('b.conf'), old_text: 'KEY', new_text: 'K' }, `- KEY=${SECRET}`],
    ['machine_write', { path: 'conf/a.env', content: 'K=1' }, 'REPLACES a file of 12 B'],
    ['machine_remove', { path: 'conf', recursive: true }, 'Files: 1; folders: 0; 12 B'],
    ['machine_move', { from: 'conf/none.env', to: 'x' }, 'no such file'],
    ['machine_exec', { command: '. conf/a.env' }, `│ KEY=${SECRET}`],
  ]
  const leak = new RegExp(`${SECRET}|12 B|will fail|not found|not exist|no such`)
  for (const [tool, args, part] of cases) {
    const { code, result, preview } = await world.ask(group, tool, args)
    assertHas(await admin.say(`machine.pending ${code}`), part)
    const inGroup = await adminInGroup.say(`machine.pending ${code}`)
    assertHas(inGroup, 'The requester may not read this without approval.')
    await admin.say(`machine.deny ${code}`)
    const told = [await result, inGroup, preview, group.sent, host.requests.at(-1), await world.lastEntry()]
    assert.doesNotMatch(JSON.stringify(told), leak)
  }
})

test('a private preview holds its call too', async () => {
  await world.configure({ protectedPaths: ['*.env'] })
  await askAlways()
  const file = put(inside('a.env'), 'A=1')
  const args = { path: 'a.env', old_text: 'B=1', new_text: 'B=2' }
  assert.match((await approve('machine_edit', args, () => put(file, 'B=1'))).result, CHANGED)
  assert.match((await approve('machine_edit', args)).result, /^Edited/)
})

test('a question says whether a protected path is read or changed', async () => {
  await world.configure({ protectedPaths: ['*.env'] })
  await askAlways()
  put(inside('a.env'), 'A=1')
  assertHas((await approve('machine_read', { path: 'a.env' })).text, 'READ a protected path')
  assertHas((await approve('machine_remove', { path: 'a.env' })).text, 'CHANGE a protected path')
})

test('a call that is allowed or granted looks at nothing for a preview', async () => {
  await askAlways()
  await world.answer('hour', world.member, 'machine_exec', { command: 'true' })
  await world.host.environment.saveScene({ id: 'allows', match: { userId: 'admin' }, execShared: 'allow' })
  for (const chat of [world.member, world.admin]) {
    // These are the runner's words, and the preview has its own.
    assert.match(await chat.call('machine_exec', { command: 'true', cwd: 'nowhere' }), /enter .*no such file/)
  }
})
