const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { failureOf, hasDraft, namesIn, pausedContents, readText } = require('../support/files')
const { killRunners } = require('../support/host-processes')
const { temporaryFolder, until } = require('../support/service')
const { bareMachine } = require('./bare-machine')

async function machineIn(t, folder) {
  const machine = await bareMachine(folder)
  t.after(() => machine.detach())
  return machine
}

const STATE = 'runner/state/bare'
const notesIn = (folder) => fs.readdirSync(path.join(folder, STATE)).filter((name) => name.endsWith('.tmp'))

test('the next runner removes the temporary file of one that was killed', async (t) => {
  const folder = temporaryFolder()
  const machine = await machineIn(t, folder)
  await machine.write('a/kept', 'old')
  const failures = ['a/kept', 'a/b/new'].map((file) => failureOf(machine.write(file, pausedContents('half').contents)))
  await until(async () => (await namesIn(machine, 'a')).length === 3, 'the writes to begin')
  killRunners()
  for (const failure of failures) assert.equal((await failure).code, 'OUTCOME_UNKNOWN')

  await until(async () => !await hasDraft(machine, 'a') && notesIn(folder).length === 0, 'the drafts and notes to go')
  assert.deepEqual(await namesIn(machine, 'a'), ['kept'])
  assert.equal(await readText(machine, 'a/kept'), 'old')
})

test('it spares a live runner\'s temporary file, and whatever else a note names', async (t) => {
  const folder = temporaryFolder()
  const machine = await machineIn(t, folder)
  await machine.write('kept', 'old')
  const { contents, finish } = pausedContents('first ')
  const writing = machine.write('new', contents)
  await until(() => hasDraft(machine, '.'), 'the write to begin')
  fs.writeFileSync(path.join(folder, STATE, 'note-of.chatluna-0.tmp'), path.join(folder, 'work/kept'))

  await (await machineIn(t, folder)).stat('.')
  await until(() => notesIn(folder).length === 1, 'the false note to go')
  finish('second')
  await writing
  assert.deepEqual([await readText(machine, 'kept'), await readText(machine, 'new')], ['old', 'first second'])
  assert.deepEqual(notesIn(folder), [])
})
