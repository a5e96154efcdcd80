// Reads what a binary will ask of the system that loads it. For targets that cannot be run here, this
// is the only check: an addon links even if it calls a function that no host has.
const fs = require('node:fs')
const { ScriptError, capture } = require('../lib/run')

/** @typedef {import('../build/targets').Target} Target */

/** It travels in a ConfigMap, which each node that runs a sandbox holds in memory. */
const MAX_LOADER_BYTES = 32 * 1024
const NEWEST_GLIBC_MINOR = 17
const HOST_FUNCTION = /^_?(napi|node_api|uv)_/
const ENTRY_POINT = /^_?(napi_register_module_v1|node_api_module_get_api_version_v1)$/

/** @type {Record<string, string>} */
const PROCESSORS = { x64: 'x86_64', arm64: 'aarch64', arm: 'arm', ia32: 'i386' }

/** The shared libraries that every such system has. On macOS an addon's own name is listed among them. */
const SYSTEM_LIBRARIES = {
  linux: /^(lib(c|m|dl|pthread|rt)\.so(\.\d)?|ld-linux-.*)$/,
  darwin: /^(\/usr\/lib\/libSystem\.B\.dylib|@rpath\/addon\.node)$/,
  win32: /^(api-ms-win-.*|advapi32|bcrypt|crypt32|iphlpapi|kernel32|ntdll|ole32|secur32|shell32|user32|userenv|ws2_32)\.dll$/i,
}

/**
 * The first group of each match in a tool's output.
 * @param {string[]} command
 * @param {RegExp} pattern
 */
const find = (command, pattern) => [...capture(command).matchAll(pattern)].map((match) => match[1])

/**
 * @param {Target} target
 * @param {string} file
 */
function commonFaults({ part, platform, arch }, file) {
  const [processor] = find(['llvm-readobj', '--file-headers', file], /^Arch: (\S+)$/gm)
  const needed = find(['llvm-readobj', '--needed-libs', file], /^ {2}(\S+)$/gm)
  const isStatic = part !== 'addon' && platform === 'linux'
  return [
    ...processor === PROCESSORS[arch] ? [] : [`is for ${processor}`],
    ...needed.filter((name) => isStatic || !SYSTEM_LIBRARIES[platform].test(name)).map((name) => `needs ${name}`),
  ]
}

/**
 * @param {Target} target
 * @param {string} file
 */
function linuxFaults({ part, name }, file) {
  const { size } = fs.statSync(file)
  if (part === 'loader' && size > MAX_LOADER_BYTES) return [`has ${size} bytes, and the limit is ${MAX_LOADER_BYTES}`]
  if (part !== 'addon') return []
  const exported = find(['llvm-nm', '--dynamic', '--defined-only', file], / (\S+)$/gm)
  const imported = find(['llvm-nm', '--dynamic', '--undefined-only', file], / U (\S+)$/gm)
  // musl has no symbol versions, so only its own loader can judge the imports. test/platforms asks it.
  const isMet = (/** @type {string} */ symbol) =>
    name.endsWith('musl') || HOST_FUNCTION.test(symbol) || symbol.includes('@')
  const minors = find(['llvm-readobj', '--version-info', file], /Name: GLIBC_2\.(\d+)/g)
  return [
    ...exported.filter((symbol) => !ENTRY_POINT.test(symbol)).map((symbol) => `exports ${symbol}`),
    ...imported.filter((symbol) => !isMet(symbol)).map((symbol) => `needs ${symbol}`),
    ...minors.filter((minor) => Number(minor) > NEWEST_GLIBC_MINOR).map((minor) => `needs glibc 2.${minor}`),
  ]
}

/**
 * @param {Target} target
 * @param {string} file
 */
function darwinFaults({ arch }, file) {
  const unbound = find(['llvm-nm', '-m', '--undefined-only', file], /(\S+) \(dynamically looked up\)/g)
  const isSigned = capture(['llvm-objdump', '--macho', '--private-headers', file]).includes('LC_CODE_SIGNATURE')
  return [
    ...unbound.filter((symbol) => !HOST_FUNCTION.test(symbol)).map((symbol) => `needs ${symbol}`),
    ...arch === 'arm64' && !isSigned ? ['has no signature, without which Apple silicon runs nothing'] : [],
  ]
}

const PLATFORM_FAULTS = { linux: linuxFaults, darwin: darwinFaults, win32: () => [] }

/**
 * Throws unless the binary fits its target.
 * @param {Target} target
 * @param {string} file
 */
function inspect(target, file) {
  const faults = [...commonFaults(target, file), ...PLATFORM_FAULTS[target.platform](target, file)]
  if (faults.length > 0) throw new ScriptError(`${file} does not fit ${target.name}: it ${faults.join(', ')}`)
}

module.exports = { MAX_LOADER_BYTES, inspect }
