// Runs one built target.
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { ROOT } = require('../../scripts/lib/paths')
const { FOLDER, programOf } = require('./build')
const seeds = require('./seeds')

const TARGETS = Object.keys(seeds)
const HANG_S = 60
const TIMED = '"$@"; status=$?; times >&2; exit $status'
const KEPT_LOG_BYTES = 16_000

function writeSeeds(target, corpus) {
  fs.mkdirSync(corpus, { recursive: true })
  const { inputs, findings } = seeds[target]
  for (const [name, input] of Object.entries({ ...inputs, ...findings })) {
    fs.writeFileSync(path.join(corpus, `seed-${name}`), input, 'latin1')
  }
}

/**
 * @param {string} target
 * @param {{ corpus: string, seed: number, seconds?: number, runs?: number }} options
 * @returns {Promise<{ failure?: string, executions: number, edges: number, cpuSeconds: number }>} `edges` counts
 *   those that were reached.
 */
async function runTarget(target, { corpus, seed, seconds = 0, runs = -1 }) {
  writeSeeds(target, corpus)
  const findings = path.join(FOLDER, 'findings')
  fs.mkdirSync(path.join(ROOT, findings), { recursive: true })
  const options = {
    seed,
    runs,
    max_total_time: seconds,
    max_len: seeds[target].maxBytes,
    timeout: HANG_S,
    reload: 0,
    print_final_stats: 1,
    artifact_prefix: `${findings}/${target}-`,
  }
  const args = [...Object.entries(options).map(([name, value]) => `-${name}=${value}`), corpus]
  const env = { ...process.env, ASAN_OPTIONS: 'quarantine_size_mb=16', UBSAN_OPTIONS: 'print_stacktrace=1' }
  const stdio = ['ignore', 'ignore', 'pipe']
  const child = spawn('sh', ['-c', TIMED, 'sh', programOf(target), ...args], { cwd: ROOT, env, stdio })
  let log = ''
  child.stderr.on('data', (text) => log = (log + text).slice(-KEPT_LOG_BYTES))
  const [status] = await once(child, 'close')

  const last = (pattern) => Number([...log.matchAll(pattern)].at(-1)?.[1] ?? 0)
  const report = log.split(/^#\d+\s.*\n/m).at(-1)
  const times = [...log.matchAll(/(\d+)m([\d.]+)s/g)].slice(-2) // user and system
  return {
    ...status !== 0 && { failure: report },
    executions: last(/executed_units: (\d+)/g),
    edges: last(/ cov: (\d+)/g),
    cpuSeconds: Math.round(times.reduce((sum, [, minutes, rest]) => sum + 60 * minutes + Number(rest), 0)),
  }
}

module.exports = { TARGETS, runTarget }
