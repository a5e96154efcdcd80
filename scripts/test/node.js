// Runs JavaScript tests with Node's own test runner.
const fs = require('node:fs')
const path = require('node:path')
const { ROOT } = require('../lib/paths')
const { ScriptError, capture, succeeds } = require('../lib/run')

/** More than two cores can run, since many tests wait for a server or a timeout. */
const FILES_AT_ONCE = 4
const FILE_TIME_LIMIT_MS = 8 * 60_000
const FORCE_EXIT = ['--test-force-exit', `--require=${require.resolve('./blocking-stdout')}`]

/**
 * @param {string[]} node the command that starts it
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {import('./tally').Outcome}
 */
function runReported(node, args, env) {
  const report = path.join(ROOT, `build/outcome-${process.pid}.json`)
  fs.mkdirSync(path.dirname(report), { recursive: true })
  const reporters = ['spec', require.resolve('./reporter')]
    .flatMap((reporter) => [`--test-reporter=${reporter}`, '--test-reporter-destination=stdout'])
  const hasPassed = succeeds([...node, ...reporters, ...args], { env: { ...env, TEST_OUTCOME_FILE: report } })

  const text = fs.existsSync(report) ? fs.readFileSync(report, 'utf8') : ''
  fs.rmSync(report, { force: true })
  if (!text) throw new ScriptError('the test runner ended without a report')
  const outcome = JSON.parse(text)
  if (!hasPassed && outcome.failures.length === 0) outcome.failures.push('the test runner failed')
  return outcome
}

/**
 * @param {string[]} files those not named *.test.js are left out
 * @param {string[]} options for Node
 * @param {NodeJS.ProcessEnv} [env]
 */
function runNodeTests(files, options, env) {
  const tests = files.filter((file) => file.endsWith('.test.js'))
  if (tests.length === 0) throw new ScriptError('found no *.test.js file to run')
  const limits = [`--test-concurrency=${FILES_AT_ONCE}`, `--test-timeout=${FILE_TIME_LIMIT_MS}`]
  return runReported([process.execPath], ['--test', ...limits, ...options, ...tests], env)
}

/**
 * Runs one file in the given Node itself, which therefore need not be able to start another.
 * @param {string[]} node the command that starts it
 * @param {string} file
 * @param {NodeJS.ProcessEnv} [env]
 */
function runTestFile(node, file, env) {
  return runReported(['timeout', '--foreground', `${FILE_TIME_LIMIT_MS / 1000}s`, ...node], [file], env)
}

/**
 * @param {string[]} files
 * @param {string[]} [options] for Node
 * @param {NodeJS.ProcessEnv} [env]
 */
function runTests(files, options = [], env = {}) {
  const canForceExit = capture([process.execPath, '--help']).includes('--test-force-exit')
  return runNodeTests(files, canForceExit ? [...FORCE_EXIT, ...options] : options, env)
}

module.exports = { runNodeTests, runTestFile, runTests }
