const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { describe, test } = require('node:test')
const { installRunner, startRunner } = require('../../support/bare-runner')
const { LANDLOCK_CALLS, oldKernel } = require('../../support/old-kernel')
const { temporaryFolder } = require('../../support/service')

const ROOT_USER = 0
const ORDINARY_USER = 54321
/** As the tools ask for it. */
const CONFINED = { confine: true, accountHome: true }

const FILES = {
  'out/note': 'public\n',
  'koishi/koishi.yml': 'secret\n',
  'koishi/node_modules/.bin/tool': '#!/bin/sh\necho secret\n',
  'home/.ssh/id_ed25519': 'secret\n',
  'home/.gitconfig': '[user]\nname = "The \\"Test\\" Account"\nemail = test@example.com\n[http]\nproxy = secret\n',
  'home/.kit/bin/tool': '#!/bin/sh\ncat "${0%/*}/../lib/answer"\n',
  'home/.kit/lib/answer': 'from the toolchain\n',
  'home/.kit/credentials': 'secret\n',
}

/** A host in miniature. `$BASE` names its folder in commands, and the workspace lies in Koishi's. */
async function startHost(t, { uid = ROOT_USER, kernel, session } = {}) {
  const base = temporaryFolder()
  for (const [name, text] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(base, name)), { recursive: true })
    fs.writeFileSync(path.join(base, name), text, { mode: 0o755 })
  }
  const program = installRunner(path.join(base, 'koishi/runner'))
  execFileSync('chown', ['-R', `${uid}:${uid}`, base])
  const PATH = `${base}/koishi/node_modules/.bin:${base}/home/.kit/bin:/usr/bin:/bin:${process.env.PATH}`
  const runner = await startRunner(
    t,
    [...kernel ? oldKernel(kernel) : [], program],
    { root: `${base}/koishi/work`, createRoot: true, protectedPaths: [`${base}/koishi`], ...session },
    { uid, gid: uid, cwd: base, env: { PATH, HOME: `${base}/home`, BASE: base } },
  )

  /** The command's stdout. It must succeed. */
  async function allowed(command, options) {
    const { exitCode, stdout, stderr } = await runner.exec({ command: `set -e; ${command}`, ...CONFINED, ...options })
    assert.equal(exitCode, 0, `${command}: ${stderr}`)
    return stdout
  }

  /** The command must fail when confined, and only because of that. */
  async function blocked(command, options) {
    const { exitCode, stdout, stderr } = await runner.exec({ command, ...CONFINED, ...options })
    assert.notEqual(exitCode, 0, command)
    assert.match(stderr, /Permission denied|not permitted|cross-device/, command)
    assert.doesNotMatch(stdout, /secret/)
    await allowed(command, { ...options, confine: false })
  }

  return { ...runner, base, allowed, blocked }
}

async function listen(t, address) {
  const server = net.createServer((socket) => socket.destroy())
  server.listen({ path: address, writableAll: address[0] !== '\0' })
  await once(server, 'listening')
  t.after(() => server.close())
}

const python = (code) => `python3 -c 'import os, socket; ${code}'`

