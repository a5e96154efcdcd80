// The scripts need nothing but BusyBox. What they print is spelled so that the echo of a typed line cannot match it.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const { finished } = require('node:stream/promises')
const { test } = require('node:test')
const { awaitFile, uniqueSleep } = require('../support/processes')
const { until } = require('../support/service')
const { attach, startTerminal } = require('../support/terminal')

const CTRL_C = '\x03'
const CTRL_D = '\x04'

async function startShell(t, machine, options) {
  const shell = await startTerminal(t, machine, 'PS1="ready> " sh -i', options)
  await shell.expect(/ready> /)
  return shell
}

/** Resolves once the terminal has taken the keys. Nothing is read. */
async function send(machine, id, keys) {
  const stream = machine.attachJob(id)
  await finished(stream.end(keys), { readable: false }).finally(() => stream.destroy())
}

function typingTests(fixture) {
  test('a shell in a terminal keeps its state, and ends with its own status', async (t) => {
    const machine = await fixture.fresh()
    const shell = await startShell(t, machine)
    assert.deepEqual([shell.job.tty, shell.job.confined], [{ columns: 80, rows: 24 }, false])
    shell.type('x=$((6 * 7))\r')
    await shell.expect(/ready> /)
    await send(machine, shell.id, 'echo "[$x $TERM ${GIT_TERMINAL_PROMPT-asks}]"\r')
    await shell.expect(/\[42 xterm-256color asks\]\r\n/)
    shell.type('exit 3\r')
    assert.equal(await shell.ended, (await machine.jobOutput(shell.id)).output)
    assert.deepEqual(await machine.waitJob(shell.id), { ...shell.job, state: 'exited', exitCode: 3 })
  })

  test('a prompt on /dev/tty can be answered, and a hidden answer stays out of the log', async (t) => {
    const machine = await fixture.fresh()
    const ask = 'stty -echo </dev/tty; printf "Password: " >/dev/tty; read -r word </dev/tty; echo "$word" >answer'
    const prompt = await startTerminal(t, machine, `{ ${ask}; } </dev/null >/dev/null 2>&1`)
    await prompt.expect(/Password: /)
    prompt.type('密码错\x7f!\r')
    assert.equal(await prompt.ended, 'Password: ')
    assert.equal(String(await machine.read('answer')), '密码!\n')
  })

  test('Ctrl-C interrupts the foreground program, and not the shell that started it', async (t) => {
    const machine = await fixture.fresh()
    const shell = await startShell(t, machine)
    const sleep = uniqueSleep()
    shell.type(`${sleep.command}\r`)
    await until(async () => await sleep.count(machine) === 1, 'the program to start')
    shell.type(CTRL_C)
    await shell.expect(/ready> /)
    shell.type('echo "[$?]"\r')
    await shell.expect(/\[130\]/)
  })

  test('Ctrl-C ends a script, unless its program handles it', async (t) => {
    const machine = await fixture.fresh()
    const program = (trap) => `sh -c '${trap} echo waiting; until [ "$done" ]; do read -r _; done'; echo next`
    for (const [trap, goesOn] of [['', false], ['trap done=1 INT;', true]]) {
      const script = await startTerminal(t, machine, program(trap))
      await script.expect(/waiting/)
      script.type(`${CTRL_C}\r`)
      assert.equal((await script.ended).includes('next'), goesOn, trap)
      assert.equal((await machine.waitJob(script.id)).exitCode === 0, goesOn, trap)
    }
  })

  test('a paste larger than every buffer arrives whole, and Ctrl-D ends it', async (t) => {
    const machine = await fixture.fresh()
    const paste = Array.from({ length: 40_000 }, (_, index) => `line ${index}\n`).join('')
    const cat = await startTerminal(t, machine, 'stty -echo; echo ready; cat >pasted')
    await cat.expect(/ready/)
    await send(machine, cat.id, paste + CTRL_D)
    await cat.ended
    assert.ok(String(await machine.read('pasted')) === paste)
  })

  test('input that is never read blocks nothing else, and fails when the job ends', async (t) => {
    const machine = await fixture.fresh()
    const script = `stty raw -echo; echo ready; ${awaitFile('go')}; echo alive; ${awaitFile('end')}; echo last`
    const deaf = await startTerminal(t, machine, script)
    await deaf.expect(/ready/)
    for (let count = 0; count < 64; count++) deaf.type(Buffer.alloc(64 * 1024, 'x'))
    await machine.resizeJob(deaf.id, { columns: 50, rows: 10 })
    await machine.write('go', '')
    await deaf.expect(/alive/)
    assert.ok(deaf.stream.writableLength > 2 * 1024 * 1024, 'the writer is held back')
    await machine.write('end', '')
    await assert.rejects(deaf.ended, { code: 'INVALID', reason: 'job.ended' })
    await deaf.expect(/last/)
    await assert.rejects(send(machine, deaf.id, 'x'), { code: 'INVALID', reason: 'job.ended' })
  })

  test('a flood does not keep Ctrl-C from ending it', async (t) => {
    const machine = await fixture.fresh()
    const { id } = await machine.startJob({ command: 'yes', tty: true })
    const unread = machine.attachJob(id)
    t.after(() => unread.destroy())
    await once(unread, 'readable')
    await until(async () => (await machine.jobOutput(id)).cursor > 1024 * 1024, 'the flood')
    unread.write(CTRL_C)
    assert.equal((await machine.waitJob(id)).state, 'exited')
  })
}

