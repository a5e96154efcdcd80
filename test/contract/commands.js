const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const { test } = require('node:test')
const { assertHopEnded, uniqueSleep, writeHop } = require('../support/processes')
const { until } = require('../support/service')

const MIB = 1024 * 1024

function resultTests(fixture) {
  test('a command gives its stdout, stderr and exit status', async () => {
    const machine = await fixture.fresh()
    assert.deepEqual(await machine.exec({ command: 'echo out; echo err >&2; exit 3' }), {
      exitCode: 3, signal: null, timedOut: false, stdout: 'out\n', stderr: 'err\n', omittedBytes: 0,
    })
    assert.equal((await machine.exec({ command: '' })).exitCode, 0)
    assert.equal((await machine.exec({ command: '-no-such-program' })).exitCode, 127)
  })

  test('a shell that dies of a signal reports it, with no exit code', async () => {
    const machine = await fixture.fresh()
    const { exitCode, signal } = await machine.exec({ command: 'kill -TERM $$' })
    assert.deepEqual({ exitCode, signal }, { exitCode: null, signal: 'SIGTERM' })
  })

  test('a command starts in the workspace or its cwd, and nothing carries over', async () => {
    const machine = await fixture.fresh()
    await machine.exec({ command: 'mkdir "子 目录"; cd "子 目录"; export LEFT=1' })
    assert.equal((await machine.exec({ command: 'pwd; echo "[$LEFT]"' })).stdout, `${machine.root}\n[]\n`)
    assert.equal((await machine.exec({ command: 'pwd', cwd: '子 目录' })).stdout, `${machine.root}/子 目录\n`)
    await assert.rejects(machine.exec({ command: 'pwd', cwd: 'missing' }), { code: 'NOT_FOUND', message: /missing/ })
  })

  test('env is added as it is, and a bad name is refused', async () => {
    const machine = await fixture.fresh()
    const value = '$(x) "值"\n\'\\'
    assert.equal((await machine.exec({ command: 'printf %s "$VALUE"', env: { VALUE: value } })).stdout, value)
    await assert.rejects(machine.exec({ command: 'true', env: { 'A=B': 'c' } }), { code: 'INVALID' })
  })

  test('30 commands at once each get their own output', async () => {
    const machine = await fixture.fresh()
    const numbers = Array.from({ length: 30 }, (_, index) => index)
    const results = await Promise.all(numbers.map((number) => machine.exec({ command: `sleep 0.2; echo ${number}` })))
    assert.deepEqual(results.map(({ stdout }) => stdout), numbers.map((number) => `${number}\n`))
  })
}

const md5Line = (bytes) => `${createHash('md5').update(bytes).digest('hex')}  -\n`