function boundaryTests(setup) {
  test('a command writes in its workspace and scratch folders, and nowhere else', async (t) => {
    const { allowed, blocked, base, facts } = await startHost(t, setup)
    assert.equal(facts.canConfine, true)
    await allowed('mkdir a b; echo x >a/f; mv a/f b; rm -r a b; echo x >"$(mktemp)"; echo x >/dev/null')
    await allowed('echo x >$XDG_CACHE_HOME/f')
    await blocked('echo x >$BASE/out/new')
    await blocked('echo x >~/f')
    await blocked('echo x >here', { cwd: `${base}/out` })
    await blocked('ln -sfn $BASE/out link; echo x >link/through')
    await blocked('echo x >../koishi.db')
    await blocked(python('os.truncate(os.environ["BASE"] + "/out/note", 0)'))
    await blocked('rm $BASE/out/note')
  })

  test('a command reads outside, but nothing that is protected', async (t) => {
    const { allowed, blocked } = await startHost(t, setup)
    assert.equal(await allowed('cat $BASE/out/note'), 'public\n')
    await blocked('cat ../koishi.yml')
    await blocked('cat $BASE/home/.ssh/id_ed25519')
    await blocked('ln -sf ../koishi.yml soft; cat soft')
    await blocked('ln ../koishi.yml hard')
    await blocked('cat /proc/$PPID/environ')
    await blocked('cat /proc/$PPID/root$BASE/koishi/koishi.yml')
  })

  test('a command reaches no unix socket outside', async (t) => {
    const { blocked, base } = await startHost(t, setup)
    await listen(t, `${base}/out/socket`)
    await blocked(python(`socket.socket(socket.AF_UNIX).connect("${base}/out/socket")`))
    const abstract = base.padEnd(107, '-')
    await listen(t, `\0${abstract}`)
    await blocked(python(`socket.socket(socket.AF_UNIX).connect("\\0${abstract}")`))
  })

  test('a command reaches no job\'s terminal, not even a confined one of its own conversation', async (t) => {
    const { allowed, blocked, base, call } = await startHost(t, setup)
    await allowed('true')
    const script = 'echo $$ $PPID $(tty) >where; exec sleep 300'
    const request = { conversation: 'first', confine: true, tty: { columns: 80, rows: 24 }, timeoutMs: 60_000 }
    const { reply: { id } } = await call({ ...request, method: 'job.start', scriptBytes: script.length }, script)
    const where = await allowed('until [ -s where ]; do sleep 0.05; done; cat where')
    const [shell, supervisor, device] = where.trim().split(' ')

    await blocked(python('socket.socket(socket.AF_UNIX).connect("socket")'), {
      cwd: `${base}/koishi/runner/state/test/jobs/first.${id}`,
    })
    for (const file of [device, `/proc/${shell}/fd/0`, `/proc/${supervisor}/root${device}`, '/dev/ptmx']) {
      for (const mode of ['O_RDONLY', 'O_WRONLY']) await blocked(python(`os.open("${file}", os.${mode} | os.O_NOCTTY)`))
    }
    await blocked(`for file in /proc/${supervisor}/fd/*; do if true <$file; then exit 0; fi; done; exit 1`)
    assert.deepEqual(fs.readdirSync(`/proc/${shell}/fd`), ['0', '1', '2'])
    await call({ method: 'job.kill', conversation: 'first', id })
  })
}

function toolTests(setup) {
  test('git works, with the identity of the account and none of its secrets', async (t) => {
    const { allowed } = await startHost(t, setup)
    const log = await allowed('git init -q; echo x >f; git add f; git commit -qm one; git log --format="%an %ae"')
    assert.equal(log, 'The "Test" Account test@example.com\n')
    assert.doesNotMatch(await allowed('git config --list'), /secret/)
  })

  test('Python, Node, ps, tar and the shell\'s own devices work', async (t) => {
    const { allowed } = await startHost(t, setup)
    assert.equal(await allowed(python('import multiprocessing as m; print(m.Pool(1).map(abs, [-1]))')), '[1]\n')
    assert.equal(await allowed('node -p "process.memoryUsage() && child_process.execSync(\'echo 2\') + 3"'), '2\n3\n')
    assert.match(await allowed('ps -p $$ -o comm=; ls / /etc'), /^bash\n/)
    await allowed('echo x >f; tar -cf f.tar --owner 7 f; tar -xf f.tar')
    assert.equal(await allowed('cat <(echo a); echo b | cat /dev/stdin >>/dev/stdout'), 'a\nb\n')
  })
}

