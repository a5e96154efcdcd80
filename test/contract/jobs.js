const assert = require('node:assert/strict')
const { test } = require('node:test')
const { assertHopEnded, awaitFile, uniqueSleep, writeHop } = require('../support/processes')
const { until } = require('../support/service')

const MAX_RUNNING = 16
const MAX_ENDED = 32

const ending = ({ state, exitCode, signal, timedOut }) => ({ state, exitCode, signal, timedOut })
const exited = (exitCode) => ({ state: 'exited', exitCode, signal: null, timedOut: false })
const killed = (timedOut) => ({ state: 'killed', exitCode: null, signal: 'SIGKILL', timedOut })

function untilOutput(machine, id, expected) {
  return until(async () => (await machine.jobOutput(id)).output === expected, `the output ${JSON.stringify(expected)}`)
}

function endingTests(fixture) {
  test('a job runs, is listed, and ends with its true status', async () => {
    const machine = await fixture.fresh()
    const command = `cat; echo two >&2; ${awaitFile('go')}; exit 3`
    const job = await machine.startJob({ command, stdin: 'one\n' })
    assert.deepEqual([job.command, job.state, job.exitCode], [command, 'running', null])
    assert.deepEqual((await machine.jobs()).find(({ id }) => id === job.id), job)
    await machine.write('go', '')
    assert.deepEqual(await machine.waitJob(job.id), { ...job, ...exited(3) })
    assert.equal((await machine.jobOutput(job.id)).output, 'one\ntwo\n')
  })

  test('killing a job returns once its whole tree is gone, and is harmless a second time', async () => {
    const machine = await fixture.fresh()
    const sleep = uniqueSleep()
    const { id } = await machine.startJob({ command: `setsid ${sleep.command} & ${sleep.command}` })
    await until(async () => await sleep.count(machine) === 2, 'the tree to grow')
    await machine.killJob(id)
    assert.equal(await sleep.count(machine), 0)
    await machine.killJob(id)
    assert.deepEqual(ending(await machine.waitJob(id)), killed(false))
  })

  test('a job past its timeout is killed', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: 'sleep 300 & exit 0', timeoutMs: 200 })
    assert.deepEqual(ending(await machine.waitJob(id)), killed(true))
  })

  test('a job whose supervisor is killed is lost, never a success', async () => {
    const machine = await fixture.fresh()
    const sleep = uniqueSleep()
    const { id } = await machine.startJob({ command: `setsid ${sleep.command} & ${awaitFile('go')}; kill -KILL $PPID` })
    await machine.write('go', '')
    assert.deepEqual(ending(await machine.waitJob(id)), { ...exited(null), state: 'lost' })
    await until(async () => await sleep.count(machine) === 0, 'its processes to end')
  })

  test('jobs outlive a restart, and can then be awaited and killed', async () => {
    const before = await fixture.fresh()
    const finishing = await before.startJob({ command: `echo before; ${awaitFile('go')}; echo after; exit 3` })
    const stubborn = await before.startJob({ command: `${awaitFile('go')}; while :; do kill -STOP $PPID; done` })
    const machine = await fixture.restart()
    await machine.write('go', '')
    assert.deepEqual(ending(await machine.waitJob(finishing.id)), exited(3))
    assert.equal((await machine.jobOutput(finishing.id)).output, 'before\nafter\n')
    await machine.killJob(stubborn.id)
    assert.deepEqual(ending(await machine.waitJob(stubborn.id)), killed(false))
  })

  test('cancelling a wait leaves the job running', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: 'sleep 300' })
    await assert.rejects(machine.waitJob(id, AbortSignal.timeout(100)), { code: 'CANCELLED' })
    assert.equal((await machine.jobs()).find((job) => job.id === id).state, 'running')
  })
}

/** macOS tells only launchd how an orphan ended, so there the job has its shell's status. */
const LEFTOVER_STATUS = process.env.TEST_DARWIN_PROCESSES ? 0 : 4

function becomingTests(fixture) {
  test('processes left running become a job, which ends when they do', async () => {
    const machine = await fixture.fresh()
    for (const prefix of ['', 'setsid']) {
      const leftover = `${prefix} sh -c '${awaitFile('go')}; rm go; echo late; exit 4' &`
      const { exitCode, stdout, jobId, promoted } = await machine.exec({ command: `${leftover} echo ok` })
      assert.deepEqual([exitCode, stdout, promoted], [0, 'ok\n', undefined])
      await machine.write('go', '')
      assert.deepEqual(ending(await machine.waitJob(jobId)), exited(LEFTOVER_STATUS))
      assert.equal((await machine.jobOutput(jobId)).output, 'ok\nlate\n')
    }
  })

  test('a timeout catches processes that keep forking after their shell has ended', async () => {
    const machine = await fixture.fresh()
    await writeHop(machine)
    const { jobId } = await machine.exec({ command: 'sh hop', timeoutMs: 2000 })
    assert.ok((await machine.waitJob(jobId)).timedOut)
    await assertHopEnded(machine)
  })

  test('a slow command is promoted, and its log starts at the beginning', async () => {
    const machine = await fixture.fresh()
    const command = `echo early; ${awaitFile('go')}; echo late; exit 5`
    const result = await machine.exec({ command, promoteAfterMs: 1000 })
    assert.deepEqual([result.promoted, result.exitCode, result.stdout], [true, null, 'early\n'])
    await machine.write('go', '')
    assert.deepEqual(ending(await machine.waitJob(result.jobId)), exited(5))
    assert.equal((await machine.jobOutput(result.jobId)).output, 'early\nlate\n')
    assert.equal((await machine.exec({ command: 'true', promoteAfterMs: 60_000 })).jobId, undefined)
  })

  test('the timeout still holds after a promotion', async () => {
    const machine = await fixture.fresh()
    const { jobId } = await machine.exec({ command: 'sleep 300', promoteAfterMs: 1, timeoutMs: 1000 })
    assert.deepEqual(ending(await machine.waitJob(jobId)), killed(true))
  })
}

