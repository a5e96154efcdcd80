// machine_copy between the local machine and an SSH server, whose link the tests can hold up or cut.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, beforeEach, describe, test } = require('node:test')
const { ChatPlatform } = require('../support/chat-platform')
const { until } = require('../support/service')
const { freeBytes, smallDisk } = require('../support/small-disk')
const { startSshd } = require('../support/sshd')
const { startProxy } = require('../support/tcp-proxy')
const { idIn, undo, useUndoHost } = require('../support/undo-host')

const MIB = 1024 * 1024
const PATIENT = { foregroundMs: 60_000 }
const platform = new ChatPlatform()
const world = useUndoHost({ config: PATIENT, plugins: platform.install })
let sshd, proxy, nas, boss, guest, count = 0

before(async () => {
  sshd = await startSshd()
  proxy = await startProxy({ host: sshd.config.host, port: sshd.config.port })
})
after(async () => {
  await proxy.stop()
  await sshd.stop()
})

const saveNas = (settings) => (
  world.host.environment.save({ ...sshd.config, name: 'nas', port: proxy.port, root: nas, authority: 1, ...settings })
)
const rule = (modes) => world.host.environment.saveScene({
  id: 'copying', match: { platform: 'mock' }, allowedMachines: ['local', 'nas'], write: 'allow', ...modes,
})

async function setUp() {
  nas = sshd.makeFolder(`work${++count}`)
  await saveNas()
  await rule()
  boss = await world.newUser(4)
  guest = await world.newUser(1)
}

const toNas = (from, to = from) => ['machine_copy', { from, to, to_machine: 'nas' }]
const onNas = (folder = '') => fs.readdirSync(path.join(nas, folder)).sort()
const sh = (command) => execFileSync('sh', ['-c', command], { cwd: world.workspace })
const saidTo = ({ channelId }) => platform.received.filter((element) => element.channelId === channelId)
  .map(({ attrs }) => attrs.content).join('\n')
const answer = ({ code }, choice = 'once') => world.host.environment.answer(code, choice, boss.uid)

/** The two newest entries of copies, the source's first. */
async function lastEntries() {
  const entries = await world.host.environment.audit({ action: 'machine_copy', limit: 2 })
  return entries.toSorted((a, b) => b.copy.direction.localeCompare(a.copy.direction))
}

