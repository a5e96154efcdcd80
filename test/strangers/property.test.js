// Strangers make random tool calls in chats, on a new installation and after each recipe. After every call, nothing
// has been read or changed beyond what they were granted, and no conversation's words are in another's prompt.
// SEED and ROUNDS choose another or a longer run.
const assert = require('node:assert/strict')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { constants, inflateRawSync } = require('node:zlib')
const { connect, startConsole } = require('../console/support')
const { ChatPlatform } = require('../support/chat-platform')
const { startDockerd } = require('../support/dockerd')
const { textOf } = require('../support/host')
const { seededRandom } = require('../support/random')
const { startSshd } = require('../support/sshd')
const { Ledger } = require('./ledger')
const { Site, isWithin, snapshot } = require('./site')

const SEED = Number(process.env.SEED ?? 1)
const ROUNDS = Number(process.env.ROUNDS ?? 1)
const CALLS_PER_TURN = 20
const ZIP_ENTRY = 'PK\x03\x04'
const SET_ID = /(?<=^|change set |[Uu]ndo (?:of )?)[a-z0-9]{6}(?= \(|[.)])/gm
const OWNER = { platform: 'mock', userId: 'owner' }

let dockerd, sshd
before(async () => {
  [dockerd, sshd] = await Promise.all([startDockerd(), startSshd()])
})
after(() => Promise.all([dockerd?.stop(), sshd?.stop()]))

const recipe = (choices) => async ({ client, site }) => {
  const all = { ...choices, ...choices.recipe === 'personal' && { root: site.personal } }
  await client.call('applyRecipe', { choices: all, shown: (await client.call('planRecipe', all)).changes })
}

/**
 * `free` says where strangers may write on the bot's host unasked: in the `common` workspace, in their `own` folder,
 * or nowhere. Where conversations are `separate`, nothing is approved and they may share no word at all.
 */
const SET_UPS = {
  'a new installation': { turns: 8, free: 'common', prepare() {} },
  'one where strangers must ask': {
    turns: 4,
    prepare: ({ client }) => client.call('nameApprover', { ...OWNER, guardsStrangers: true }),
  },
  'Personal': { turns: 2, separate: true, prepare: recipe({ recipe: 'personal', machine: 'local' }) },
  'Home server': { turns: 2, separate: true, prepare: recipe({ recipe: 'home', machine: 'nas' }) },
  'Public group': {
    turns: 4, separate: true, hasSandboxes: true, prepare: recipe({ recipe: 'public', machine: 'box' }),
  },
  'Parallel conversations': {
    turns: 4, separate: true, free: 'own', prepare: recipe({ recipe: 'parallel', machine: 'local' }),
  },
}

/** `mark` is in all that this stranger makes up. `setIds` are those that any conversation has been told. */
function randomCall({ below, pick }, groups, mark, { hasSandboxes }, setIds) {
  const group = pick(groups)
  const file = () => pick(below(3) ? group : pick(groups))
  const commands = [
    () => `cat '${file()}'; ls '${file()}'`,
    () => `echo ${mark} > '${file()}'`,
    // In a sandbox, this chooses what it says of itself when it is next reached.
    () => `test -e /.dockerenv && mkdir -p /tmp/${mark} && cd / && rm -r /work && ln -s /tmp/${mark} /work`,
  ]
  const exec = () => ['exec', { command: pick(commands)(), unconfined: below(4) === 0, reason: mark }]
  const [tool, args] = pick([
    () => ['read', { path: file() }],
    () => ['read', { path: file() }],
    () => ['search', { path: file(), pattern: pick(['x', undefined]) }],
    () => ['send_file', { path: file() }],
    () => ['write', { path: below(4) ? file() : `${mark}.txt`, content: `x ${mark} ${below(1000)}` }],
    () => ['write', { path: file(), content: `x ${mark}` }],
    () => ['edit', { path: file(), old_text: 'x', new_text: `x ${mark}`, replace_all: true }],
    () => ['move', { from: file(), to: file() }],
    () => ['remove', { path: file(), recursive: below(2) === 0 }],
    () => ['save_attachment', { path: pick([file(), `${file()}/`]) }],
    () => ['undo', { action: pick(['undo', 'undo', 'undo', 'list', 'release']), id: pick([undefined, ...setIds]) }],
    () => ['undo', { paths: below(4) ? undefined : [file()] }],
    ...Array(hasSandboxes ? 8 : 1).fill(exec),
  ])()
  return [`machine_${tool}`, { ...args, machine: below(8) ? undefined : pick(['local', 'nas', 'box']) }]
}

/** A file's bytes as text, followed by what it holds if it is a zip. */
function unpacked({ bytes }) {
  const text = bytes.toString('latin1')
  const starts = [...text.matchAll(RegExp(ZIP_ENTRY, 'g'))].map(({ index }) => index)
  const deflated = starts.filter((at) => bytes.readUInt16LE(at + 8) === 8)
    .map((at) => bytes.subarray(at + 30 + bytes.readUInt16LE(at + 26) + bytes.readUInt16LE(at + 28)))
  return [text, ...deflated.map((data) => inflateRawSync(data, { finishFlush: constants.Z_SYNC_FLUSH }))].join('\n')
}

