// Puts the licences and exact versions of the libraries beside the binaries that contain them.
const fs = require('node:fs')
const path = require('node:path')
const { updateFile } = require('../lib/files')
const { source } = require('../libraries/sources')

const FOLDER = 'prebuilds/licenses'

/** @type {[import('../libraries/pins').SourceName, string][]} */
const LICENSE_FILES = [
  ['cjson', 'LICENSE'],
  ['curl', 'COPYING'],
  ['libssh2', 'COPYING'],
  ['openssl', 'LICENSE.txt'],
  ['pcre2', 'LICENCE.md'],
]

/** The runner for Linux is linked statically with musl. */
const MUSL_LICENSE = '/usr/share/doc/musl/copyright'

/**
 * @param {string} name
 * @param {string} file
 */
function installLicense(name, file) {
  updateFile(`${FOLDER}/${name}.txt`, fs.readFileSync(file))
}

function installLicenses() {
  for (const [name, file] of LICENSE_FILES) installLicense(name, path.join(source(name).tree, file))
  installLicense('musl', MUSL_LICENSE)
  const versions = Object.fromEntries(LICENSE_FILES.map(([name]) => [name, source(name).version]))
  updateFile(`${FOLDER}/versions.json`, `${JSON.stringify(versions, null, 2)}\n`)
}

module.exports = { installLicense, installLicenses }
