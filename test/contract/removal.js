// The runner's folder is a cache, which people and cleaners remove.
const assert = require('node:assert/strict')
const { posix } = require('node:path')
const { finished } = require('node:stream/promises')
const { test } = require('node:test')
const { sh } = require('../support/files')
const { until } = require('../support/service')

/** More than a runner keeps idle supervisors for, so that it has to start one from its file. */
const MANY_JOBS = 9

/** A command's parent is its supervisor, which was started from the runner's file. */
async function locate(machine) {
  const words = (await sh(machine, 'cat /proc/$PPID/cmdline')).split('\0')
  const program = words.find((word) => /chatluna-environment.*\/runner[^/]*$/.test(word))
  return { program, folder: posix.dirname(program), state: posix.join(program, '../state') }
}

module.exports = (fixture) => {
  for (const part of ['folder', 'program', 'state']) {
    test(`after the runner's ${part} is removed, jobs and commands start, and a running job is kept`, async () => {
      const machine = await fixture.fresh()
      const { id } = await machine.startJob({ command: 'echo before; read line; echo "got $line"; exit 3', tty: true })
      const ending = machine.waitJob(id)
      // Streams open in order, but a call may overtake them. Once this one is answered, the wait has begun.
      await machine.resizeJob(id, { columns: 80, rows: 24 })
      const paths = await locate(machine)
      await until(async () => (await machine.jobOutput(id)).output.includes('before'), 'the job to start')
      // The job may put its folder back while `rm` is at work.
      await sh(machine, `rm -rf '${paths[part]}' || rm -rf '${paths[part]}'`)

      for (let count = 0; count < MANY_JOBS; count++) await machine.startJob({ command: 'true' })
      // In a pod's volume, folders inherit the setgid bit, which gives the group nothing.
      assert.match(await sh(machine, `test -x '${paths.program}' && ls -ld '${paths.state}'`), /^drwx--[-S]---/)
      if (machine.canConfine) assert.equal((await machine.exec({ command: 'touch ~/a', confine: true })).exitCode, 0)

      await until(async () => (await machine.jobs()).some((job) => job.id === id), 'the job to be listed again')
      await finished(machine.attachJob(id).end('more\n').resume())
      assert.equal((await ending).exitCode, 3)
      assert.match((await machine.jobOutput(id)).output, /before[^]*got more/)
    })
  }

  test('changes can be undone again after the runner\'s folder is removed', async () => {
    const machine = await fixture.fresh()
    await machine.write('file', 'first', { record: { id: 'beforeremoval' } })
    await machine.exec({ command: 'echo kept >other', record: { id: 'beforeremoval' } })
    await sh(machine, `rm -rf '${(await locate(machine)).folder}'`)

    const record = { id: 'afterremoval' }
    await machine.write('file', 'second', { record })
    await machine.exec({ command: 'rm other', record })
    const restarted = await fixture.restart()
    await restarted.undo(record.id)
    assert.equal(await sh(restarted, 'cat file other'), 'firstkept\n')
  })

  test('a runner that was removed while no link was open is installed again', async () => {
    const machine = await fixture.fresh()
    const { folder } = await locate(machine)
    const killRunner = 'kill -KILL $(cut -d " " -f 4 /proc/$PPID/stat); sleep 600'
    await assert.rejects(machine.exec({ command: `rm -rf '${folder}'; ${killRunner}` }), { code: 'OUTCOME_UNKNOWN' })
    assert.equal(await sh(machine, 'echo again'), 'again\n')
  })
}
