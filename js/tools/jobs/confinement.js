// What the model is told of confinement: before it tries, and when a command's output shows a refusal. The kernel does
// not say whose refusal it was, so that is read from the text.
const { confinesCommands } = require('../../policy/coverage')
const { finalText } = require('../../text/terminal')

/** @import { ExecResult, Machine, TargetFacts } from '../../..' */
/** @import { MachineSummary } from '../../service/types' */

const MAX_LINE_CHARS = 1000
const MAX_CHECKED_PATHS = 4
/** EACCES and EPERM, as the C library puts them in English and in both Chinese scripts. */
const DENIED = /permission denied|\bEACCES\b|AccessDeniedException|权限不够|拒絕不符權限的操作/i
const NOT_PERMITTED = /operation not permitted|\bEPERM\b|不允许的操作|此項操作並不被允許/i
const NO_SUCH_FILE = /no such file|没有那个文件|cannot find path|找不到路径/i
/** A database's words, and listing or entering a folder, which confinement always allows. */
const OTHER_CAUSE = /permission denied (?:for|to) |^(?:ls|du|find)[:：](?!.*(?:delete|删除))|\bcd[:：]/i
/** The path after Python's and Node's words, or else the one before the C library's. */
const PATH_AFTER = /permission denied(?:: |, \w+ )'([^']+)'$/i
const PATH_BEFORE = /(?:['‘“"]([^'‘’“”"]+)['’”"]|: ([^:]+))[:：] ?(?:permission denied|权限不够)$/i

const ASK = 'run it again with unconfined: true and a reason; a person decides.'
const GENERAL = 'Commands here are confined: they write only in the workspace and $TMPDIR, read no protected file, '
  + `such as most of ~/.*, and reach no unix socket. If that was the cause, ${ASK}`

/** What one line shows, whether or not it has the usual words of a refusal. */
const SIGNS = [{
  pattern: /^sudo[:：].*(?:no new privileges|新.?[权特]|uid|gid|PERM_|not permitted|不允许)|^su[:：].*(?:cannot set|无法设置)/i,
  hint: `sudo and su do not work in a confined command. If you need them, ${ASK}`,
}, {
  pattern: new RegExp('out of pty devices|no more ptys|(?:create window|fork) failed: (?:Permission|No such)|/tmp/tmux-'
    + '.*(?:denied|权限)|(?:openpty|forkpty|ptmx|pseudo-?terminal|伪终端).*(?:denied|权限不够)', 'i'),
  hint: 'A confined command cannot open a terminal. Run the program itself with tty: true, and without tmux or script.',
}, {
  pattern: /No usable sandbox|Failed to move to new namespace|setuid sandbox|sandbox\/linux\/services\/credentials/,
  hint: 'Chromium\'s own sandbox cannot start in a confined command. Give it --no-sandbox.',
}, {
  pattern: new RegExp('Permission denied \\(publickey|Host key verification failed|could not read (?:Username|Password)'
    + '|code E(?:401|NEEDAUTH)|^User for \\S+:|401 Error, Credentials|status(?: code)?: 401'),
  hint: `A confined command has none of the account's keys and passwords. If it needs them, ${ASK}`,
}]

/** The ways around a refusal, by what the whole output shows. */
const REMEDIES = [{
  pattern: /createTempFile|TempFileHelper|java\.\S+Exception: \/tmp\//,
  hint: 'Java does not read $TMPDIR: give it -Djava.io.tmpdir="$TMPDIR".',
}, {
  pattern: /^(?=.*(?:denied|权限不够|權限)).*(?<![\w.-])(?:\/var)?\/tmp\/(?![^\s/]+\/)/im,
  hint: 'Use "$TMPDIR" in place of /tmp.',
}, {
  pattern: /Could not install packages due to an OSError/,
  hint: 'pip can install into a venv in the workspace, or with HOME="$PRIVATE_HOME" before it.',
}, {
  pattern: /could not lock config file|不能锁定配置文件/,
  hint: 'git config works without --global.',
}, {
  // Cargo, and git before 2.32, read the account's own file.
  pattern: /\/\.gitconfig\b/,
  hint: 'With HOME="$PRIVATE_HOME" before it, it runs with the account\'s git name and email, and no ignore list.',
}, {
  pattern: /^(?=.*(?:denied|权限不够|權限)).*\/\.[a-z]/im,
  hint: 'If it only needs some home to write in, put HOME="$PRIVATE_HOME" before it.',
}]

/**
 * Whether the line is about a file in the workspace, whose own mode is then the cause.
 * @param {Machine} machine
 * @param {string} line
 */
async function isAboutOwnFile(machine, line) {
  const path = (PATH_AFTER.exec(line) ?? PATH_BEFORE.exec(line))?.slice(1).join('')
  if (!path || !DENIED.test(line)) return false
  try {
    // A relative path that is missing there started at another folder.
    return (await machine.resolve(path)).zone === 'inside' && await machine.stat(path) !== undefined
  } catch {
    // The command's result matters more than its hint, which is then given.
    return false
  }
}

/**
 * @param {Machine} machine
 * @param {string} output Of a confined command.
 * @returns {Promise<string[]>} What to do, if confinement seems to have stopped it.
 */
async function confinementHint(machine, output) {
  const lines = output.split('\n').map((line) => line.slice(0, MAX_LINE_CHARS).trimEnd())
  const hints = SIGNS.filter(({ pattern }) => lines.some((line) => pattern.test(line))).map(({ hint }) => hint)
  const refusals = [...new Set(lines)].filter((line) => (DENIED.test(line) || NOT_PERMITTED.test(line))
    && !OTHER_CAUSE.test(line) && !SIGNS.some(({ pattern }) => pattern.test(line)))
  const areOwn = await Promise.all(refusals.slice(0, MAX_CHECKED_PATHS).map((line) => isAboutOwnFile(machine, line)))
  if (areOwn.every(Boolean)) return hints
  const text = lines.join('\n')
  const remedy = REMEDIES.find(({ pattern }) => pattern.test(text))
  return [...hints, remedy ? `${remedy.hint} ${GENERAL}` : GENERAL]
}

/**
 * Where a command's own errors can be. The stdout of one that succeeds is data, such as a log that it prints.
 * @param {string} command
 * @param {ExecResult} result
 */
function errorsOf(command, { exitCode, stdout, stderr }) {
  return finalText(exitCode !== 0 || /2>&1|\|&/.test(command) ? `${stdout}\n${stderr}` : stderr)
}

/**
 * For the prompt's line on a machine.
 * @param {MachineSummary} machine
 * @param {TargetFacts | undefined} seen
 */
function showConfinement(machine, seen) {
  const canConfine = seen?.canConfine ?? (machine.description.os ?? 'linux') === 'linux'
  if (!canConfine || !confinesCommands(machine)) return undefined
  return `commands ${seen ? '' : 'probably '}write only to the workspace and $TMPDIR, not to ~ or /tmp`
}

module.exports = { NO_SUCH_FILE, confinementHint, errorsOf, showConfinement }
