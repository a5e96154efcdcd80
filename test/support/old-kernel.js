// Runs a program as on an older kernel, through old-kernel.c.
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { temporaryFolder } = require('./service')

const LANDLOCK_CALLS = ['landlock_create_ruleset', 'landlock_add_rule', 'landlock_restrict_self']

let launcher

function buildLauncher() {
  const folder = temporaryFolder()
  fs.chmodSync(folder, 0o755)
  const program = path.join(folder, 'old-kernel')
  execFileSync('gcc', ['-Wall', '-Wextra', '-Werror', '-o', program, path.join(__dirname, 'old-kernel.c')])
  return program
}

function callNumbers(names) {
  const input = `#include <sys/syscall.h>\ncalls ${names.map((name) => `SYS_${name}`).join(' ')}\n`
  const numbers = execFileSync('gcc', ['-E', '-P', '-'], { input, encoding: 'utf8' }).trim().split(/\s+/).slice(1)
  const unknown = numbers.find((number) => !/^\d+$/.test(number))
  if (unknown) throw new Error(`no such system call: ${unknown}`)
  return numbers
}

/**
 * The words to put before a command line.
 * @param {{ without?: string[], landlockAbi?: number }} kernel the names of the system calls that it lacks
 */
function oldKernel({ without = [], landlockAbi = 0 }) {
  launcher ??= buildLauncher()
  return [launcher, String(landlockAbi), ...callNumbers(without), '--']
}

/** The words that make every system call newer than Linux 3.10 fail, also for 32-bit x86 programs. */
function oldestKernel() {
  // Debian's OpenSSH cannot do without getrandom().
  return ['env', 'TEST_SSH_SERVER=dropbear', ...oldKernel({}).toSpliced(-1, 0, 'recent')]
}

module.exports = { LANDLOCK_CALLS, callNumbers, oldKernel, oldestKernel }
