// What zig itself links into the binaries of a release.
const fs = require('node:fs')
const path = require('node:path')
const { zigPrefix } = require('../build/toolchains')
const { cached } = require('../lib/cache')
const { capture } = require('../lib/run')

/** @param {string} file */
const readLibc = (file) => fs.readFileSync(path.join(zigPrefix(), 'lib/zig/libc', file), 'utf8')

/** micromamba leaves a package's licence among its own downloads, which may be cleared later. */
function zigLicense() {
  const folder = cached('tools/zig-license', zigPrefix(), (destination) => {
    const records = path.join(zigPrefix(), 'conda-meta')
    const [record] = fs.readdirSync(records).filter((name) => name.startsWith('zig_impl_'))
    const download = JSON.parse(fs.readFileSync(path.join(records, record), 'utf8')).extracted_package_dir
    fs.copyFileSync(path.join(download, 'info/licenses/zig-source/LICENSE'), path.join(destination, 'LICENSE'))
  })
  return fs.readFileSync(path.join(folder, 'LICENSE'), 'utf8')
}

/** @returns {import('../build/licenses').Notice[]} */
function zigRuntimes() {
  const mingw = readLibc('include/any-windows-any/_mingw_mac.h').matchAll(/VERSION_(?:MAJOR|MINOR|BUGFIX) (\d+)$/gm)
  const zig = capture([path.join(zigPrefix(), 'bin/zig'), 'version']).trim()
  return [
    { name: 'musl', version: readLibc('musl/src/internal/version.h').split('"')[1], text: readLibc('musl/COPYRIGHT') },
    { name: 'mingw-w64', version: [...mingw].map((match) => match[1]).join('.'), text: readLibc('mingw/COPYING') },
    // A few wrappers such as stat(), which glibc 2.17 leaves to each program.
    { name: 'glibc-nonshared', version: `as in zig ${zig}`, text: readLibc('glibc/LICENSES') },
    { name: 'zig', version: zig, text: zigLicense() },
  ]
}

module.exports = { zigRuntimes }
