// Puts the licences and exact versions of the libraries beside the binaries that contain them.
const fs = require('node:fs')
const path = require('node:path')
const { updateFile } = require('../lib/files')
const { capture } = require('../lib/run')
const { source } = require('../libraries/sources')

/** @typedef {{ name: string, version: string, text: string }} Notice */

/** @type {[import('../libraries/pins').SourceName, string][]} */
const LICENSE_FILES = [
  ['cjson', 'LICENSE'],
  ['curl', 'COPYING'],
  ['libssh2', 'COPYING'],
  ['openssl', 'LICENSE.txt'],
  ['pcre2', 'LICENCE.md'],
]

/** PCRE2's just-in-time compiler has a licence of its own, which Debian's source has only as a comment. */
function sljitLicense() {
  const header = fs.readFileSync(path.join(source('pcre2').tree, 'deps/sljit/sljit_src/sljitLir.h'), 'utf8')
  return `\n${header.slice(0, header.indexOf('*/'))}*/\n`
}

/**
 * @param {string} prebuilds the folder of the binaries
 * @param {Notice[]} runtimes what the compiler linked into them
 */
function installLicenses(prebuilds, runtimes) {
  const libraries = LICENSE_FILES.map(([name, file]) => {
    const { tree, version } = source(name)
    const text = fs.readFileSync(path.join(tree, file), 'utf8')
    return { name, version, text: name === 'pcre2' ? text + sljitLicense() : text }
  })
  const notices = [...libraries, ...runtimes]
  for (const { name, text } of notices) updateFile(`${prebuilds}/licenses/${name}.txt`, text)
  const versions = Object.fromEntries(notices.map(({ name, version }) => [name, version]))
  updateFile(`${prebuilds}/licenses/versions.json`, `${JSON.stringify(versions, null, 2)}\n`)
}

/** This machine's runner is linked statically with Debian's musl. */
function installHostLicenses() {
  const version = capture(['dpkg-query', '--show', '--showformat=${Version}', 'musl-dev'])
  const text = fs.readFileSync('/usr/share/doc/musl/copyright', 'utf8')
  installLicenses('prebuilds', [{ name: 'musl', version, text }])
}

module.exports = { installHostLicenses, installLicenses }