for (const [account, uid] of [['root', ROOT_USER], ['an ordinary user', ORDINARY_USER]]) {
  describe(`confinement as ${account}`, () => {
    boundaryTests({ uid })
    toolTests({ uid })

    test('a toolchain on PATH runs, and what lies beside it stays hidden', async (t) => {
      const { allowed, blocked } = await startHost(t, { uid })
      assert.equal(await allowed('tool'), 'from the toolchain\n')
      await blocked('cat $BASE/home/.kit/credentials')
      await blocked('echo >>$BASE/home/.kit/lib/answer')
    })

    test('a command gains no privilege, and sends no signal outside', async (t) => {
      const { allowed, blocked, child } = await startHost(t, { uid })
      const status = await allowed('grep -E "CapPrm|NoNewPrivs" /proc/self/status')
      assert.match(status, uid === ROOT_USER ? /^CapPrm:\t0+2\nNoNewPrivs:\t1\n$/ : /^CapPrm:\t0+\nNoNewPrivs:\t1\n$/)
      await blocked(`kill -0 ${child.pid}`)
    })
  })
}

for (const landlockAbi of [1, 4]) {
  describe(`confinement with Landlock ABI ${landlockAbi}`, () => {
    boundaryTests({ kernel: { landlockAbi } })
    toolTests({ kernel: { landlockAbi } })

    test('a datagram pair, which could be aimed at a socket outside, is refused', async (t) => {
      const { allowed, blocked } = await startHost(t, { kernel: { landlockAbi } })
      await blocked(python('socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)'))
      await allowed(python('socket.socketpair(); socket.socket()'))
    })
  })
}

test('root works in a workspace that another user owns, and opens no device of its own making', async (t) => {
  const { allowed, blocked, base } = await startHost(t)
  fs.chownSync(`${base}/koishi/work`, ORDINARY_USER, ORDINARY_USER)
  await allowed('echo x >f')
  await blocked('mknod null c 1 3')
})

test('conversations see neither each other\'s workspaces nor each other\'s scratch folders', async (t) => {
  const { allowed, blocked } = await startHost(t, { session: { perConversation: true } })
  const folders = '{$PWD,$XDG_CACHE_HOME,$PRIVATE_HOME,$TMPDIR}'
  const files = await allowed(`for f in ${folders}/f; do echo secret >$f; echo $f; done`)
  for (const file of files.trim().split('\n')) {
    await allowed(`cat ${file}`)
    await blocked(`cat ${file}`, { conversation: 'second' })
  }
})

test('the rules follow files that appear, and a workspace that is made anew', async (t) => {
  const { allowed, blocked } = await startHost(t)
  await allowed('true')
  await allowed('echo new >$BASE/fresh; echo secret >$BASE/home/.token; rm -r $PWD', { confine: false })
  assert.equal(await allowed('cat $BASE/fresh; echo x >f'), 'new\n')
  await blocked('cat $BASE/home/.token')
})

const SECRET_SETTINGS = {
  '.gitconfig': `# secret\n[user]\nname = Kept ; secret\npassword = secret\npin = secret
    [core]\ngithubToken = secret\n[commit-ai]\nkey = secret
    [http "https://a.example"]\nextraHeader = secret \\\nsslVerify = secret
    [url "https://me:secret@a.example/"]\ninsteadOf = a:\n[alias]\nup = !curl -u secret
    [core]\nsshCommand = sshpass -p secret ssh
    [credential]\nhelper = "!echo secret"\n[sendemail]\nsmtpPass = secret\n[http]\nproxy = me:secret@proxy:80\n`,
  '.npmrc': 'registry=https://a.example/0123456789secret/npm/\n_auth=secret\n//a.example/:_password=secret|tag'
    + '\ntag=Kept\n',
  '.yarnrc': '"//a.example/:_authToken" secret\n',
  '.pip/pip.conf': '[global]\nindex-url = https://me:a/secret@Kept/?key=secret\nother = a\n  timeout = secret\n',
  '.cargo/config.toml': '[registries.a]\nindex = "Kept"\ntoken = "secret"\n[registries]\nb = {\ntoken = "secret" }\n'
    + '[env]\nA = "secret"\n',
  '.cargo/credentials.toml': 'secret',
  '.condarc': 'channels:\n  - https://a.example/t/tk-0123abcd-4567-secret/main\n',
  '.config/go/env': 'GOPROXY=https://secret@Kept,direct\nGOAUTH=secret\n',
  '.config/uv/uv.toml': '[[index]]\nurl = "https://me:secret@Kept"\npassword = "secret"\n',
  '.config/git/credentials': 'secret',
  '.local/share/keyrings/a': 'secret',
  '.local/lib/app/a': 'secret',
  '.m2/settings.xml': `<settings a="secret"><!-- <mirrors>secret</mirrors> -->
    <servers><server><password><![CDATA[></password>secret]]></password></server></servers>
    <profiles><profile><id>Kept</id><properties><a>secret</a></properties></profile>
    </profiles><proxies><proxy><password>secret</password></proxy></proxies></settings>`,
}

