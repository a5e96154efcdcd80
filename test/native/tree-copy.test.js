const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, describe, test } = require('node:test')
const { addon } = require('../../js/native')
const { copyTree } = require('../../js/service/machine/tree')
const { installRunner, startRunner } = require('../support/bare-runner')
const { sh } = require('../support/files')
const { seededRandom } = require('../support/random')
const { temporaryFolder, until } = require('../support/service')
const { bareMachine } = require('./bare-machine')

const PIECE_BYTES = 65_536
const NOBODY = 65_534
const [FILE, FOLDER, END, LINK, HARD_LINK] = [1, 2, 3, 4, 5]
const DESCRIBE = `{ find . -mindepth 1 -printf '%p %y %m %T@ %l\\n'
  find . -type f -printf '%p %n %s\\n' -exec sha256sum {} +; } | LC_ALL=C sort | cat -v`

async function startMachine(t) {
  const folder = temporaryFolder()
  const machine = await bareMachine(folder)
  t.after(() => machine.detach())
  await machine.stat('.')
  return { ...machine, folder, root: path.join(folder, 'work'), at: (path) => ({ client: machine.client, path }) }
}

const startPair = (t) => Promise.all([startMachine(t), startMachine(t)])

function mount(t, ...args) {
  execFileSync('mount', args)
  t.after(() => execFileSync('umount', ['--lazy', args.at(-1)]))
}

function u32(...numbers) {
  const bytes = Buffer.alloc(4 * numbers.length)
  numbers.forEach((number, index) => bytes.writeUInt32BE(number, 4 * index))
  return bytes
}

function record(type, name = '', target = '', mode = 0o755) {
  const lengths = [name, target].map((text) => Buffer.byteLength(text))
  return Buffer.concat([u32(type, mode, 0, 1000, 0, ...lengths), Buffer.from(name + target)])
}

const file = (name, text = 'x') => Buffer.concat([record(FILE, name), u32(text.length), Buffer.from(text)])
const folder = (name, ...entries) => Buffer.concat([record(FOLDER, name), ...entries, record(END)])
const link = (name, target) => record(LINK, name, target)

const receive = (machine, archive, params) =>
  machine.client.call('tree.write', { path: 'copy', ...params }, { input: [archive], maxBytes: 1 }).then(JSON.parse)

after(() => until(() => addon().liveOps() === 0, 'every op to end'))

