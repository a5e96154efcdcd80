// What the model is told about read-only commands.
/** @import { ExecResult } from '../../..' */
const { NO_SUCH_FILE, errorsOf } = require('./confinement')

/** It cannot become a job, so it gets this long even where other commands wait less. */
const MIN_LIMIT_MS = 30_000
/** What programs print when they are refused, or find no daemon. Many still exit with 0. */
const BLOCKED = /permission denied|not permitted|\bE(?:ACCES|PERM)\b|t (?:connect|resolve)|resolution|权限不够|不允许的操作/i
const RETRY = 'run it again without read_only; a person may be asked.'
const LIMITS = { memory: 'memory', processes: 'processes', scratch: 'temporary files' }

const NOT_ENFORCED = 'read_only is not available here, so this ran as an ordinary command.'

/**
 * @param {number} timeoutMs The model's own, or 0.
 * @param {number} foregroundMs
 */
function readOnlyTimeout(timeoutMs, foregroundMs) {
  return Math.min(timeoutMs || Infinity, Math.max(foregroundMs, MIN_LIMIT_MS))
}

/**
 * @param {{ background?: boolean, tty?: boolean, unconfined?: boolean, hosts: string[] }} input
 * @returns {string | undefined} The result of a call that has `read_only` too, if these rule it out.
 */
function readOnlyConflict(input) {
  if (input.hosts.length) return 'Wrong arguments. read_only: Not with hosts. A read-only command has no network.'
  const other = /** @type {const} */ (['tty', 'background', 'unconfined']).find((name) => input[name])
  return other && `Wrong arguments. read_only: Not with ${other}. A read-only command is confined, and is never a job.`
}

/**
 * Programs report a refusal in too many ways to list, so any failure but a missing file gets the hint.
 * @param {string} command
 * @param {ExecResult} result
 * @returns {string[]}
 */
function readOnlyHints(command, result) {
  const { exitCode, signal, timedOut, limitHit, stderr } = result
  if (limitHit) return [`It used more ${LIMITS[limitHit]} than read_only allows. Narrow it, or ${RETRY}`]
  if (timedOut) return [`A read-only command never becomes a job. If it needs longer, ${RETRY}`]
  const hasFailed = exitCode !== 0 && (signal || stderr.split('\n').some((line) => line && !NO_SUCH_FILE.test(line)))
  if (!hasFailed && !BLOCKED.test(errorsOf(command, result))) return []
  return ['It ran read-only: it can write only in $TMPDIR, and has no network, sockets, signals, sudo or protected '
    + `files. If that was the cause, ${RETRY}`]
}

/**
 * @param {string[]} machines Those where it would spare a question.
 * @returns {string[]} For the system prompt.
 */
function readOnlyAdvice(machines) {
  if (!machines.length) return []
  return [`On ${machines.join(', ')}, commands need approval, except with read_only: true. Use it for every command `
    + 'that only looks (df, ps, tail, grep, journalctl, git log). It cannot write, use the network or a daemon '
    + '(curl, systemctl, docker), or see which process has a port or a file open.']
}

module.exports = { NOT_ENFORCED, readOnlyAdvice, readOnlyConflict, readOnlyHints, readOnlyTimeout }
