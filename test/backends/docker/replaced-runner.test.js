// A real sandbox whose runner has been replaced by test/native/false-runner.js, beside an honest one.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { failureOf } = require('../../support/files')
const { sh, useEngine } = require('./setup')

const MIB = 1024 * 1024
const MAX_GROWTH_MIB = 128
const BREACHES = [
  'huge length', 'unknown type', 'unknown call', 'a request of its own', 'undue credit', 'ping flood', 'stderr flood',
  'undue shared credit', 'a stream under our id', 'too many streams', 'stream flood', 'data flood on its own stream',
]

/** The image has no Node, so it gets this one's, with its libraries. */
const MOUNTS = [
  { source: fs.realpathSync(process.argv[0]), target: '/false/node' },
  { source: require.resolve('../../native/false-runner'), target: '/false/runner.js' },
  ...['/lib', '/lib64'].filter((folder) => fs.existsSync(folder))
    .map((target) => ({ source: fs.realpathSync(target), target })),
]
/** A command's parent is its supervisor, and that one's is the runner. */
const RUNNER_PID = 'cut -d " " -f 4 /proc/$PPID/stat'
const REPLACE = `cd /.chatluna-environment && rm runner &&
  printf '#!/bin/sh\\nexec /false/node /false/runner.js\\n' > runner && chmod +x runner`

const engine = useEngine()

test('a runner that lies, floods and stalls loses its link, and costs no other link and little memory', async (t) => {
  const { proxy, bot } = await engine.startProxiedBot(t, { mounts: MOUNTS })
  const [liar, bystander] = [await bot.open('liar'), await bot.open('bystander')]
  const bystanderRunner = await sh(bystander, RUNNER_PID)

  // Each connection begins with a fresh copy of the runner. This plays a job that always replaces it in time.
  proxy.intercept('install', ({ request, reply, forward }) => {
    if (!request.url.includes(liar.id)) return forward()
    request.resume().on('end', () => reply(200, ''))
  })
  await assert.rejects(liar.exec({ command: `${REPLACE} && kill -KILL $(${RUNNER_PID}); sleep 600` }), {
    code: 'OUTCOME_UNKNOWN',
  })

  const memoryBefore = process.memoryUsage.rss()
  let peak = memoryBefore
  const sampler = setInterval(() => peak = Math.max(peak, process.memoryUsage.rss()), 5)
  t.after(() => clearInterval(sampler))

  for (const trick of BREACHES) {
    await assert.rejects(liar.exec({ command: trick }), { code: 'OUTCOME_UNKNOWN', message: /runner sent|too much/ }, trick)
    assert.equal(await sh(bystander, 'echo fine'), 'fine')
  }
  for (const trick of ['not JSON', 'deep JSON', 'wrong shape', 'missing output']) {
    await assert.rejects(liar.exec({ command: trick }), { code: 'BACKEND' }, trick)
  }
  await assert.rejects(liar.exec({ command: 'data flood' }), { message: /more output|credit/ })
  await failureOf(liar.exec({ command: 'unknown type' })) // so that the flood's link is gone for certain

  let takenMib = 0
  function* endless() {
    for (;; takenMib++) yield Buffer.alloc(MIB)
  }
  const stalled = assert.rejects(liar.write('endless', endless()), { message: /silent/ })
  assert.equal(await sh(bystander, 'echo meanwhile'), 'meanwhile')
  await stalled
  assert.ok(takenMib <= 9, `${takenMib} MiB of input were taken`)
  assert.ok(peak - memoryBefore < MAX_GROWTH_MIB * MIB, `memory grew by ${(peak - memoryBefore) / MIB} MiB`)
  t.diagnostic(`memory grew by ${Math.round((peak - memoryBefore) / MIB)} MiB`)
  assert.equal(await sh(bystander, RUNNER_PID), bystanderRunner)
})
