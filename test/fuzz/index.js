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

const SHORTEST_RUN_S = 10

/** libFuzzer stops by the clock, so on a busy machine it is started again until it has had the processor time. */
async function fuzz(target, { seed, seconds }) {
  const corpus = path.join(ROOT, FOLDER, 'corpus', target)
  let [spent, executions, last] = [0, 0, {}]
  for (let run = 0; spent < seconds && !last.failure; run++) {
    last = await runTarget(target, { corpus, seed: seed + run, seconds: Math.max(seconds - spent, SHORTEST_RUN_S) })
    spent += last.cpuSeconds
    executions += last.executions
  }
  console.log(`${last.failure ? '✖' : '✔'} ${target}: ${spent} s of CPU, ${executions} executions, ${last.edges} edges`)
  if (!last.failure) return
  console.log(last.failure)
  process.exitCode = 1
}

main(module, async (args) => {
  const options = { seconds: { type: 'string' }, seed: { type: 'string' } }
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true })
  const unknown = positionals.find((name) => !TARGETS.includes(name))
  if (unknown) throw new ScriptError(`no target "${unknown}": choose from ${TARGETS.join(', ')}`)
  const targets = positionals.length > 0 ? positionals : TARGETS
  const seconds = countOption(values, 'seconds', 600)
  const seed = countOption(values, 'seed', randomInt(1, 2 ** 30))

  setUpUnitTests()
  setUpTests()
  buildTargets(targets)
  log(`Fuzzing each target for ${seconds} s of CPU with the seed ${seed}`)
  const waiting = targets.values()
  await Promise.all(Array.from({ length: JOBS }, async () => {
    for (const target of waiting) await fuzz(target, { seed, seconds })
  }))
})
