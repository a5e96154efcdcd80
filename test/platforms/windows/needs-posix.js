// How the titles start of the contract's tests that cannot hold for a local machine under Wine.
const NEEDS_POSIX = [
  // Symbolic links, which Wine follows unseen. test/unit/windows_paths.c has Windows' own.
  'a path is resolved on the target',
  'a change outside asks with the real path',
  'an approval lapses',
  'links that stay inside',
  'moving or removing a link',
  'a folder that leaves the workspace',
  'no write gets out while a link',
  'stat follows links',
  'a failure names the call',
  'binaries and special files are counted',
  'and one that a link or git',
  'a file that becomes one while its contents arrive',

  // POSIX names, modes and special files. suites/paths.js has Windows' own.
  'the secrets of a system',
  'a write keeps the mode',
  'awkward names',
  'a name that is not UTF-8',
  'a pipe is refused',
  'a folder with contents is removed only',
  'modes, owners, times, links',

  // Windows holds a large file by a link. Linux's gzip refuses that, and Wine cannot set back the time that it changes.
  'gzip compresses a log',
  'a large file that a command leaves alone',

  // Wine names each file by a Linux path, which holds 4,096 bytes.
  'a tree deeper than any path',

  // Wine has code page 936, but not 54936.
  'GB18030 text in four-byte forms',

  // They compare Linux's name for the workspace with ours. suites/shells.js has the same.
  'a machine says what it is',
  'a command starts in the workspace',

  // The relay carries no terminal. suites/terminals.js and suites/undo.js have Windows' own.
  'terminals$',
  'a terminal.s changes',

  // The whole part: Windows lets nobody remove a program that runs.
  'removal$',

  // Signals, sessions and /proc, which would test only the relay. suites/trees.js has Windows' own.
  'a shell that dies of a signal',
  'a command inherits no descriptor',
  'a timeout ends the whole tree',
  'a cancel ends the whole tree',
  'a timeout catches processes',
  'a command that (kills|stops) its supervisor',
  'the next command works after an idle supervisor',
  'orphans are reaped',
  'killing a job returns once',
  'a job whose supervisor is killed',
  'jobs outlive a restart',
  'processes left running become a job',
  'closing leaves a released job',
  'at the limit a job is refused',
]

module.exports = { NEEDS_POSIX }
