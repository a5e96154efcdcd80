// Slow work from a chat, on every kind of machine.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { useBotProcess } = require('../support/bot-process')
const { MACHINE_KINDS, jobIdIn } = require('../support/machine-kinds')
const { awaitFile } = require('../support/processes')
const { temporaryFolder, until } = require('../support/service')

const build = (name, exitCode) =>
  `echo compiling; ${awaitFile(`${name}.go`)}; echo ${name} | tee ${name}.out; exit ${exitCode}`

async function finalNotices(bot) {
  await until(async () => !(await bot.ask('watches')).length, 'every watch to end')
  return bot.ask('notices')
}

test('slow work from a chat', async (t) => {
  const bot = await useBotProcess(t, { baseDir: temporaryFolder(), config: { foregroundMs: 1000 } })

  for (const [kind, startServer] of Object.entries(MACHINE_KINDS)) {
    const { name } = await bot.offer(startServer)

    await t.test(`${kind}: build it and tell me`, async () => {
      const earlier = (await bot.ask('notices')).length
      const result = await bot.ask('call', 'machine_exec', { command: build('first', 0) })
      assert.match(result, /^Still running, now as job \w+\..*\nstdout:\ncompiling$/)
      const id = jobIdIn(result)
      const status = await bot.ask('call', 'machine_job', { action: 'output', id })
      assert.equal(status, `Job ${id} is still running.\noutput:\ncompiling`)
      assert.ok((await bot.ask('say', 'machine.jobs')).includes(`- ${id} [running]`))
      await bot.ask('call', 'machine_write', { path: 'first.go', content: '' })
      assert.deepEqual((await finalNotices(bot)).slice(earlier), [
        `Job ${id} on ${name} has finished, with exit code 0.\n$ ${build('first', 0)}\nLast lines:\ncompiling\nfirst`,
      ])
    })

    await t.test(`${kind}: carry on after a restart`, async () => {
      const id = jobIdIn(await bot.ask('call', 'machine_exec', { command: build('second', 3) }))
      const unwanted = jobIdIn(await bot.ask('call', 'machine_exec', { command: 'sleep 300', background: true }))
      await bot.crashAndRestart()
      assert.match(await bot.ask('call', 'machine_job', { action: 'kill', id: unwanted }), /was killed/)
      await bot.ask('call', 'machine_write', { path: 'second.go', content: '' })
      assert.deepEqual(await finalNotices(bot), [
        `Job ${id} on ${name} has failed, with exit code 3.\n$ ${build('second', 3)}\nLast lines:\ncompiling\nsecond`,
      ])
      const files = await bot.ask('call', 'machine_search', { glob: '*.out', pattern: '.' })
      assert.equal(files, '2 matches in 2 files:\nfirst.out:1: first\nsecond.out:1: second')
    })
  }
})
