const fs = require('node:fs')
const path = require('node:path')
const { openSuites } = require('../../scripts/lib/apt')
const { cached } = require('../../scripts/lib/cache')
const { capture, log } = require('../../scripts/lib/run')

const SUITE = 'sid'
/** Their runc needs a newer glibc, so the installed one serves. */
const PACKAGES = ['docker.io', 'containerd']

/** A PATH with the programs of Debian's newest Docker, which is unpacked but not installed. */
function newDockerPath() {
  const root = cached('tools/new-docker', [SUITE, PACKAGES], (folder) => {
    log(`Unpacking ${PACKAGES.join(' and ')} from Debian ${SUITE}`)
    const cwd = path.join(folder, 'apt')
    capture(['apt-get', ...openSuites(cwd, 'deb', [SUITE]), 'download', ...PACKAGES], { cwd })
    for (const name of fs.readdirSync(cwd).filter((file) => file.endsWith('.deb'))) {
      capture(['dpkg', '--extract', name, folder], { cwd })
    }
    fs.rmSync(cwd, { recursive: true })
  })
  log(capture([`${root}/usr/sbin/dockerd`, '--version']).trim())
  return `${root}/usr/sbin:${root}/usr/bin`
}

module.exports = { newDockerPath }
