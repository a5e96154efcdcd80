const assert = require('node:assert/strict')
const fs = require('node:fs')
const { describe, test } = require('node:test')
const { LANDLOCK_CALLS } = require('../../support/old-kernel')
const { smallDisk } = require('../../support/small-disk')
const { assertNothingChanges, startHost } = require('./read-only/host')

const ACCOUNTS = { 'root': 0, 'an ordinary user': 54321 }
/** 7 and 8 add nothing that the profile uses. The last is this kernel's own. */
const LANDLOCK_ABIS = [1, 2, 3, 4, 5, 6, undefined]

const python = (code) => `/usr/bin/python3 -c 'import os, mmap, threading, time; ${code}'`

for (const [account, uid] of Object.entries(ACCOUNTS)) {
  for (const landlockAbi of LANDLOCK_ABIS) {
    test(`as ${account} with Landlock ABI ${landlockAbi ?? 'as it is'}, nothing can be changed`, async (t) => {
      const { allowed, blocked, ...host } = await startHost(t, { uid, kernel: landlockAbi && { landlockAbi } })
      assert.equal(host.facts.canReadOnly, true)
      await assertNothingChanges(host)
      await blocked('cat ../koishi.yml')
      assert.equal(await allowed('timeout 0.1 sleep 30 || echo $?; cat notes >"$(mktemp)"'), '124\n')
    })
  }

  describe(`a read-only command as ${account}`, () => {
    test('reads what the read tools can, and no secret', async (t) => {
      const { allowed, blocked } = await startHost(t, { uid, session: { env: { TOKEN: 'secret' } } })
      assert.equal(await allowed('cat notes $BASE/out/note ~/plain'), 'mine\npublic\nat home\n')
      await blocked('cat ~/.ssh/id_ed25519')
      await blocked('cat ~/.kit/bin/cat')
      await blocked('cat /proc/$PPID/environ')
      await blocked('cat /proc/$PPID/root$BASE/koishi/koishi.yml')
      assert.doesNotMatch(await allowed('env'), /secret/)
      assert.match(await allowed('env', { readOnly: false }), /TOKEN=secret/)
    })

    test('can make the everyday checks of a server', async (t) => {
      const { allowed } = await startHost(t, { uid })
      const commit = 'git -c user.name=A -c user.email=a@example.com commit -qm first'
      await allowed(`git init -q; git add notes; ${commit}; echo more >>notes`, { readOnly: false })
      for (const [command, expected] of [
        ['df -P .', /^Filesystem.*\n.+%/],
        ['nice ionice -c3 du -s $BASE/out', /^\d+\t/],
        ['find $BASE/out -type f | xargs grep -c public; ls -l ~; tail -n1 notes', /^1\n.* plain\nmore\n$/s],
        ['ps -p $$ -o comm=; free; uptime', /^bash\n.*Mem: +\d.*load average/s],
        ['top -bn1', /\d+ +.* top\n/],
        ['git log --format=%s; git status --short -uno; git diff', /^first\n M notes\n.*\+more\n$/s],
        ['seq 200000 | sort -S 100k -rn | sed -n 1p', /^200000\n$/],
        [python('import subprocess; print(subprocess.getoutput("echo 42"))'), /^42\n$/],
        ['ip addr show lo; ss -ltn', /inet 127\.0\.0\.1.*\nState/s],
        ['cat <(echo a) - <<<b >/dev/stdout; busybox sh -c "echo c | wc -l"', /^a\nb\n1\n$/],
      ]) {
        assert.match(await allowed(command), expected, command)
      }
    })

    test('has a scratch folder of its own, which goes with it', async (t) => {
      const { allowed, blocked, scratch } = await startHost(t, { uid })
      fs.mkdirSync(`${scratch}/1-abandoned`, { recursive: true })
      fs.chownSync(scratch, uid, uid)
      const folder = await allowed('cd $TMPDIR; mkdir -p a/b; echo x >a/f; mv a/f a/g; pwd')
      assert.ok(folder.startsWith(`${scratch}/`))
      await blocked(python('os.mkdir(os.environ.get("TMPDIR", ".") + "/unlistable", 0o300)'))
      assert.deepEqual(fs.readdirSync(scratch), [])
    })
  })
}

test('root cannot change the network, the host\'s name, the mounts or the kernel\'s settings', async (t) => {
  const { blocked } = await startHost(t, { before: ['unshare', '--net', '--uts', '--mount'] })
  await blocked('ip link set lo up')
  await blocked('ip addr add 192.0.2.1/32 dev lo')
  await blocked('echo 1 >/proc/sys/net/ipv4/ip_forward')
  await blocked('echo other >/proc/sys/kernel/hostname')
  await blocked(python('import socket; socket.sethostname("other")'))
  await blocked('busybox mount -t tmpfs none $BASE/out')
  await blocked('unshare --user true')
  await blocked('mknod ${TMPDIR:-.}/null c 1 3')
})