function writeHome(base, files) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(`${base}/home/${name}`), { recursive: true })
    fs.writeFileSync(`${base}/home/${name}`, text)
  }
}

test('the copies of settings hold no secret, and no command can change them', async (t) => {
  const { allowed, blocked, base } = await startHost(t)
  writeHome(base, SECRET_SETTINGS)
  const copies = await allowed('find "${GIT_CONFIG_GLOBAL%/*}" -type f -exec cat {} +')
  assert.doesNotMatch(copies, /secret/)
  assert.equal(copies.match(/Kept/g).length, 7, copies)
  for (const name of Object.keys(SECRET_SETTINGS)) await blocked(`cat ~/${name}`)
  await blocked('echo >>"${GIT_CONFIG_GLOBAL:-f}"')
})

test('a password in a section of git\'s that is otherwise kept closes the file', async (t) => {
  const { allowed, blocked, base } = await startHost(t)
  writeHome(base, { '.gitconfig': '[user]\nname = Kept\npassword = secret\n', '.m2/settings.xml': '<' })
  assert.equal(await allowed('git config --global --list'), 'user.name=Kept\n')
  await blocked('cat ~/.gitconfig')
})

test('git heeds a hidden ignore list that a readable include names', async (t) => {
  const { allowed, base } = await startHost(t)
  writeHome(base, {
    '.gitconfig': '[include]\npath = dotfiles/git\n',
    'dotfiles/git': '[core]\nexcludesFile = ~/.gitignore_global\n',
    '.gitignore_global': '.env\n',
  })
  assert.equal(await allowed('git init -q r; cd r; touch a .env; git add -A; git ls-files'), 'a\n')
})

test('without accountHome, HOME is private and writable, and has only git\'s name and email', async (t) => {
  const { allowed, blocked, base } = await startHost(t)
  writeHome(base, { '.config/git/config': '[commit]\ngpgsign = true\n' })
  const own = { accountHome: undefined }
  await allowed('mkdir ~/.tool; echo kept >~/.tool/f; git config --global core.abbrev 9', own)
  assert.equal(
    await allowed('git config --global --list; echo "[$XDG_CONFIG_HOME$CARGO_HOME]"', own),
    'user.name=The "Test" Account\nuser.email=test@example.com\ncore.abbrev=9\n[]\n',
  )
  await blocked('cat $BASE/home/.ssh/id_ed25519', own)
  assert.equal(await allowed('cat $PRIVATE_HOME/.tool/f; echo ~'), `kept\n${base}/home\n`)
})

test('Python\'s packages and the caches of the private home stay in use beside the account\'s home', async (t) => {
  const { allowed } = await startHost(t)
  await allowed(`site=$(python3 -m site --user-site); mkdir -p $site ~/.cache
    echo 'print(42)' >$site/mine.py; echo model >~/.cache/f`, { accountHome: undefined })
  assert.equal(await allowed('python3 -m mine; cat $XDG_CACHE_HOME/f'), '42\nmodel\n')
})

test('a settings file is closed again once it gains a secret, and is never opened if it is protected', async (t) => {
  const { allowed, blocked, base } = await startHost(t, { session: { protectedPaths: ['~/.gitconfig'] } })
  writeHome(base, { '.npmrc': 'fund=false\n', '.gitconfig': '[user]\nname = Hidden\n' })
  assert.equal(await allowed('cat ~/.npmrc; git config --global --list'), 'fund=false\n')
  fs.appendFileSync(`${base}/home/.npmrc`, '_auth=secret\n')
  await blocked('cat ~/.npmrc')
  await blocked('cat ~/.gitconfig')
})