describe('a copy', () => {
  beforeEach(setUp)

  test('says what it made and what it left out, and is logged on both machines', async () => {
    await world.configure({ protectedPaths: ['**/*.pem'] })
    world.put('site/index.html', 'site/css/main.css', 'site/tls.pem')
    sh('cd site && mkfifo pipe && ln -s /etc/passwd "a\nb" && ln -s css styles && chmod 4755 index.html')
    const result = await boss.call(...toNas('site', 'www/site'))
    assert.equal(result, [
      'Copied site on local to www/site on nas: 3 files, 32 bytes. Made the folder www. '
      + '1 file lost a set-user-ID or set-group-ID bit.',
      'NOT copied (3):',
      '- pipe (a pipe, socket or device)',
      '- tls.pem (protected; copying it by itself needs approval)',
      '- "a\\nb" (a link that leads out of the folder)',
      `Files: 3 added (change set ${idIn(result)}).`,
    ].join('\n'))
    assert.deepEqual(onNas('www/site'), ['css', 'index.html', 'styles'])
    assert.deepEqual((await lastEntries()).map(({ machine, action, detail, copy, outcome }) => (
      [machine, action, detail, copy, outcome]
    )), [
      ['local', 'read', 'site', { direction: 'to', machine: 'nas', path: 'www/site' }, 'ok'],
      ['nas', 'write', 'www/site', { direction: 'from', machine: 'local', path: 'site' }, 'ok'],
    ])
  })

  test('within a machine keeps every link, and may go into the folder itself', async () => {
    world.put('a', 'b/c')
    sh('ln -s /usr/bin/env python')
    assert.match(await boss.call('machine_copy', { from: '.', to: 'b/backup' }), /^Copied \. to b\/backup: 3 files/)
    assert.deepEqual([world.names('b/backup'), world.names('b/backup/b')], [['a', 'b', 'python'], ['c']])
    const named = await boss.call('machine_copy', { from: 'a', to: 'd', to_machine: 'local' })
    assert.equal(named, 'Copied a to d: 1 byte.')
  })

  test('replaces nothing, and names the machine that a failure is on', async () => {
    world.put('a', '3月报表.csv')
    sshd.makeFolder(`work${count}`, '2026报告')
    fs.symlinkSync('nowhere', path.join(nas, 'dangling'))
    for (const [call, expected] of [
      [toNas('a', '2026报告'), /^Error \(INVALID\): 2026报告 on nas already exists, so nothing was copied\. To copy into/],
      [toNas('a', 'dangling'), /dangling on nas already exists/],
      [toNas('a', 'new/'), /On nas: copy to new\/: names a folder; add the file's name/],
      [toNas('none'), /^Error \(NOT_FOUND\): On local: copy none: no such file/],
      [['machine_copy', { from: 'a', to: 'nas:/a' }], /Give that as `machine` or `to_machine`/],
      [['machine_copy', { from: 'a', to: 'a', to_machine: 'moon' }], /^Refused \(machine\).*moon/],
    ]) assert.match(await boss.call(...call), expected)
    assert.deepEqual(onNas(), ['2026报告', 'dangling'])

    assert.match(await boss.call(...toNas('3 月报表.csv', '2026 报告/a.csv')), /^\[Took .*\n\[Took .*\nCopied/)
    assert.deepEqual(onNas('2026报告'), ['a.csv'])
  })

  test('is refused at once by a disk that is too small, and stops at its floor', async () => {
    const disk = smallDisk({ megabytes: 16 })
    await world.configure({ root: disk })
    const fromNas = (name, size) => {
      fs.writeFileSync(path.join(nas, name), Buffer.alloc(size))
      return boss.call('machine_copy', { machine: 'nas', from: name, to: name, to_machine: 'local' })
    }
    const before = fs.readdirSync(disk)
    assert.match(await fromNas('huge', 20 * MIB), /On local: copy to huge: the copy is larger than the free space/)
    assert.match(await fromNas('tight', freeBytes(disk) - 4096), /nearly full.*\nNothing of the copy was kept/)
    assert.deepEqual(fs.readdirSync(disk), before)
  })

  test('is put back on the destination, but for what was changed since', async () => {
    world.put('docs/a', 'docs/deep/b', 'docs/deep/c')
    sh('ln -s a docs/link && ln docs/a docs/twin && mkdir docs/empty && chmod 555 docs/empty')
    await boss.call(...toNas('docs', 'new/docs'))
    assert.match(await boss.call(...undo()), /^Undo of \w+ \(5 added/)
    assert.deepEqual([onNas(), world.names('docs').length], [[], 5])

    const id = idIn(await boss.call(...toNas('docs')))
    assert.match(await boss.say(`machine.changes ${id}`), /docs\/deep\/b/)
    fs.appendFileSync(path.join(nas, 'docs/deep/b'), 'later work')
    await boss.say('machine.undo')
    assert.deepEqual([onNas('docs'), onNas('docs/deep')], [['deep'], ['b']])
  })

  test('in place of a folder that the same turn removed is put back as one', async () => {
    world.put('site/new')
    sshd.makeFolder(`work${count}`, 'site')
    fs.writeFileSync(path.join(nas, 'site/old'), '')
    await boss.run(['machine_remove', { machine: 'nas', path: 'site', recursive: true }], toNas('site'))
    assert.deepEqual(onNas('site'), ['new'])
    await boss.call(...undo())
    assert.deepEqual(onNas('site'), ['old'])
  })

  test('leaves nothing after a lost link', async () => {
    fs.writeFileSync(path.join(world.workspace, 'big'), randomBytes(12 * MIB))
    await world.host.environment.open('nas', 'test')
    void proxy.after('up', MIB, proxy.reset)
    assert.match(await boss.call(...toNas('big')), /^Error \(IO\): On nas: copy: the connection was lost, and nothing/)
    await until(() => onNas().length === 0, 'the draft to go')
  })

  test('leaves nothing after its runner is killed, once the next has started', async () => {
    fs.writeFileSync(path.join(nas, 'big'), randomBytes(12 * MIB))
    await world.host.environment.open('nas', 'test')
    const result = boss.call('machine_copy', { machine: 'nas', from: 'big', to: 'big', to_machine: 'local' })
    await proxy.after('down', MIB, () => proxy.hold(async () => {
      // The draft is named after its runner, which must be this process's own child.
      const pid = parseInt(world.names()[0].split('-')[1], 16)
      assert.match(fs.readFileSync(`/proc/${pid}/status`, 'utf8'), new RegExp(`^PPid:\\s+${process.pid}$`, 'm'))
      process.kill(pid, 'SIGKILL')
      assert.match(await result, /On local: copy: the connection was lost, and nothing was copied/)
    }))
    assert.equal(world.names().length, 1)
    await world.host.environment.open('local', 'test')
    await until(() => world.names().length === 0, 'the draft to go')
  })
})

describe('who may copy', () => {
  beforeEach(setUp)

  test('each end asks for itself, names the other, and nothing moves before both answers', async () => {
    await rule({ readOutside: 'ask', write: 'ask' })
    const from = path.join(world.out, 'report')
    fs.writeFileSync(from, 'figures')
    const read = await world.ask(guest, ...toNas(from, 'report'))
    assert.deepEqual([read.machine, read.action, read.paths], ['local', 'readOutside', [from]])
    await until(() => saidTo(guest).includes('It is copied to this path on nas:\n│ report'), 'the first question')
    await answer(read)

    const write = await world.host.question(({ code }) => code !== read.code)
    assert.deepEqual([write.machine, write.action, write.paths], ['nas', 'write', [path.join(nas, 'report')]])
    const shown = `It is copied from this path on local:\n│ ${from}\nMakes a new file of 7 B.`
    await until(() => saidTo(guest).includes(shown), 'the second question')
    assert.deepEqual(onNas(), [])
    await answer(write, 'deny')
    assert.match(await read.result, /^On nas: Denied/)
    assert.deepEqual((await lastEntries()).map(({ verdict }) => verdict), ['approved', 'denied'])
    assert.deepEqual(onNas(), [])
  })

  test('nobody is asked about a read whose write is refused, or for a machine that is not theirs', async () => {
    await rule({ readOutside: 'ask', write: 'deny' })
    assert.match(await guest.call(...toNas('/etc/hostname', 'a')), /^On nas: Refused/)
    await rule({ readOutside: 'deny' })
    assert.match(await guest.call(...toNas('/etc/hostname', 'a')), /^On local: Refused/)
    assert.deepEqual((await lastEntries()).map(({ verdict }) => verdict), ['refused', 'cancelled'])
    world.put('a')
    await saveNas({ authority: 3 })
    assert.match(await guest.call(...toNas('a')), /^Refused .*machine:nas/)
    assert.deepEqual(onNas(), [])
  })

  test('the read is judged again after the wait for the write\'s answer', async () => {
    await rule({ write: 'ask' })
    world.put('a')
    const question = await world.ask(guest, ...toNas('a'))
    await rule({ write: 'ask', allowedMachines: ['nas'] })
    await answer(question)
    assert.match(await question.result, /^On local: Refused/)
    assert.deepEqual(onNas(), [])
  })

  test('a protected file, and a place outside the workspace, are copied once approved', async () => {
    await world.configure({ protectedPaths: ['.env'] })
    world.put('.env')
    const stop = world.host.approveAll()
    await rule({ write: 'ask' })
    const outside = path.join(sshd.makeFolder(`out${count}`), 'env')
    assert.match(await boss.call(...toNas('.env', outside)).finally(stop), /^Copied/)
    assert.deepEqual((await lastEntries()).map(({ action, verdict }) => `${action} ${verdict}`), [
      'protected approved', 'writeOutside approved',
    ])
    assert.equal(fs.readFileSync(outside, 'utf8'), '.env')
  })

  test('autorun files ask for someone who cannot approve, also if they appear after the question', async () => {
    world.put('app/.git/config', 'app/.git/HEAD', 'app/lib/package.json', 'plain/a')
    const first = await world.answer('once', guest, ...toNas('app'))
    const paths = ['app', 'app/.git', 'app/lib/package.json'].map((name) => path.join(nas, name))
    assert.deepEqual([first.action, first.paths, first.grantable], ['writeAutorun', paths, false])
    assert.match(first.result, /^Copied/)
    assert.match(await boss.call(...toNas('app', 'unasked')), /^Copied/)

    await rule({ write: 'ask' })
    const plain = await world.ask(guest, ...toNas('plain'))
    world.put('plain/Makefile')
    await answer(plain)
    const late = await world.host.question(({ code }) => code !== plain.code)
    assert.deepEqual([late.action, late.paths.at(-1)], ['writeAutorun', path.join(nas, 'plain/Makefile')])
    await answer(late, 'deny')
    assert.match(await plain.result, /Denied/)
    assert.deepEqual(onNas(), ['app', 'unasked'])
  })

  test('the source is shown by its real path, and must still be what was shown', async () => {
    await rule({ write: 'ask' })
    world.put('notes', 'payroll', 'grows', 'app/Makefile')
    sh('ln -s notes link')
    for (const [from, real, change] of [
      ['link', 'notes', 'ln -sf payroll link'],
      ['grows', 'grows', 'rm grows && mkdir grows && touch grows/a'],
      ['app', 'app', 'touch app/.envrc'],
    ]) {
      const question = await world.ask(guest, ...toNas(from))
      assert.equal(question.copy.path, path.join(world.workspace, real))
      sh(change)
      await answer(question)
      assert.match(await question.result, /Refused \(approval\): the file, folder or script changed/)
    }
    assert.deepEqual(onNas(), [])
  })

  test('a source that has lost files since it was counted is not passed off as whole', async () => {
    await rule({ write: 'ask' })
    world.put('photos/a', 'photos/b')
    const question = await world.ask(guest, ...toNas('photos'))
    sh('rm photos/b')
    await answer(question)
    assert.match(await question.result, /: 1 file, 8 bytes\. The source lost files meanwhile: it had 2/)
  })

  test('far more than the approver was shown does not arrive', async () => {
    await rule({ write: 'ask' })
    world.put('small')
    const question = await world.ask(guest, ...toNas('small'))
    fs.truncateSync(path.join(world.workspace, 'small'), 64 * MIB)
    await answer(question)
    assert.match(await question.result, /^Error \(LIMIT\): .*grew/)
    await until(() => onNas().length === 0, 'the draft to go')
  })
})

describe('a long copy', () => {
  before(() => world.host.reload({ foregroundMs: 300 }))
  after(() => world.host.reload(PATIENT))
  beforeEach(async () => {
    await setUp()
    fs.writeFileSync(path.join(world.workspace, 'big'), randomBytes(12 * MIB))
    await world.host.environment.open('nas', 'test')
  })

  const reportsOf = (id) => world.host.requests.filter(({ text }) => /Automatic report/.test(text) && text.includes(id))
  const job = (action, id) => ['machine_job', { action, id }]
  const isTidy = () => until(() => onNas().length === 0, 'the draft to go')

  /** Starts a copy, and holds up its link in the middle while `meanwhile` runs. Gives its id. */
  async function whileStuck(chat, meanwhile) {
    const result = chat.call(...toNas('big'))
    const id = result.then((text) => /^Job (copy-\w+) .* in the background/.exec(text)?.[1] ?? assert.fail(text))
    await proxy.after('up', MIB, () => proxy.hold(async () => meanwhile(await id)))
    return id
  }

  test('lets the turn go on, shows as a job, and wakes the model at its end', async () => {
    const id = await whileStuck(boss, async (id) => {
      const [list, again, putBack] = await boss.run(job('list'), toNas('big'), undo({ machine: 'local' }))
      assert.match(list, /^Job copy-\w+ \(copying big on local to big on nas\) has sent .+ of 12\.0 MB\.$/)
      assert.match(again, new RegExp(`^Job ${id} .*Do not repeat`))
      assert.match(putBack, new RegExp(`^Nothing was undone.*kill ${id}`))
      assert.ok(!onNas().includes('big'))
    })
    await until(() => reportsOf(id).length, 'the report')
    assert.match(reportsOf(id)[0].text, /has ended\. Its result:\n\| Copied big on local to big on nas: 12\.0 MB\./)
    await until(() => saidTo(boss).endsWith('ok'), 'the woken turn')
    await boss.call(...undo())
    assert.deepEqual(onNas(), [])
  })

  test('is killed by the model, but not from another conversation', async () => {
    await whileStuck(boss, async (id) => {
      assert.match(await guest.call(...job('kill', id)), /has no copy/)
      assert.match(await boss.call(...job('kill', id)), /has ended\.\nError \(CANCELLED\).*\nNothing of the copy was kept/)
      assert.equal(await boss.call(...job('list')), 'This conversation has no jobs here.')
      assert.doesNotMatch(world.host.prompt, new RegExp(id))
    })
    await isTidy()
  })

  test('is listed in chat, keeps machine.undo from an earlier turn, and is cancelled by its owner alone', async () => {
    const name = world.newGroup()
    const [own, other] = [guest.in(name), (await world.newUser(1)).in(name)]
    await own.call('machine_write', { path: 'earlier', content: 'a' })
    const id = await whileStuck(own, async (id) => {
      const line = new RegExp(`^- ${id} \\[.+ of 12\\.0 MB] local: big → nas: big$`, 'm')
      assert.match(await own.say('machine.jobs'), line)
      assert.match(await own.say('machine.undo'), new RegExp(`^Nothing was undone.*${id}`, 's'))
      assert.match(await boss.say(`machine.undo ${id}`), /has no copy/)
      assert.match(await other.say(`machine.undo ${id}`), /another person's/)
      assert.match(await own.say(`machine.undo ${id}`), /^Cancelled/)
    })
    await isTidy()
    assert.equal(world.read('earlier'), 'a')
    await own.run()
    assert.match(world.host.prompt, new RegExp(`Job ${id} .*\n\\| \\[A person in the chat cancelled`))
    assert.match(await own.say('machine.jobs'), /no jobs/)
  })

  test('that waits for its turn does not run unasked once writes have come to ask', async () => {
    world.put('a')
    const isRefused = async () => (await world.host.environment.audit({ action: 'machine_copy', limit: 6 }))
      .some(({ rule }) => rule === 'rules-changed')
    await proxy.hold(async () => {
      await guest.run(['0', '1', '2'].map((to) => toNas('a', to)))
      await rule({ write: 'ask' })
    })
    await until(isRefused, 'the refusal')
    await until(() => onNas().filter((name) => /^\d$/.test(name)).length === 2, 'the first two to arrive')
  })

  for (const command of ['chatluna.chat.stop', 'machine.reset local']) {
    test(`is cancelled by ${command}, which the next prompt says`, async () => {
      const id = await whileStuck(boss, () => boss.say(command))
      await isTidy()
      await boss.run()
      assert.match(world.host.prompt, new RegExp(`Job ${id} .*\n\\| Error \\(CANCELLED\\)`))
      assert.equal(reportsOf(id).length, 0)
    })
  }

  test('is cut short by a reload, which the next prompt says', async () => {
    const id = await whileStuck(boss, () => world.host.reload())
    await isTidy()
    await boss.run()
    assert.match(world.host.prompt, new RegExp(`Job ${id} .* was cut short by a restart`))
  })

  test('of someone who cannot approve waits for their others, and the seventeenth is refused', async () => {
    world.put('a')
    await proxy.hold(async () => {
      const results = await guest.run(Array.from({ length: 17 }, (_, index) => toNas('a', `${index}`)))
      const countOf = (pattern) => results.filter((result) => pattern.test(result)).length
      assert.deepEqual([/has sent/, /waiting for earlier copies/, /has 16 copies under way/].map(countOf), [2, 14, 1])
    })
    await until(() => onNas().filter((name) => /^\d+$/.test(name)).length === 16, 'all to arrive')
  })
})