describe('a copy between two targets', () => {
  test('keeps contents, modes, times, links and odd names', async (t) => {
    const [from, to] = await startPair(t)
    for (const size of [0, 1, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 3_000_000])
      await from.write(`tree/sizes/${size}`, randomBytes(size))
    await sh(from, `cd tree && mkdir -p empty locked/inner && echo a > locked/inner/a && ln locked/inner/a twin
      ln -s ../../sizes/1 locked/inner/up && ln -s missing dangling && echo b > "$(printf 'g\\326\\320 \\n报表')"
      chmod 751 sizes/1 && chmod 400 sizes/0 && chmod 2750 empty && touch -h -d '2001-02-03 04:05:06.789' * locked/inner
      touch -d 1969-07-20 sizes/0 && chmod 555 locked/inner locked`)
    const progress = []

    const result = await copyTree(from.at('tree'), to.at('a/b/copy'), { onProgress: (bytes) => progress.push(bytes) })
    assert.equal(await sh(to, `cd a/b/copy && ${DESCRIBE}`), await sh(from, `cd tree && ${DESCRIBE}`))
    const { target, ...rest } = result
    assert.deepEqual(rest, { entries: 16, files: 11, bytes: 3_196_613, setIdDropped: 0, leftOut: 0, leftOutPaths: [] })
    assert.deepEqual([target.path, target.missingFolders], [path.join(to.root, 'a/b/copy'), 2])
    const measured = await from.client.call('tree.measure', { path: 'tree' }, {}).then(JSON.parse)
    assert.deepEqual([measured.files, measured.folders, measured.size], [11, 4, 3_196_613])
    assert.ok(progress.length > 1 && progress.at(-1) > result.bytes)
  })

  test('takes one file, also within a target, and drops its set-ID bits', async (t) => {
    const machine = await startMachine(t)
    await sh(machine, 'echo a > a && chmod 6755 a')
    await copyTree(machine.at('a'), machine.at('b'))
    assert.equal(await sh(machine, 'stat -c %a b; cat b'), '755\na\n')
    await assert.rejects(copyTree(machine.at('a'), machine.at('b')), { reason: 'file.exists' })
    await assert.rejects(copyTree(machine.at('none'), machine.at('c')), { code: 'NOT_FOUND', message: /^copy none/ })
    await assert.rejects(copyTree(machine.at('a'), machine.at('../c')), { code: 'NEEDS_APPROVAL' })
    assert.deepEqual(fs.readdirSync(machine.root), ['a', 'b'])
  })

  test('leaves out and names mounts, pipes and links that lead outside', async (t) => {
    const [from, to] = await startPair(t)
    await sh(from, 'mkdir -p tree/data && mkfifo tree/pipe && ln -s /usr/bin/env tree/python && touch tree/kept')
    mount(t, '--bind', temporaryFolder(), path.join(from.root, 'tree/data'))

    const { leftOut, leftOutPaths } = await copyTree(from.at('tree'), to.at('copy'))
    assert.equal(leftOut, 3)
    assert.deepEqual(leftOutPaths, [
      { path: 'data', cause: 'mount' }, { path: 'pipe', cause: 'special' }, { path: 'python', cause: 'outward-link' },
    ])
    assert.deepEqual(fs.readdirSync(path.join(to.root, 'copy')), ['kept'])
    await copyTree(from.at('tree'), to.at('own'), { keepsOutwardLinks: true })
    assert.equal(await sh(to, 'readlink own/python'), '/usr/bin/env\n')
  })

  test('neither reads nor writes a protected path', async (t) => {
    const top = temporaryFolder()
    const root = path.join(top, 'work')
    const inCopy = (name) => path.join(root, 'copy', name)
    const protectedPaths = [path.join(root, 'tree/secret'), ...['secret', 'vault', 'keys/id'].map(inCopy)]
    fs.mkdirSync(path.join(root, 'tree'), { recursive: true })
    fs.writeFileSync(protectedPaths[0], 'hidden')
    const { call } = await startRunner(t, [installRunner(path.join(top, 'runner'))], { root, protectedPaths })

    const { reply, output } = await call({ method: 'tree.read', conversation: 'c', path: 'tree' })
    assert.deepEqual(reply.leftOutPaths, [{ path: 'secret', cause: 'protected' }])
    assert.ok(!output.includes('hidden'))
    const archive = folder('', link('keys', '.'), file('secret'), folder('vault', folder('a', file('b'))), file('id'))
    const write = (approved) => call({ method: 'tree.write', conversation: 'c', path: 'copy', approved }, archive)
    await assert.rejects(write(), { code: 'NEEDS_APPROVAL', zone: 'outside' })
    const { leftOutPaths } = (await write([inCopy('')])).reply
    assert.deepEqual(leftOutPaths, ['keys', 'secret', 'vault'].map((path) => ({ path, cause: 'protected' })))
    assert.deepEqual(fs.readdirSync(inCopy('')), ['id'])
  })

  test('leaves nothing after a limit, a cancel or a failure of the source', async (t) => {
    const [from, to] = await startPair(t)
    await sh(from, `mkdir tree && head -c 30000000 /dev/zero > tree/big && mkdir -p deep/${'d/'.repeat(100)}`)
    const controller = new AbortController()
    for (const [source, options, failure] of [
      ['tree', { maxBytes: 1_000_000 }, { code: 'LIMIT', message: /over 1000000 bytes/ }],
      ['tree', { signal: controller.signal, onProgress: () => controller.abort() }, { code: 'CANCELLED' }],
      ['deep', {}, { code: 'LIMIT', message: /too many folders deep/ }],
    ]) {
      await assert.rejects(copyTree(from.at(source), to.at('new/copy'), options), failure)
      await until(() => fs.readdirSync(to.root).length === 0, 'the draft to go')
    }
  })

  test('an account that is not root fills read-only folders, and clears them away after a failure', async (t) => {
    const top = temporaryFolder()
    const [root, program] = [path.join(top, 'work'), installRunner(path.join(top, 'runner'))]
    execFileSync('chown', ['-R', `${NOBODY}`, top])
    const { call } = await startRunner(t, [program], { root, createRoot: true }, { uid: NOBODY, env: { HOME: top } })
    const write = (path, archive) => call({ method: 'tree.write', conversation: 'c', path }, archive)
    const locked = Buffer.concat([record(FOLDER, 'locked', '', 0o500), file('a'), record(END)])

    await write('whole', folder('', locked))
    assert.equal(fs.readFileSync(path.join(root, 'whole/locked/a'), 'utf8'), 'x')
    await write('whole/new/top', Buffer.concat([record(FOLDER, '', '', 0o555), file('a'), record(END)]))
    assert.equal(fs.statSync(path.join(root, 'whole/new/top')).mode & 0o777, 0o555)
    await assert.rejects(write('broken', folder('', locked, file('..'))), { code: 'INVALID' })
    assert.deepEqual(fs.readdirSync(root), ['whole'])
  })
})