function logTests(fixture) {
  test('a cursor gives only what is new, and waits for a whole character', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: `printf 'a\\344\\270'; ${awaitFile('go')}; printf '\\255b'` })
    await untilOutput(machine, id, 'a')
    const { cursor } = await machine.jobOutput(id)
    await machine.write('go', '')
    await machine.waitJob(id)
    assert.deepEqual(await machine.jobOutput(id, cursor), { output: '中b', cursor: 5 })
    assert.deepEqual(await machine.jobOutput(id, 5), { output: '', cursor: 5 })
  })

  test('a long log keeps its head and its tail', async () => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: 'seq 1 2000000; echo FAILED' })
    await machine.waitJob(id)
    const { output, cursor } = await machine.jobOutput(id)
    assert.match(output, /^1\n2\n3\n[^]*\n2000000\nFAILED\n$/)
    assert.ok(output.length < 257 * 1024, `${output.length} characters`)
    assert.equal(cursor, 14_888_903)
  })
}

function storeTests(fixture) {
  test('a job is private to its conversation, and an id is never a path', async () => {
    const machine = await fixture.fresh()
    const other = await fixture.other()
    const { id } = await machine.startJob({ command: 'sleep 300' })
    assert.ok(!(await other.jobs()).some((job) => job.id === id))
    for (const [asker, asked] of [[other, id], [machine, `${id}/.`], [machine, '../lock'], [machine, '00000000']]) {
      for (const method of ['jobOutput', 'waitJob', 'releaseJob', 'killJob']) {
        await assert.rejects(asker[method](asked), { code: 'NOT_FOUND' }, `${method} ${asked}`)
      }
    }
  })

  test('a long command is clipped in the list', async () => {
    const machine = await fixture.fresh()
    const { command } = await machine.startJob({ command: `# ${'长'.repeat(1000)}` })
    assert.equal(command, `# ${'长'.repeat(332)}…`)
  })

  test('at the limit a job is refused, and what would become one is killed with a note', async () => {
    const machine = await fixture.fresh()
    const starts = await Promise.allSettled(
      Array.from({ length: MAX_RUNNING + 2 }, () => machine.startJob({ command: 'exec sleep 300' })))
    assert.deepEqual(starts.flatMap(({ reason }) => reason?.reason ?? []), ['job.limit', 'job.limit'])

    const sleep = uniqueSleep()
    const left = await machine.exec({ command: `${sleep.command} &` })
    assert.deepEqual([left.exitCode, left.jobId], [0, undefined])
    assert.match(left.stderr, /processes left running were killed.*already runs 16/)
    const slow = await machine.exec({ command: sleep.command, promoteAfterMs: 1 })
    assert.deepEqual([slow.signal, slow.jobId], ['SIGKILL', undefined])
    assert.match(slow.stderr, /command killed.*already runs 16/)
    assert.equal(await sleep.count(machine), 0)
  })

  test('only the latest ended jobs are kept', async () => {
    const machine = await fixture.fresh()
    const ids = []
    while (ids.length < MAX_ENDED + 3) {
      ids.push((await machine.startJob({ command: 'true' })).id)
      await machine.waitJob(ids.at(-1))
    }
    assert.deepEqual((await machine.jobs()).map(({ id }) => id), ids.slice(2))
  })
}

function releaseTests(fixture) {
  test('a released job outlasts its timeout and a restart, keeps its log, and can still be killed', async () => {
    const machine = await fixture.fresh()
    const service = await machine.startJob({ command: `${awaitFile('go')}; echo up; sleep 300`, timeoutMs: 3000 })
    await machine.releaseJob(service.id)
    await machine.releaseJob(service.id)
    const later = await machine.startJob({ command: 'sleep 300', timeoutMs: 3000 })
    assert.deepEqual(ending(await machine.waitJob(later.id)), killed(true))
    const restarted = await fixture.restart()
    assert.deepEqual((await restarted.jobs()).find(({ id }) => id === service.id), { ...service, released: true })
    await restarted.write('go', '')
    await untilOutput(restarted, service.id, 'up\n')
    await restarted.killJob(service.id)
    assert.deepEqual(ending(await restarted.waitJob(service.id)), killed(false))
    await assert.rejects(restarted.releaseJob(service.id), { code: 'INVALID', reason: 'job.ended' })
  })

  test('closing leaves a released job running, unless it destroys its sandbox', async () => {
    const { environment, config: { name } } = fixture
    const machine = await fixture.fresh()
    const [kept, ended] = [uniqueSleep(), uniqueSleep()]
    const { jobId } = await machine.exec({ command: `${kept.command} >/dev/null 2>&1 &` })
    await machine.startJob({ command: ended.command })
    await machine.releaseJob(jobId)
    for (const conversation of machine.isolated ? ['first'] : ['first', undefined]) {
      assert.deepEqual(await environment.close(name, conversation), { warnings: [] })
      const reopened = await environment.open(name, 'first')
      assert.deepEqual([await kept.count(reopened), await ended.count(reopened)], [machine.isolated ? 0 : 1, 0])
    }
    await fixture.fresh()
  })
}

module.exports = (fixture) => {
  releaseTests(fixture)
  endingTests(fixture)
  becomingTests(fixture)
  logTests(fixture)
  storeTests(fixture)
}
