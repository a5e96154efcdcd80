// The stages of a full run, in lanes that run side by side. Many tests wait for a server, so one lane alone would
// leave the cores idle for a third of its time. Run as a program, this file runs the lane that it is given.
const { fork } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { build } = require('../build')
const { listFiles } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { log, main } = require('../lib/run')
const { lint } = require('../lint')
const { typecheck } = require('../lint/typecheck')
const { runTests } = require('./node')
const { SANITIZED_FOLDERS, runSanitizedTests } = require('./sanitize')
const { Tally } = require('./tally')
const { runUnitTests } = require('./unit')

const LOGS = 'build/lanes'

/** These start the same servers and runners with either addon. test:platforms runs their contracts unsanitized. */
const ONLY_SANITIZED = /^test\/backends\/(docker|e2b|kubernetes|ssh)\//

/** @type {Record<string, (tally: Tally, options: string[]) => void>} */
const LANES = {
  checks(tally) {
    tally.stage('lint', () => lint())
    tally.stage('typecheck', typecheck)
    tally.stage('unit tests', () => runUnitTests())
    tally.stage('cross-compile', () => build(['cross']))
  },
  tests(tally, options) {
    tally.stage('tests', () => runTests(listFiles('test').filter((file) => !ONLY_SANITIZED.test(file)), options))
  },
  sanitized(tally, options) {
    tally.stage('sanitized tests', () => runSanitizedTests(SANITIZED_FOLDERS.flatMap(listFiles), options))
  },
}

/**
 * Its output is shown when it ends, so that the lanes' lines are not mixed.
 * @param {Tally} tally
 * @param {string} name
 * @param {string[]} options
 */
async function runLane(tally, name, options) {
  const file = path.join(ROOT, LOGS, `${name}.log`)
  const output = fs.openSync(file, 'w')
  const child = fork(__filename, [name, ...options], { stdio: ['ignore', output, output, 'ipc'] })
  fs.closeSync(output)
  /** @type {import('./tally').Totals} */
  let totals = { passed: 0, failures: [`${name}: the lane ended without a result`], times: [] }
  child.once('message', (message) => (totals = /** @type {typeof totals} */ (message)))
  await once(child, 'close')
  process.stdout.write(fs.readFileSync(file))
  tally.add(totals)
}

/**
 * All that the lanes test must have been built.
 * @param {Tally} tally
 * @param {string[]} options for Node's test runner
 */
async function runLanes(tally, options) {
  fs.mkdirSync(path.join(ROOT, LOGS), { recursive: true })
  log(`Running the checks, the tests and the sanitized tests. Their output so far is in ${LOGS}/.`)
  await Promise.all(Object.keys(LANES).map((name) => runLane(tally, name, options)))
}

module.exports = { runLanes }

main(module, ([name, ...options]) => {
  const tally = new Tally()
  LANES[name](tally, options)
  process.send?.(tally)
})