describe('a copy into a folder that exists', () => {
  test('replaces what has the same name, and follows no link that is there', async (t) => {
    const [from, to] = await startPair(t)
    await sh(from, 'mkdir both was-link && echo new | tee same file-link both/new was-link/a && chmod 700 .')
    await sh(to, `mkdir both ../out && echo old | tee same both/old ../out/file && chmod 755 .
      ln -s ../out was-link && ln -s ../out/file file-link`)

    await copyTree(from.at('.'), to.at('.'), { merge: true })
    assert.equal(await sh(to, 'grep -r . | sort; stat -c %a .; grep -r . ../out'), [
      'both/new:new', 'both/old:old', 'file-link:new', 'same:new', 'was-link/a:new', '755', '../out/file:old', '',
    ].join('\n'))
  })

  test('changes nothing that is mounted there', async (t) => {
    const [from, to] = await startPair(t)
    const shared = temporaryFolder()
    fs.writeFileSync(path.join(shared, 'settings'), 'old')
    fs.chmodSync(shared, 0o750)
    await sh(from, 'mkdir data && echo new > settings')
    await sh(to, 'mkdir data && touch settings')
    mount(t, '--bind', shared, path.join(to.root, 'data'))
    mount(t, '--bind', path.join(shared, 'settings'), path.join(to.root, 'settings'))

    const { leftOutPaths } = await copyTree(from.at('.'), to.at('.'), { merge: true })
    assert.deepEqual(leftOutPaths, [{ path: 'settings', cause: 'mount' }])
    await from.write('data/mine', 'new')
    await assert.rejects(copyTree(from.at('.'), to.at('.'), { merge: true }), /data\/mine: would lie on a mount/)
    assert.equal(await sh(to, 'stat -c %a data; grep -r . data; ls -A'), '750\ndata/settings:old\ndata\nsettings\n')
  })
})

