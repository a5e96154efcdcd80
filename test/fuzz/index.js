// npm run fuzz -- [TARGETS] [--seconds=600] [--seed=N]
// JOBS targets run at a time. Each keeps its corpus in build/fuzz/corpus/, and goes on from there.
const { randomInt } = require('node:crypto')
const path = require('node:path')
const { parseArgs } = require('node:util')
const { ROOT } = require('../../scripts/lib/paths')
const { JOBS, ScriptError, log, main } = require('../../scripts/lib/run')
const { setUpTests, setUpUnitTests } = require('../../scripts/setup')
const { countOption } = require('../support/options')
const { FOLDER, buildTargets } = require('./build')
const { TARGETS, runTarget } = require('./run')

async function fuzz(target, options) {
  const corpus = path.join(ROOT, FOLDER, 'corpus', target)
  const startedAt = Date.now()
  const { failure, executions, edges, cpuSeconds } = await runTarget(target, { corpus, ...options })
  const times = `${Math.round((Date.now() - startedAt) / 1000)} s, ${cpuSeconds} s of CPU`
  console.log(`${failure ? '✖' : '✔'} ${target}: ${times}, ${executions} executions, ${edges} edges`)
  if (!failure) return
  console.log(failure)
  process.exitCode = 1
}

main(module, async (args) => {
  const options = { seconds: { type: 'string' }, seed: { type: 'string' } }
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true })
  const unknown = positionals.find((name) => !TARGETS.includes(name))
  if (unknown) throw new ScriptError(`no target "${unknown}": choose from ${TARGETS.join(', ')}`)
  const targets = positionals.length > 0 ? positionals : TARGETS
  const seconds = countOption(values, 'seconds', 600)
  const seed = countOption(values, 'seed', randomInt(1, 2 ** 31))

  setUpUnitTests()
  setUpTests()
  buildTargets(targets)
  log(`Fuzzing each target for ${seconds} s with the seed ${seed}`)
  const waiting = targets.values()
  await Promise.all(Array.from({ length: JOBS }, async () => {
    for (const target of waiting) await fuzz(target, { seed, seconds })
  }))
})