function sizeTests(fixture) {
  test('a terminal has the size that was asked for, and a program learns of a new one', async (t) => {
    const machine = await fixture.fresh()
    const command = 'sh -c \'trap "stty size" WINCH; stty size; while :; do sleep 0.05; done\''
    const program = await startTerminal(t, machine, command, { tty: { columns: 100, rows: 30 } })
    await program.expect(/30 100/)
    await machine.resizeJob(program.id, { columns: 132, rows: 43 })
    assert.deepEqual((await machine.jobs()).find(({ id }) => id === program.id).tty, { columns: 132, rows: 43 })
    await program.expect(/43 132/)
  })

  test('a request that makes no sense for a terminal names its field', async () => {
    const machine = await fixture.fresh()
    for (const tty of [{ columns: 0, rows: 24 }, { columns: 80, rows: 1001 }, { columns: 80 }, 'yes']) {
      await assert.rejects(machine.startJob({ command: 'true', tty }), { code: 'INVALID', field: 'tty' })
    }
    await assert.rejects(machine.startJob({ command: 'cat', tty: true, stdin: 'x' }), { field: 'stdin' })
    await assert.rejects(machine.exec({ command: 'true', tty: true }), { code: 'INVALID', field: 'tty' })
    await assert.rejects(machine.resizeJob('00000000', { columns: 1.5, rows: 1 }), { field: 'columns' })
  })
}

function lifeTests(fixture) {
  test('a terminal outlives a reconnect and a restart of the bot', async (t) => {
    let machine = await fixture.fresh()
    t.after(() => fixture.environment.save(fixture.config))
    const reconnect = async () => {
      await fixture.environment.save({ ...fixture.config, env: { ...fixture.config.env, EDITED: 'yes' } })
      return machine
    }
    let shell = await startShell(t, machine)
    for (const [count, interrupt] of [[1, reconnect], [2, fixture.restart]]) {
      shell.type('count=$((count + 1))\r')
      await shell.expect(/ready> /)
      machine = await interrupt()
      await assert.rejects(shell.ended)
      shell = attach(t, machine, shell.id, { cursor: shell.stream.cursor })
      shell.type('echo "[$count]"\r')
      await shell.expect(new RegExp(`\\[${count}\\]\r\nready> `))
    }
  })

  test('a kill and a timeout each end all that runs in a terminal', async (t) => {
    const machine = await fixture.fresh()
    const sleep = uniqueSleep()
    const shell = await startShell(t, machine)
    shell.type(`trap '' HUP; ${sleep.command} & ${sleep.command}\r`)
    await until(async () => await sleep.count(machine) === 2, 'the tree to grow')
    await machine.killJob(shell.id)
    await shell.ended
    const timed = await startTerminal(t, machine, sleep.command, { timeoutMs: 200 })
    await timed.ended
    const endings = await Promise.all([shell, timed].map(({ id }) => machine.waitJob(id)))
    assert.deepEqual(endings.map(({ state, timedOut }) => [state, timedOut]), [['killed', false], ['killed', true]])
    assert.equal(await sleep.count(machine), 0)
  })

  test('a terminal is private to its conversation', async (t) => {
    const [machine, other] = [await fixture.fresh(), await fixture.other()]
    const { id } = await machine.startJob({ command: 'sleep 300', tty: true })
    await assert.rejects(attach(t, other, id).ended, { code: 'NOT_FOUND' })
    await assert.rejects(send(other, id, CTRL_C), { code: 'NOT_FOUND' })
    await assert.rejects(other.resizeJob(id, { columns: 1, rows: 1 }), { code: 'NOT_FOUND' })
  })

  test('a confined terminal works by each of its names, and is confined', async (t) => {
    const machine = await fixture.fresh()
    const command = 'echo name? >/dev/stderr; read -r name </dev/tty; echo "[$name]" >"$(tty)"; touch ../out/file'
    if (!machine.canConfine) {
      await assert.rejects(machine.startJob({ command, tty: true, confine: true }), { code: 'UNSUPPORTED' })
      return
    }
    for (const confine of [true, false]) {
      const program = await startTerminal(t, machine, command, { confine })
      await program.expect(/name\?/)
      program.type('me\r')
      await program.expect(/\[me\]/)
      assert.equal(/Permission denied/.test(await program.ended), confine)
      const { exitCode, confined } = await machine.waitJob(program.id)
      assert.deepEqual([exitCode === 0, confined], [!confine, confine])
    }
  })
}

module.exports = (fixture) => {
  typingTests(fixture)
  sizeTests(fixture)
  lifeTests(fixture)
}