function inputTests(fixture) {
  for (const size of [500 * 1024, 4 * MIB]) {
    test(`a script of ${size / 1024} KiB arrives byte for byte, apart from stdin`, async () => {
      const machine = await fixture.fresh()
      const line = '!! "双" \'单\' \\n $HOME `x` \u0001\u007f\t\r\n'
      const text = line.repeat(size / Buffer.byteLength(line) - 5)
      const start = `md5sum <<'END'\n${text}END\ncat; (true <&3) 2>/dev/null && echo leaked; exit 7 #`
      const command = start + 'x'.repeat(size - Buffer.byteLength(start))
      const { stdout, exitCode } = await machine.exec({ command, stdin: 'typed' })
      assert.deepEqual([stdout, exitCode], [`${md5Line(text)}typed`, 7])
    })
  }

  test('a script or stdin past its limit, or a NUL in a script, is refused', async () => {
    const machine = await fixture.fresh()
    await assert.rejects(machine.exec({ command: `touch ran #${'x'.repeat(4 * MIB - 10)}` }), { code: 'LIMIT' })
    await assert.rejects(machine.exec({ command: 'touch ran', stdin: Buffer.alloc(64 * MIB + 1) }), { code: 'LIMIT' })
    await assert.rejects(machine.exec({ command: 'touch ran', maxOutputBytes: 8 * MIB + 1 }), { code: 'INVALID' })
    await assert.rejects(machine.exec({ command: 'touch ran\0' }), { code: 'INVALID' })
    assert.equal(await machine.stat('ran'), undefined)
  })

  test('stdin is apart from the script, and need not be read', async () => {
    const machine = await fixture.fresh()
    const stdin = randomBytes(MIB)
    const { stdout } = await machine.exec({ command: 'md5sum\necho after', stdin })
    assert.equal(stdout, `${md5Line(stdin)}after\n`)
    assert.equal((await machine.exec({ command: 'echo unread', stdin })).stdout, 'unread\n')
  })

  test('a stream of 64 MiB reaches a command that has become a job before it reads', async () => {
    const machine = await fixture.fresh()
    const [block, hash] = [randomBytes(MIB), createHash('md5')]
    async function* stdin() {
      for (let index = 0; index < 64; index++) {
        hash.update(block.fill(index, 0, 1000))
        yield block
      }
    }
    const command = 'until [ -e go ]; do sleep 0.05; done; md5sum'
    const { jobId } = await machine.exec({ command, stdin: stdin(), promoteAfterMs: 1 })
    await machine.write('go', '')
    await machine.waitJob(jobId)
    assert.equal((await machine.jobOutput(jobId)).output, `${hash.digest('hex')}  -\n`)
  })

  test('a command whose stdin fails or is cancelled on its way never starts', async () => {
    const machine = await fixture.fresh()
    const controller = new AbortController()
    async function* stdin(interrupt) {
      yield Buffer.alloc(MIB)
      yield interrupt()
    }
    const run = (interrupt) => machine.exec({ command: 'touch ran', stdin: stdin(interrupt) }, controller.signal)
    await assert.rejects(run(() => Promise.reject(new Error('the source broke'))), /the source broke/)
    await assert.rejects(run(() => Buffer.alloc(63 * MIB + 1)), { code: 'LIMIT', field: 'stdin' })
    await assert.rejects(run(() => 'text'), { code: 'INVALID', field: 'stdin' })
    await assert.rejects(run(() => new Promise(() => controller.abort())), { code: 'CANCELLED' })
    assert.equal((await machine.exec({ command: 'ls' })).stdout, '')
  })

  test('a long text on stdin keeps the characters that its pieces meet in', async () => {
    const machine = await fixture.fresh()
    const stdin = `a${'😀'.repeat(100_000)}`
    assert.equal((await machine.exec({ command: 'md5sum', stdin })).stdout, md5Line(stdin))
  })

  test('nothing waits for a person: stdin is at its end, and there is no terminal', async () => {
    const machine = await fixture.fresh()
    assert.equal((await machine.exec({ command: 'cat; echo done' })).stdout, 'done\n')
    assert.notEqual((await machine.exec({ command: 'read x </dev/tty' })).exitCode, 0)
  })

  test('a command inherits no descriptor, no ignored signal and no trace of its script', async () => {
    const machine = await fixture.fresh()
    assert.equal((await machine.exec({ command: 'ls /proc/$$/fd; true' })).stdout, '0\n1\n2\n')
    assert.equal((await machine.exec({ command: '(yes; echo $? >&2) | head -n 1' })).stderr, '141\n')
    const { stdout } = await machine.exec({ command: 'env; cat /proc/$$/cmdline # needle' })
    assert.doesNotMatch(stdout, /needle/)
  })
}

function outputTests(fixture) {
  test('long output keeps its head and its tail, and counts the rest', async () => {
    const machine = await fixture.fresh()
    const { stdout, omittedBytes } = await machine.exec({ command: 'seq 1 2000000; echo FAILED', maxOutputBytes: 1000 })
    assert.match(stdout, /^1\n2\n3\n[^]*\n2000000\nFAILED\n$/)
    assert.equal(omittedBytes, 14_888_896 + 'FAILED\n'.length - 1000)
  })

  test('the cut does not split a character', async () => {
    const machine = await fixture.fresh()
    for (const maxOutputBytes of [100, 102, 104]) {
      const { stdout } = await machine.exec({ command: `printf ${'中'.repeat(500)}`, maxOutputBytes })
      assert.match(stdout, /^中{16,17}[ -~\n…]*中{16,17}$/)
    }
  })

  test('endless output ends at the timeout, within the cap', async () => {
    const machine = await fixture.fresh()
    const { timedOut, stdout, omittedBytes } = await machine.exec({ command: 'yes', timeoutMs: 1000 })
    assert.ok(timedOut)
    assert.ok(stdout.length < 66_000 && omittedBytes > 0, `${stdout.length} kept, ${omittedBytes} omitted`)
  })
}

