// Compiler and linker flags.
const { librariesFor } = require('../libraries')
const { source } = require('../libraries/sources')

/**
 * @typedef {import('./sources').Part} Part
 * @typedef {import('./toolchains').Platform} Platform
 * @typedef {import('./toolchains').Toolchain} Toolchain
 */

const WARNINGS = ['-Wall', '-Wextra', '-Werror']

const OPTIMIZED = ['-O2', '-D_FORTIFY_SOURCE=2', '-fstack-protector-strong', '-ffunction-sections', '-fdata-sections']

const SANITIZED = ['-O1', '-g', '-fno-omit-frame-pointer', '-fsanitize=address,undefined', '-fno-sanitize-recover=all']

const LANGUAGE = ['-std=c11', '-fPIC', '-fvisibility=hidden', '-DCJSON_HIDE_SYMBOLS', '-DCJSON_NESTING_LIMIT=32']

const PART_DEFINES = {
  addon: ['-DNAPI_VERSION=8', '-DCURL_STATICLIB', '-DBUILDING_NODE_EXTENSION', '-DUSING_UV_SHARED'],
  runner: ['-DPCRE2_STATIC', '-DPCRE2_CODE_UNIT_WIDTH=8'],
  loader: [],
}

const PLATFORM_DEFINES = {
  linux: ['-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64'],
  darwin: ['-D_DARWIN_C_SOURCE'],
  win32: ['-D_WIN32_WINNT=0x0a00', '-DWIN32_LEAN_AND_MEAN'],
}

const LINUX_LINK = ['-pthread', '-lm', '-Wl,--gc-sections', '-Wl,-z,relro,-z,now,-z,noexecstack']

/** @type {Record<Part, Record<string, string[]>>} */
const LINK = {
  addon: {
    // OpenSSL leaves thread destructors behind, so the addon must stay mapped after a worker exits.
    linux: ['-shared', ...LINUX_LINK, '-Wl,-z,nodelete', `-Wl,--version-script=${__dirname}/exports.map`],
    darwin: ['-shared', '-Wl,-undefined,dynamic_lookup', '-Wl,-dead_strip', '-Wl,-install_name,@rpath/addon.node'],
    win32: ['-shared', '-Wl,--gc-sections', '-lws2_32', '-lbcrypt', '-lcrypt32', '-liphlpapi', '-lsecur32'],
  },
  runner: {
    linux: LINUX_LINK,
    darwin: ['-Wl,-dead_strip'],
    win32: ['-Wl,--gc-sections', '-lntdll', '-ladvapi32'],
  },
  loader: { linux: ['-Wl,--gc-sections', '-Wl,-z,noexecstack,-z,norelro'] },
}

/** cJSON is one file, so it is compiled with our own, and the sanitizers cover it. */
function cjsonSource() {
  return `${source('cjson').tree}/cJSON.c`
}

/**
 * The folders of third-party headers. Node's own are never among them, since they hold another OpenSSL.
 * @param {Part} part
 * @param {Toolchain} toolchain
 */
function libraryIncludes(part, toolchain) {
  const nodeApi = part === 'addon' ? ['node_modules/node-api-headers/include'] : []
  return [source('cjson').tree, ...librariesFor(part, toolchain).includes, ...nodeApi]
}

/**
 * @param {Part} part
 * @param {Platform} platform
 */
function languageFlags(part, platform) {
  return [...LANGUAGE, ...PART_DEFINES[part], ...PLATFORM_DEFINES[platform]]
}

/**
 * All that is needed to parse a file of these parts.
 * @param {Part[]} parts
 * @param {Platform} platform
 * @param {Toolchain} toolchain whose build of the libraries supplies the headers
 */
function sourceFlags(parts, platform, toolchain) {
  const flags = parts.flatMap((part) => [
    ...languageFlags(part, platform),
    ...libraryIncludes(part, toolchain).map((folder) => `-isystem${folder}`),
  ])
  return ['-Isrc', ...new Set(flags)]
}

module.exports = { LINK, OPTIMIZED, SANITIZED, WARNINGS, cjsonSource, languageFlags, libraryIncludes, sourceFlags }
