/**
 * @typedef {object} Target
 * @property {import('./sources').Part} part
 * @property {string} name as in prebuilds/
 * @property {import('./toolchains').Platform} platform
 * @property {import('./toolchains').Arch} arch
 * @property {string} triple as zig spells it
 */

/**
 * Every binary of a release.
 * @type {Target[]}
 */
const TARGETS = [
  { part: 'runner', name: 'win32-x64', platform: 'win32', arch: 'x64', triple: 'x86_64-windows-gnu' },
  { part: 'addon', name: 'win32-x64', platform: 'win32', arch: 'x64', triple: 'x86_64-windows-gnu' },
  { part: 'runner', name: 'linux-x64', platform: 'linux', arch: 'x64', triple: 'x86_64-linux-musl' },
  { part: 'runner', name: 'linux-arm64', platform: 'linux', arch: 'arm64', triple: 'aarch64-linux-musl' },
  { part: 'runner', name: 'linux-arm', platform: 'linux', arch: 'arm', triple: 'arm-linux-musleabihf' },
  { part: 'loader', name: 'linux-x64', platform: 'linux', arch: 'x64', triple: 'x86_64-linux-musl' },
  { part: 'loader', name: 'linux-arm64', platform: 'linux', arch: 'arm64', triple: 'aarch64-linux-musl' },
  { part: 'loader', name: 'linux-arm', platform: 'linux', arch: 'arm', triple: 'arm-linux-musleabihf' },
  { part: 'addon', name: 'linux-x64-musl', platform: 'linux', arch: 'x64', triple: 'x86_64-linux-musl' },
  { part: 'addon', name: 'linux-arm64-glibc', platform: 'linux', arch: 'arm64', triple: 'aarch64-linux-gnu.2.17' },
  { part: 'addon', name: 'linux-x64-glibc', platform: 'linux', arch: 'x64', triple: 'x86_64-linux-gnu.2.17' },
  { part: 'addon', name: 'linux-arm64-musl', platform: 'linux', arch: 'arm64', triple: 'aarch64-linux-musl' },
  { part: 'addon', name: 'darwin-arm64', platform: 'darwin', arch: 'arm64', triple: 'aarch64-macos.11.0' },
  { part: 'runner', name: 'darwin-arm64', platform: 'darwin', arch: 'arm64', triple: 'aarch64-macos.11.0' },
  { part: 'addon', name: 'darwin-x64', platform: 'darwin', arch: 'x64', triple: 'x86_64-macos.11.0' },
  { part: 'runner', name: 'darwin-x64', platform: 'darwin', arch: 'x64', triple: 'x86_64-macos.11.0' },
]

/**
 * Where a binary lies below prebuilds/.
 * @param {Pick<Target, 'part' | 'name'>} target
 */
function prebuildPath({ part, name }) {
  if (part === 'addon') return `${name}/addon.node`
  return name.startsWith('win32') ? `${part}/${name}.exe` : `${part}/${name}`
}

module.exports = { TARGETS, prebuildPath }
