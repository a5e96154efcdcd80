// Runs clang-tidy on C files, each with the flags that its build uses.
const { WARNINGS, sourceFlags } = require('../build/flags')
const { isForPlatform, partFilter } = require('../build/sources')
const { TARGETS } = require('../build/targets')
const { GCC, zigToolchain } = require('../build/toolchains')
const { JOBS, attempt, succeeds } = require('../lib/run')

/** @typedef {import('../build/toolchains').Platform} Platform */

/** @type {Platform[]} */
const PLATFORMS = ['linux', 'darwin', 'win32']

/**
 * Flags that put zig's headers for another system in place of this machine's.
 * @param {Platform} platform
 */
function systemFlags(platform) {
  const target = TARGETS.find((candidate) => candidate.platform === platform)
  if (platform === 'linux' || !target) return []
  const { stderr } = attempt([zigToolchain(target).cc, '-E', '-v', '-xc', '/dev/null'])
  const folders = stderr.match(/^ \S+\/libc\/include\/\S+$/gm) ?? []
  const triple = target.triple.replace('macos.', 'apple-macos')
  return [`--target=${triple}`, '-nostdlibinc', ...folders.map((folder) => `-isystem${folder.trim()}`)]
}

/**
 * @param {string[]} files
 * @param {import('../build/sources').Part[]} parts
 * @param {Platform} platform
 */
function tidyGroup(files, parts, platform) {
  if (files.length === 0) return true
  const flags = [...WARNINGS, ...sourceFlags(parts, platform, GCC), ...systemFlags(platform), '-Itest']
  // Without carets, clang also stops counting the warnings that it hid in other people's headers.
  const tidy = ['clang-tidy', '--quiet', '{}', '--', '-fno-caret-diagnostics', ...flags]
  const command = ['xargs', '-0', `-P${JOBS}`, '-I{}', ...tidy]
  return succeeds(command, { input: files.join('\0') })
}

/**
 * Checks each file for the first platform that uses it, and headers through the files that include them.
 * @param {string[]} files
 * @returns {boolean} whether all are clean
 */
function tidy(files) {
  const isRunners = partFilter('runner')
  return PLATFORMS.flatMap((platform) => {
    const group = files.filter((file) =>
      file.endsWith('.c') && PLATFORMS.find((candidate) => isForPlatform(file, candidate)) === platform)
    return [
      tidyGroup(group.filter(isRunners), ['runner'], platform),
      tidyGroup(group.filter((file) => !isRunners(file)), ['addon', 'runner'], platform),
    ]
  }).every(Boolean)
}

module.exports = { tidy }
