const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { startService, until } = require('../../support/service')
const { cachedRunners, proxyFor, runnerFolder, sshdFor, useBot } = require('./setup')

const bot = useBot()
/** More than a login sends, and less than any runner. */
const UPLOAD_BYTES = 50_000

const noexec = (folder) => [`mount --bind ${folder} ${folder}`, `mount -o remount,bind,noexec ${folder}`]
const output = async (machine, command) => (await machine.exec({ command })).stdout

/** A server on which `program` is this script. */
function sshdWithProgram(t, program, script) {
  return sshdFor(t, {
    prepare({ folder }) {
      fs.writeFileSync(path.join(folder, program), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
      return [`mount --bind ${folder}/${program} /usr/bin/${program}`]
    },
  })
}

async function assertRunsFrom(t, config, folder) {
  assert.equal(await output(await bot.open(t, config), 'echo ok'), 'ok\n')
  assert.equal(cachedRunners(folder).length, 1)
}

test('the runner is uploaded once, into a private folder, and again if it is damaged', async (t) => {
  const sshd = await sshdFor(t)
  const { proxy, config } = await proxyFor(t, sshd)
  async function uploads() {
    const before = proxy.traffic.up
    await bot.environment.test(config)
    return proxy.traffic.up - before > UPLOAD_BYTES
  }
  assert.deepEqual([await uploads(), await uploads()], [true, false])
  const { mode, uid } = fs.statSync(runnerFolder(sshd))
  assert.deepEqual([mode & 0o777, uid], [0o700, sshd.uid])

  const [cached] = cachedRunners(runnerFolder(sshd))
  const whole = fs.readFileSync(cached)
  for (const damaged of [whole.subarray(0, -1), Buffer.alloc(whole.length)]) {
    fs.rmSync(cached)
    fs.writeFileSync(cached, damaged, { mode: 0o700 })
    fs.chownSync(cached, sshd.uid, sshd.uid)
    assert.deepEqual([await uploads(), await uploads()], [true, false])
    assert.ok(whole.equals(fs.readFileSync(cached)))
  }
})

test('old copies go, but not the state, nor a version that another bot runs', async (t) => {
  const sshd = await sshdFor(t)
  const machine = await bot.open(t, sshd.config)
  const job = await machine.startJob({ command: 'echo $$ >pid; exec sleep 300' })
  const pid = () => output(machine, 'cat pid')
  await until(pid, 'the job to start')
  const livePid = (await pid()).trim()
  const host = (await output(machine, 'uname -n')).trim()
  const kept = ['runner-used', `runner-used.${livePid}.${host}`, 'runner-far', 'runner-far.99999.another-host']
  const folder = runnerFolder(sshd)
  for (const name of [...kept, 'runner-old', 'runner-ended', `runner-ended.99999.${host}`]) {
    fs.writeFileSync(path.join(folder, name), '')
  }
  await bot.environment.test(sshd.config)
  assert.deepEqual(fs.readdirSync(folder).filter((name) => /^runner-[a-z]+\b/.test(name)).sort(), kept.sort())
  assert.deepEqual((await machine.jobs()).map(({ id, state }) => [id, state]), [[job.id, 'running']])
})

test('a running runner does not need the cached copy', async (t) => {
  const sshd = await sshdFor(t)
  const machine = await bot.open(t, sshd.config)
  fs.rmSync(cachedRunners(runnerFolder(sshd))[0])
  assert.equal(await output(machine, 'echo ok'), 'ok\n')
})

test('bots that upload at once do not collide', async (t) => {
  const sshd = await sshdFor(t)
  const other = await startService()
  t.after(() => other.stop())
  const bots = [bot, other, bot, other, bot, other]
  const results = await Promise.all(bots.map(({ environment }) => environment.test(sshd.config)))
  assert.deepEqual(results.map(({ root }) => root), bots.map(() => sshd.workspace))
  assert.equal(cachedRunners(runnerFolder(sshd)).length, 1)
  assert.deepEqual(fs.readdirSync(sshd.temp), [])
})

test('an upload does not write into a runner that another bot has just cached', async (t) => {
  const cacheFirst = 'echo other >~/other; link ~/other "${1%%.[0-9]*}"; exit 1'
  const sshd = await sshdWithProgram(t, 'ln', cacheFirst)
  await assertRunsFrom(t, sshd.config, runnerFolder(sshd))
  assert.equal(fs.statSync(path.join(sshd.home, 'other')).size, 'other\n'.length)
})

test('runnerDir and the workspace may have ~ and any characters', async (t) => {
  const sshd = await sshdFor(t, { shell: '/usr/bin/fish' })
  const name = '执行 \'$(exit)\' "!\\ *'
  sshd.makeFolder('home', `work ${name}`)
  const config = { ...sshd.config, root: `~/work ${name}`, runnerDir: `~/${name}/new` }
  await assertRunsFrom(t, config, runnerFolder(sshd, path.join(sshd.home, name, 'new')))
})

for (const [title, options] of Object.entries({
  'there is no home': { homeless: true },
  'the home is noexec': { prepare: ({ home }) => noexec(home) },
  'the home is full': {
    prepare: ({ home }) => [`mkdir ${home}/.cache`, `mount -t tmpfs -o size=16k tmpfs ${home}/.cache`],
  },
})) {
  test(`the runner goes to the temp folder when ${title}`, async (t) => {
    const sshd = await sshdFor(t, options)
    await assertRunsFrom(t, sshd.config, runnerFolder(sshd, sshd.temp))
  })
}

test('the runner stays out of a workspace that is the home, even by a link', async (t) => {
  const sshd = await sshdFor(t)
  fs.symlinkSync(sshd.home, path.join(sshd.folder, 'link'))
  for (const root of ['~', '~/', path.join(sshd.folder, 'link')]) {
    await assertRunsFrom(t, { ...sshd.config, root }, runnerFolder(sshd, sshd.temp))
  }
  assert.equal(fs.existsSync(path.join(sshd.home, '.cache')), false)
})

test('the runner\'s folder is protected in a workspace that is the whole disk', async (t) => {
  const sshd = await sshdFor(t)
  const machine = await bot.open(t, { ...sshd.config, root: '/' })
  const [runner] = cachedRunners(runnerFolder(sshd))
  assert.equal((await machine.resolve(path.resolve(runnerFolder(sshd), runner))).zone, 'protected')
  assert.equal((await machine.resolve(sshd.workspace)).zone, 'inside')
})

test('a folder that another account made, or a link, is passed over with a warning', async (t) => {
  const sshd = await sshdFor(t)
  const [foreign, linked] = ['foreign', 'linked'].map((name) => sshd.makeFolder(name))
  fs.mkdirSync(runnerFolder(sshd, foreign))
  fs.chmodSync(runnerFolder(sshd, foreign), 0o777)
  fs.symlinkSync(sshd.workspace, runnerFolder(sshd, linked))
  for (const runnerDir of [foreign, linked]) {
    const { warnings } = await bot.environment.test({ ...sshd.config, runnerDir })
    assert.deepEqual(warnings.map(({ reason }) => reason), ['ssh.runner-dir-skipped'])
    assert.match(warnings[0].message, /not the account's own/)
    assert.deepEqual(fs.readdirSync(runnerFolder(sshd, runnerDir)), [])
  }
})

test('with no usable folder, the error names each cause and runnerDir, which cures it', async (t) => {
  const sshd = await sshdFor(t, {
    prepare: ({ folder, home }) => [
      `mount --bind ${folder} ${folder}`, 'mount --rbind /tmp /tmp', 'mount -o remount,bind,ro /tmp',
      ...noexec(home), ...noexec('/var/tmp'),
    ],
  })
  await assert.rejects(bot.environment.test(sshd.config), {
    code: 'UNSUPPORTED',
    reason: 'ssh.no-runner-folder',
    step: 'runner',
    message: /runnerDir.*\.cache: it does not allow execution; \/var\/tmp: it does not .*; \/tmp: it is not writable/,
  })
  const runnerDir = sshd.makeFolder('programs')
  await assertRunsFrom(t, { ...sshd.config, runnerDir }, runnerFolder(sshd, runnerDir))
})

for (const [program, lack] of [['head', 'head -c'], ['ln', 'hard links']]) {
  test(`the runner arrives on a server without ${lack}`, async (t) => {
    const sshd = await sshdWithProgram(t, program, 'exit 1')
    await assertRunsFrom(t, sshd.config, runnerFolder(sshd))
  })
}

for (const uname of ['FreeBSD amd64', 'Linux mips', 'MINGW64_NT-10.0 x86_64']) {
  test(`${uname} is refused by name`, async (t) => {
    const sshd = await sshdWithProgram(t, 'uname', `echo ${uname}`)
    await assert.rejects(bot.environment.test(sshd.config), {
      code: 'UNSUPPORTED', reason: 'ssh.unsupported-platform', step: 'runner', message: new RegExp(uname),
    })
  })
}