function treeTests(fixture) {
  const spread = ({ command }) => `${command} & setsid ${command} & (setsid ${command} &); ${command}`

  test('a timeout ends the whole tree and keeps the output so far', async () => {
    const machine = await fixture.fresh()
    const sleep = uniqueSleep()
    const result = await machine.exec({ command: `echo start; ${spread(sleep)}`, timeoutMs: 1000 })
    const { timedOut, exitCode, stdout, jobId } = result
    assert.deepEqual([timedOut, exitCode, stdout, jobId], [true, null, 'start\n', undefined])
    assert.equal(await sleep.count(machine), 0)
  })

  test('a cancel ends the whole tree', async () => {
    const machine = await fixture.fresh()
    const sleep = uniqueSleep()
    const controller = new AbortController()
    const running = machine.exec({ command: spread(sleep) }, controller.signal)
    await until(async () => await sleep.count(machine) === 4, 'the tree to grow')
    controller.abort()
    await assert.rejects(running, { code: 'CANCELLED' })
    await until(async () => await sleep.count(machine) === 0, 'the tree to end')
  })

  test('a timeout catches processes that keep forking and changing session', async () => {
    const machine = await fixture.fresh()
    await writeHop(machine)
    const { timedOut } = await machine.exec({ command: 'sh hop; sh hop; sleep 300', timeoutMs: 500 })
    assert.ok(timedOut)
    await assertHopEnded(machine)
  })

  test('a command that kills its supervisor or its group returns, and leaves nothing', async () => {
    const machine = await fixture.fresh()
    for (const attempt of ['kill -KILL $PPID', 'kill -TERM $PPID', 'kill -KILL 0']) {
      const sleep = uniqueSleep()
      const escapee = attempt.endsWith('0') ? '' : `setsid ${sleep.command} &`
      const { signal } = await machine.exec({ command: `${escapee} ${sleep.command} & ${attempt}; wait` })
      assert.equal(signal, 'SIGKILL', attempt)
      assert.equal(await sleep.count(machine), 0, attempt)
    }
  })

  test('a command that stops its supervisor or its group returns', async () => {
    const machine = await fixture.fresh()
    assert.equal((await machine.exec({ command: 'kill -STOP $PPID; echo on' })).stdout, 'on\n')
    for (const command of ['kill -STOP 0', 'while :; do kill -STOP $PPID; done']) {
      assert.ok((await machine.exec({ command, timeoutMs: 300 })).timedOut, command)
    }
  })

  test('the next command works after an idle supervisor was killed', async () => {
    const machine = await fixture.fresh()
    const ask = () => machine.exec({ command: 'sleep 0.2; echo $PPID' })
    const supervisors = (await Promise.all([ask(), ask(), ask()])).map(({ stdout }) => stdout.trim())
    await machine.exec({ command: `for p in ${supervisors.join(' ')}; do [ $p = $PPID ] || kill -KILL $p; done` })
    assert.deepEqual((await Promise.all([ask(), ask(), ask()])).map(({ exitCode }) => exitCode), [0, 0, 0])
  })

  test('orphans are reaped while the command runs', async () => {
    const machine = await fixture.fresh()
    const children = 'grep -ls "^PPid:.$PPID$" /proc/[0-9]*/status | wc -l'
    const { exitCode } = await machine.exec({
      command: `for i in $(seq 300); do (sleep 0.01 &); done; until [ $(${children}) = 1 ]; do sleep 0.1; done`,
      timeoutMs: 60_000,
    })
    assert.equal(exitCode, 0)
  })
}

module.exports = (fixture) => {
  resultTests(fixture)
  inputTests(fixture)
  outputTests(fixture)
  treeTests(fixture)
}
