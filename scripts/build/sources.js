// Expands binding.gyp's folders into files.
const fs = require('node:fs')
const path = require('node:path')
const { listFiles, updateFile } = require('../lib/files')
const { ROOT } = require('../lib/paths')

/**
 * @typedef {'addon' | 'runner' | 'loader'} Part
 * @typedef {import('./toolchains').Platform} Platform
 */

/** @type {Record<string, Platform[] | undefined>} */
const OS_FOLDERS = {
  'linux': ['linux'],
  'darwin': ['darwin'],
  'win32': ['win32'],
  'posix': ['linux', 'darwin'],
  'non-linux': ['darwin', 'win32'],
}

/**
 * Whether a file is for this platform: it is in no os/<system> folder, or in one of the platform's.
 * @param {string} file
 * @param {Platform} platform
 */
function isForPlatform(file, platform) {
  const system = /\/os\/([^/]+)\//.exec(file)?.[1] ?? ''
  return OS_FOLDERS[system]?.includes(platform) ?? true
}

/**
 * Whether binding.gyp gives a file to this part.
 * @param {Part} part
 * @returns {(file: string) => boolean}
 */
function partFilter(part) {
  const text = fs.readFileSync(path.join(ROOT, 'binding.gyp'), 'utf8')
  /** @type {Record<string, string[]>} */
  const lists = JSON.parse(text.replace(/^\s*#.*$/gm, '')).variables
  return (file) => {
    const holdsFile = (/** @type {string} */ folder) => file.startsWith(`${folder}/`)
    return lists[`${part}_folders`].some(holdsFile) && !lists[`${part}_excluded`].some(holdsFile)
  }
}

/**
 * Writes a C file that holds a script as a string: that of start-runner.sh is `start_runner_sh`.
 * @param {string} script
 * @returns {string} The C file.
 */
function embed(script) {
  const file = `build/embedded/${script}.c`
  const bytes = fs.readFileSync(path.join(ROOT, script)).join(', ')
  updateFile(file, `const char ${path.basename(script).replace(/\W/g, '_')}[] = {${bytes}, 0};\n`)
  return file
}

/**
 * @param {Part} part
 * @param {Platform} platform
 */
function listSources(part, platform) {
  const files = listFiles('src').filter(partFilter(part))
  return files.filter((file) => /\.(c|sh)$/.test(file) && isForPlatform(file, platform))
    .map((file) => (file.endsWith('.sh') ? embed(file) : file))
}

module.exports = { isForPlatform, listSources, partFilter }