describe('an archive from a runner that is not ours', () => {
  async function startVictim(t) {
    const machine = await startMachine(t)
    await sh(machine, 'echo mine > neighbour && mkdir ../out && echo secret > ../out/secret')
    const look = () => sh(machine, `stat -c '%h %a %Y' neighbour; cat neighbour; cd ../out && ${DESCRIBE}`)
    const before = await look()
    return { machine, assertUnharmed: async () => assert.equal(await look(), before) }
  }

  test('is refused whole if a name or a length is false', async (t) => {
    const { machine, assertUnharmed } = await startVictim(t)
    const out = path.join(machine.folder, 'out')
    for (const [archive, message] of [
      ...['..', '.', '', '../neighbour', `${out}/new`, 'a/b'].map((name) => [folder('', file(name)), /not valid/]),
      [folder('', file('a\0b')), /NUL/],
      [folder('', link('a', out), folder('a', file('new'))), /already exists/],
      [folder('', link('a', `${out}/secret`), file('a')), /already exists/],
      [folder('', record(HARD_LINK, 'a', '../neighbour')), /not valid/],
      [folder('', record(HARD_LINK, 'a', `${out}/secret`)), /not valid/],
      [folder('', link('a', out), record(HARD_LINK, 'b', 'a/secret')), /not a folder/],
      [folder('', folder('a', link('up', '..')), record(HARD_LINK, 'b', 'a/up')), /Invalid argument/],
      [link('', out), /neither a file nor a folder/],
      [record(END), /neither a file nor a folder/],
      [folder('', file('a')).subarray(0, -1), /only a part/],
      [Buffer.alloc(0), /only a part/],
      [Buffer.concat([folder(''), file('a')]), /more than one tree/],
      [folder('', record(FILE, 'a'), u32(0xffffffff)), /too long/],
      [u32(FILE, 0, 0, 0, 0, 0xffffffff, 0), /damaged/],
      [u32(9, 0, 0, 0, 0, 0, 0), /damaged/],
      [Buffer.concat(Array(2000).fill(record(FOLDER, 'a'))), /too many folders deep/],
    ]) {
      await assert.rejects(receive(machine, archive, { keepsOutwardLinks: true }), { message })
      assert.deepEqual(fs.readdirSync(machine.root), ['neighbour'])
    }
    await assertUnharmed()
  })

  test('brings no autorun file that was not approved, whatever else was', async (t) => {
    const machine = await startMachine(t)
    const outside = path.join(machine.folder, 'copy')
    for (const [entry, name] of [
      [folder('a', folder('.GIT', file('config'))), 'a/.GIT'],
      [link('Makefile', 'plain'), 'Makefile'],
      [record(HARD_LINK, 'package.json', 'plain'), 'package.json'],
    ]) {
      const write = (...approved) =>
        receive(machine, folder('', file('plain'), entry), { path: outside, guardAutorun: true, approved })
      const paths = [outside, path.join(outside, name)]
      await assert.rejects(write(outside), { code: 'NEEDS_APPROVAL', zone: 'autorun', paths })
      assert.deepEqual(fs.readdirSync(machine.folder).filter((each) => /copy|\.tmp$/.test(each)), [])
      await write(...paths)
      assert.ok(fs.existsSync(paths[1]))
      fs.rmSync(outside, { recursive: true })
    }
  })

  test('leaves no link that leads outside, however its links are chained or its bytes damaged', async (t) => {
    const { machine, assertUnharmed } = await startVictim(t)
    const { below, pick } = seededRandom(20)
    const parts = ['..', '..', '.', 'a', 'b', 'c', '']
    const target = () => Array.from({ length: 1 + below(3) }, () => pick(parts)).join('/')
    const entries = (depth) => ['a', 'b', 'c']
      .map((name) => (depth < 2 && below(3) === 0 ? folder(name, ...entries(depth + 1)) : link(name, target() || '.')))
    for (let round = 0; round < 300; round++) {
      const archive = folder('', file('d'), record(HARD_LINK, 'e', 'd'), ...entries(0))
      const isDamaged = round % 3 === 0
      if (isDamaged) archive[below(archive.length)] = below(256)
      await receive(machine, archive, { path: `copies/${round}` }).catch((error) => assert.ok(isDamaged, error))
    }

    const links = (await sh(machine, 'find "$PWD/copies" -type l')).trim().split('\n').filter(fs.existsSync)
    assert.ok(links.length > 100)
    for (const name of links) {
      assert.ok(`${fs.realpathSync.native(name)}/`.startsWith(/.*?\/copies\/\d+\//.exec(name)[0]), name)
    }
    await assertUnharmed()
    assert.equal(machine.linksOpened(), 1)
  })
})
