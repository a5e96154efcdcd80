const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { ROOT } = require('./paths')

/** @typedef {Omit<import('node:child_process').SpawnSyncOptions, 'encoding'>} RunOptions */

/** How many compilers run at once. */
const JOBS = Number(process.env.JOBS) || os.availableParallelism()

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024
const FAILURE_TAIL_LINES = 40
const SYSTEM_FOLDERS = ['/usr/sbin', '/sbin']

/** A failure that its message explains in full, so it is shown without a stack. */
class ScriptError extends Error {}

/**
 * Reports progress on stderr, because stdout may belong to `npm pack --json` or to node-gyp.
 * @param {string} message
 */
function log(message) {
  process.stderr.write(`${message}\n`)
}

/**
 * Runs a program, by default in the checkout. Throws only if it cannot be started.
 * @param {string[]} command
 * @param {RunOptions} [options] variables in `env` are added to our own
 */
function attempt([program, ...args], options = {}) {
  const env = { ...process.env, ...options.env }
  const result = spawnSync(program, args, { cwd: ROOT, maxBuffer: MAX_OUTPUT_BYTES, ...options, env, encoding: 'utf8' })
  if (result.error && !result.signal) throw new ScriptError(`cannot run ${program}: ${result.error.message}`)
  return result
}

/**
 * Runs a program with its output shown, and throws if it fails.
 * @param {string[]} command
 * @param {RunOptions} [options]
 */
function run(command, options = {}) {
  const { status, signal } = attempt(command, { stdio: ['pipe', 2, 2], ...options })
  if (status !== 0) throw new ScriptError(`${path.basename(command[0])} failed (${signal ?? `exit ${status}`})`)
}

/**
 * Runs a checker with its findings on stdout, and returns whether it passed.
 * @param {string[]} command
 * @param {RunOptions} [options]
 */
function succeeds(command, options = {}) {
  return attempt(command, { stdio: ['pipe', 1, 2], ...options }).status === 0
}

/**
 * Runs a program silently and returns its stdout. A failure carries the end of its output.
 * @param {string[]} command
 * @param {RunOptions} [options]
 */
function capture(command, options = {}) {
  const { status, stdout, stderr } = attempt(command, options)
  if (status === 0) return stdout
  const tails = [stdout, stderr].flatMap((text) => text.trim().split('\n').slice(-FAILURE_TAIL_LINES))
  throw new ScriptError([`${command.join(' ')} failed:`, ...tails].join('\n'))
}

/**
 * Whether a program is on the PATH or among the system's daemons.
 * @param {string} name
 */
function hasProgram(name) {
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), ...SYSTEM_FOLDERS]
  return folders.some((folder) => fs.existsSync(path.join(folder, name)))
}

/**
 * Writes a command so that `sh` reads back the same words.
 * @param {string[]} command
 */
function shellLine(command) {
  return command.map((word) => (/^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll('\'', '\'\\\'\'')}'`)).join(' ')
}

/**
 * Calls `action` with the command line, if `script` is the program that Node was started with.
 * @param {object} script its `module`
 * @param {(args: string[]) => unknown} action
 */
async function main(script, action) {
  if (require.main !== script) return
  try {
    await action(process.argv.slice(2))
  } catch (error) {
    if (!(error instanceof ScriptError)) throw error
    log(`error: ${error.message}`)
    process.exitCode = 1
  }
}

module.exports = { JOBS, ScriptError, attempt, capture, hasProgram, log, main, run, shellLine, succeeds }
