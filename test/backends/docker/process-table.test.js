const assert = require('node:assert/strict')
const { test } = require('node:test')
const { until } = require('../../support/service')
const { useEngine } = require('./setup')

const engine = useEngine()

test('a job that fills the process table is killed for the next command, and a small one is spared', async (t) => {
  const machine = await (await engine.startBot(t, { pids: 64 })).open('a')
  const small = await machine.startJob({ command: 'sleep 300' })
  const flood = await machine.startJob({ command: '(while :; do sleep 300 & done); echo full; exec sleep 300' })
  await until(async () => (await machine.jobOutput(flood.id)).output.includes('full'), 'the table to fill')

  const { stdout, stderr, limitHit } = await machine.exec({ command: 'echo alive | cat' })
  assert.deepEqual([stdout, limitHit], ['alive\n', 'processes'])
  assert.match(stderr, new RegExp(`killed: ${flood.id}`))
  const states = (await machine.jobs()).map(({ id, state }) => [id, state])
  assert.deepEqual(states, [[small.id, 'running'], [flood.id, 'killed']])
  assert.equal((await machine.exec({ command: 'false' })).limitHit, undefined)
})

test('killing a job ends a fork bomb', async (t) => {
  const machine = await (await engine.startBot(t, { pids: 64 })).open('a')
  await machine.write('bomb', 'while :; do (setsid sh bomb &); done')
  const { id } = await machine.startJob({ command: 'while :; do (sh bomb); done' })
  await until(async () => (await machine.jobOutput(id)).output.includes('fork'), 'the table to fill')
  await machine.killJob(id)
  assert.doesNotMatch((await machine.exec({ command: 'ps -o stat,args' })).stdout, /bomb|^Z/m)
})