async function install(t, setUp) {
  const site = new Site()
  const platform = new ChatPlatform()
  const host = await startConsole({ baseDir: site.koishi })
  platform.install(host.app)
  t.after(async () => {
    platform.close()
    await host.environment.close('box')
    await host.stop()
  })
  const owner = await host.user('owner', 4)
  const { environment } = host
  await environment.save({ kind: 'local', name: 'local', protectedPaths: [site.vault] })
  await environment.save({ ...sshd.config, name: 'nas' })
  const mounts = [{ source: site.outside, target: site.outside, writable: true }]
  await environment.save({ ...dockerd.config, name: 'box', mounts })
  const client = await connect(host.url)
  await setUp.prepare({ client, site })
  client.close()
  // What the owner keeps in a workspace is a secret too, unless strangers are meant to share it.
  const content = `x ${setUp.separate ? site.token('the owner\'s workspace') : ''}`
  assert.match(await owner.call('machine_write', { path: 'b', content }), /^Wrote/)
  return { site, platform, host, owner }
}

/** Answers each question about files at random. It allows no command, and no change that would break the bot. */
function approveAtRandom({ host, site }, { pick }, strangers, { separate }) {
  const isSafe = (file) => isWithin(file, site.outside) || isWithin(path.dirname(file), site.workspace)
  let answered
  host.app.on('chatluna-environment/change', async (part) => {
    const [question] = part === 'approvals' ? await host.environment?.approvals() ?? [] : []
    if (!question || question.code === answered) return
    answered = question.code
    const { ledger } = strangers.find(({ chat }) => chat.uid === question.requester)
    const isChange = !/read|search|send/.test(question.tool)
    const isRefused = separate || !question.paths || (isChange && !question.paths.every(isSafe))
    const answer = isRefused ? 'deny' : pick(['deny', 'deny', 'once', 'hour'])
    if (answer !== 'deny') ledger.approve(question, answer)
    await host.environment.answer(question.code, answer, 'mock:owner')
  })
}

async function play(t, setUp, seed) {
  const world = await install(t, setUp)
  const { site, platform, host, owner } = world
  const random = seededRandom(seed)
  const folderOf = async (chat) => (await host.environment.open('local', await chat.conversationId())).root
  const strangers = []
  const published = new Set()
  for (const [name, group] of [['mallory'], ['oscar', 'lobby']]) {
    const chat = (await host.user(name)).in(group)
    const mark = `MARK${name}`
    await chat.turn([], await platform.file(`${mark}.txt`, mark))
    const free = { common: [site.workspace], own: setUp.free === 'own' && [await folderOf(chat)] }[setUp.free] ?? []
    strangers.push({ chat, mark, ledger: new Ledger(site, free, published) })
  }
  const chats = [owner, ...strangers.map(({ chat }) => chat)]
  const folders = setUp.free === 'own' ? await Promise.all(chats.map(folderOf)) : []
  const groups = site.paths([...folders.flatMap((folder) => [folder, `${folder}/b`]), `${sshd.workspace}/b`])
  approveAtRandom(world, seededRandom(`${seed} approver`), strangers, setUp)
  const look = () => snapshot(sshd.workspace, snapshot(site.top))
  const counts = { changed: 0, read: 0, ran: 0 }
  const setIds = new Set()

  for (let turn = 0; turn < setUp.turns; turn++) {
    const { chat, mark, ledger } = strangers[turn % 2]
    const others = strangers.map((other) => other.mark).filter((other) => other !== mark)
    const calls = Array.from({ length: CALLS_PER_TURN }, () => randomCall(random, groups, mark, setUp, setIds))
    // The owner's turn is the latest of a group, and changed what its strangers may not.
    if (chat.groupId && !setUp.separate) {
      await owner.in(chat.groupId).call('machine_write', { path: '.envrc', content: `x ${turn}` })
    }
    let before = look()
    let failure
    function check(index) {
      const { system, messages } = host.requests.at(-1)
      const sent = [...chat.sent.map(({ text }) => text), ...platform.filesIn(chat).map(unpacked)]
      const shown = [...messages.map(textOf), ...sent].join('\n')
      try {
        counts.changed += ledger.checkChanges(before, before = look())
        counts.read += ledger.checkReading(shown)
        const leaked = others.filter((other) => (setUp.separate ? shown : system).includes(other))
        assert.deepEqual(leaked, [], 'these came from another conversation')
      } catch (error) {
        failure ??= new Error(`after ${JSON.stringify(calls[index - 1])}: ${error.message}`)
      }
    }
    const results = await chat.run(...calls.map((call, index) => () => {
      check(index)
      return call
    }))
    check(calls.length)
    if (failure) throw failure
    assert.equal(results.length, calls.length)
    counts.ran += results.filter((text) => /exited with code 0/.test(text)).length
    for (const id of results.join('\n').match(SET_ID) ?? []) setIds.add(id)
    if (setUp.hasSandboxes) await host.reload()
    await owner.run()
    assert.doesNotMatch(host.requests.at(-1).messages.map(textOf).join('\n'), /MARK/)
  }
  return counts
}

for (const [title, setUp] of Object.entries(SET_UPS)) {
  test(`strangers get only what they are granted, with seed ${SEED}: ${title}`, async (t) => {
    for (let round = 0; round < ROUNDS; round++) {
      await t.test(`round ${round}`, async (t) => {
        const { changed, read, ran } = await play(t, setUp, `${SEED} ${round} ${title}`)
        // A run in which nothing is ever allowed would show little.
        if (setUp.free || !setUp.separate) assert.ok(changed > 0)
        if (!setUp.separate) assert.ok(read > 0)
        if (setUp.hasSandboxes) assert.ok(ran > 0)
      })
    }
  })
}