test('it is ended at its limits on memory, processes and scratch space', async (t) => {
  const { look, scratch } = await startHost(t)
  const hold = python('kept = b"x" * 200_000_000; time.sleep(30)')
  for (const [limitHit, command] of [
    ['memory', `${hold} & ${hold} & ${hold}`],
    ['processes', 'for i in $(seq 300); do sleep 30 & done; wait'],
    ['scratch', 'cd $TMPDIR; truncate -s 300M a b; sleep 30'],
    ['scratch', 'cd $TMPDIR; for i in $(seq 5000); do : >$i; done; sleep 30'],
    ['scratch', 'cd $TMPDIR; truncate -s 500M a; exec 3>b; rm b; head -c 20M /dev/zero >&3; sleep 30'],
    ['scratch', 'cd $TMPDIR; head -c 20M /dev/zero >b; exec 3<b; rm b; truncate -s 500M a; sleep 30'],
  ]) {
    const result = await look(command)
    assert.deepEqual([result.limitHit, result.signal], [limitHit, 'SIGKILL'], command)
  }
  assert.match((await look(python('bytearray(3 << 30)'))).stderr, /MemoryError/)
  assert.equal((await look('truncate -s 1G $TMPDIR/f; echo $(kill -l $?)')).stdout, 'XFSZ\n')
  assert.deepEqual(fs.readdirSync(scratch), [])
})

test('the kernel bounds the processes of an ordinary user, should the supervisor be too slow', async (t) => {
  const { allowed } = await startHost(t, { uid: ACCOUNTS['an ordinary user'] })
  const [limit, running] = (await allowed('ulimit -Hu; cut -d/ -f2 /proc/loadavg')).split(/\s/).map(Number)
  assert.ok(limit > running && limit < running + 1024, `${limit} beside ${running} threads`)
})

test('it leaves no job and no process, and records nothing', async (t) => {
  const { look, call, base } = await startHost(t)
  const left = await look('setsid sleep 300 & echo $!', { record: { id: 'a' } })
  assert.deepEqual([left.exitCode, left.jobId, left.changes], [0, undefined, undefined])
  assert.match(left.stderr, /leaves no job/)
  assert.equal(fs.existsSync(`/proc/${Number(left.stdout)}`), false)
  const slow = await look('sleep 30', { promoteAfterMs: 1, timeoutMs: 200 })
  assert.deepEqual([slow.timedOut, slow.jobId], [true, undefined])
  const job = { method: 'job.start', conversation: 'first', readOnly: true, scriptBytes: 4 }
  await assert.rejects(call(job, 'true'), { code: 'INVALID' })
  assert.deepEqual(fs.readdirSync(`${base}/koishi/work`), ['notes'])
})

test('it runs where the disk is too full for a scratch folder', async (t) => {
  const disk = smallDisk({ megabytes: 32, inodes: 64 })
  const { allowed, scratch } = await startHost(t, { runnerFolder: `${disk}/runner` })
  assert.throws(() => {
    for (let count = 0; ; count++) fs.mkdirSync(`${disk}/${count}`)
  }, { code: 'ENOSPC' })
  assert.match(await allowed(`df -i ${disk}`), /100%/)
  assert.equal(fs.existsSync(scratch), false)
})

test('it hides protected paths inside the workspace, where other commands cannot be confined', async (t) => {
  const { allowed, blocked, facts } = await startHost(t, { session: { root: '~' } })
  assert.deepEqual([facts.canConfine, facts.canReadOnly], [false, true])
  assert.equal(await allowed('cat plain'), 'at home\n')
  await blocked('cat .ssh/id_ed25519')
})

test('it reads such a workspace within a protected folder too', async (t) => {
  const { allowed, blocked } = await startHost(t, { session: { protectedPatterns: [{ base: '.', names: '*.key' }] } })
  await allowed('echo secret >a.key', { readOnly: false })
  assert.equal(await allowed('cat notes'), 'mine\n')
  await blocked('cat a.key')
  await blocked('cat ../koishi.yml')
})

test('it sees no other conversation\'s workspace', async (t) => {
  const { allowed, look } = await startHost(t, { session: { perConversation: true } })
  const file = (await allowed('echo secret >f; echo $PWD/f', { readOnly: false })).trim()
  assert.equal(await allowed(`cat ${file}`), 'secret\n')
  assert.match((await look(`cat ${file}`, { conversation: 'second' })).stderr, /Permission denied/)
})

for (const [title, setup] of [
  ['the kernel has no Landlock', { kernel: { without: LANDLOCK_CALLS } }],
  ['Landlock answers but cannot be enforced', { kernel: { without: ['landlock_restrict_self'] } }],
  ['no filter can be installed', { kernel: { without: ['prctl'] } }],
  ['a protected name could be in any folder', { session: { protectedPatterns: [{ names: '**/*.pem' }] } }],
  ['the target is a sandbox', { session: { isolated: true } }],
]) {
  test(`where ${title}, a read-only command is refused rather than run`, async (t) => {
    const { facts, look, base } = await startHost(t, setup)
    assert.equal(facts.canReadOnly, false)
    await assert.rejects(look('touch ran'), { code: 'UNSUPPORTED' })
    assert.equal(fs.existsSync(`${base}/koishi/work/ran`), false)
  })
}