test('what a command writes in its workspace cannot make a secret pass for an ignore list', async (t) => {
  const { allowed, blocked, base } = await startHost(t)
  const work = `${base}/koishi/work`
  writeHome(base, { '.gitconfig': `[core]\nexcludesFile = ${work}/ignore\n[include]\npath = ${work}/more\n` })
  await allowed('ln -s ~/.ssh/id_ed25519 ignore; printf "[core]\\nattributesFile = ~/.kit/credentials" >more')
  await blocked('cat ~/.ssh/id_ed25519')
  await blocked('cat ~/.kit/credentials')

  const shared = `/dev/shm/more-${process.pid}`
  t.after(() => fs.rmSync(shared, { force: true }))
  await allowed(`mv more ${shared}; ln -s ${shared} more`)
  await blocked('cat ~/.kit/credentials')
})

test('TMPDIR is short, avoids a folder that another user made, and comes back after a cleaning', async (t) => {
  const uid = 1_000_000 + process.pid
  const [taken, other] = ['/tmp', '/var/tmp'].map((folder) => `${folder}/chatluna-scratch-${uid}`)
  t.after(() => [taken, other].forEach((folder) => fs.rmSync(folder, { recursive: true, force: true })))
  fs.mkdirSync(taken)
  fs.chmodSync(taken, 0o777)
  const { allowed } = await startHost(t, { uid })
  const folder = await allowed('echo x >$TMPDIR/f; printf $TMPDIR')
  assert.ok(folder.startsWith(`${other}/`) && folder.length <= 60, folder)
  assert.deepEqual([fs.readdirSync(taken), fs.statSync(other).mode & 0o777], [[], 0o700])
  fs.rmSync(other, { recursive: true })
  assert.equal(await allowed('cat $TMPDIR/f'), 'x\n')

  fs.symlinkSync('/gone', `${other}/old`)
  await (await startHost(t, { uid })).allowed('true')
  assert.equal(fs.readdirSync(other).includes('old'), false)
  assert.ok(fs.existsSync(folder))
})

test('scratch folders that have long been unused are removed', async (t) => {
  const { allowed, base } = await startHost(t)
  const scratch = `${base}/koishi/runner/state/test/scratch`
  for (const [conversation, days] of [['silent', 31], ['recent', 29]]) {
    fs.mkdirSync(`${scratch}/${conversation}/home`, { recursive: true })
    const usedAt = new Date(Date.now() - days * 24 * 3_600_000)
    fs.utimesSync(`${scratch}/${conversation}`, usedAt, usedAt)
  }
  await allowed('true')
  assert.deepEqual(fs.readdirSync(scratch).sort(), ['first', 'recent'])
})

test('a job stays confined after its promotion', async (t) => {
  const { exec, call } = await startHost(t)
  const { jobId } = await exec({ command: 'sleep 0.3; cat ../koishi.yml', confine: true, promoteAfterMs: 1 })
  assert.equal((await call({ method: 'job.wait', conversation: 'first', id: jobId })).reply.exitCode, 1)
})

for (const [title, reason, setup] of [
  ['the kernel has no Landlock', 'confine.no-landlock', { kernel: { without: LANDLOCK_CALLS } }],
  ['Landlock answers but cannot be enforced', 'confine.failed', { kernel: { without: ['landlock_restrict_self'] } }],
  ['the workspace is the home folder', 'confine.workspace-holds-protected', { session: { root: '~' } }],
]) {
  test(`where ${title}, the facts say why and only unconfined commands run`, async (t) => {
    const { facts, exec } = await startHost(t, setup)
    assert.deepEqual([facts.canConfine, facts.confineProblem.reason], [false, reason])
    await assert.rejects(exec({ command: 'touch ran', confine: true }), { code: 'UNSUPPORTED', reason })
    assert.equal((await exec({ command: 'test -e ran || echo works' })).stdout, 'works\n')
  })
}
