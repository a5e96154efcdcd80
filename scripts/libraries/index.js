// Builds the static libraries into the cache, on first use.
const fs = require('node:fs')
const path = require('node:path')
const { cached } = require('../lib/cache')
const { JOBS, capture, log } = require('../lib/run')
const recipes = require('./recipes')
const { source } = require('./sources')

/**
 * @typedef {import('../build/toolchains').Toolchain} Toolchain
 * @typedef {{ includes: string[], archives: string[] }} Libraries archives are in link order
 */

/**
 * Returns the prefix of a library, after running `commands` in a scratch folder if it is not built yet.
 * @param {import('./pins').SourceName} name
 * @param {Toolchain} toolchain
 * @param {unknown} options what decides the result, besides the source and the compiler
 * @param {(tree: string, prefix: string) => string[][]} commands
 */
function library(name, toolchain, options, commands) {
  const { tree, version } = source(name)
  // The tree's path holds the hash of its version and patches.
  return cached(`libraries/${toolchain.name}/${name}`, [tree, toolchain.cc, options], (prefix) => {
    log(`Building ${name} ${version} for ${toolchain.name}, once`)
    const cwd = path.join(prefix, 'scratch')
    fs.mkdirSync(cwd)
    // pkg-config is pointed at nothing, or it would describe the build machine's own libraries.
    for (const command of commands(tree, prefix)) capture(command, { cwd, env: { PKG_CONFIG_LIBDIR: cwd } })
    fs.rmSync(cwd, { recursive: true })
  })
}

/** @param {Toolchain} toolchain */
function openssl(toolchain) {
  const options = recipes.opensslOptions(toolchain)
  const tools = [`CC=${toolchain.cc}`, `AR=${toolchain.ar}`, `RANLIB=${toolchain.ranlib}`]
  return library('openssl', toolchain, options, (tree, prefix) => [
    ['perl', path.join(tree, 'Configure'), ...options, ...tools],
    ['make', `-j${JOBS}`, 'build_libs'],
    ['make', 'install_dev', `DESTDIR=${prefix}`],
  ])
}

/**
 * @param {import('./pins').SourceName} name
 * @param {Toolchain} toolchain
 * @param {Record<string, string | boolean>} settings
 */
function cmakeLibrary(name, toolchain, settings) {
  const options = Object.entries({ ...recipes.cmakeSettings(toolchain), ...settings })
    .map(([key, value]) => `-D${key}=${typeof value === 'string' ? value : (value ? 'ON' : 'OFF')}`)
  return library(name, toolchain, options, (tree, prefix) => [
    ['cmake', tree, '-GNinja', `-DCMAKE_INSTALL_PREFIX=${prefix}`, ...options],
    ['ninja', `-j${JOBS}`, 'install'],
  ])
}

/**
 * @param {Toolchain} toolchain
 * @returns {Libraries}
 */
function addonLibraries(toolchain) {
  const crypto = openssl(toolchain)
  const ssh = cmakeLibrary('libssh2', toolchain, recipes.libssh2Settings(toolchain, crypto))
  const curl = cmakeLibrary('curl', toolchain, recipes.curlSettings(toolchain, crypto))
  return {
    includes: [curl, ssh, crypto, source('libuv1').tree].map((prefix) => path.join(prefix, 'include')),
    archives: [`${curl}/lib/libcurl.a`, `${ssh}/lib/libssh2.a`, `${crypto}/lib/libssl.a`, `${crypto}/lib/libcrypto.a`],
  }
}

/**
 * @param {Toolchain} toolchain
 * @returns {Libraries}
 */
function runnerLibraries(toolchain) {
  const pcre2 = cmakeLibrary('pcre2', toolchain, recipes.pcre2Settings(toolchain))
  return { includes: [`${pcre2}/include`], archives: [`${pcre2}/lib/libpcre2-8.a`] }
}

/**
 * @param {import('../build/sources').Part} part
 * @param {Toolchain} toolchain
 * @returns {Libraries}
 */
function librariesFor(part, toolchain) {
  if (part === 'loader') return { includes: [], archives: [] }
  return part === 'addon' ? addonLibraries(toolchain) : runnerLibraries(toolchain)
}

module.exports = { cmakeLibrary, librariesFor }
