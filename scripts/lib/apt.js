// A private apt state, which leaves the system's own alone.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { ScriptError, capture } = require('./run')

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg'

/** The Debian mirror that this machine's apt uses. */
function findMirror() {
  if (process.env.DEBIAN_MIRROR) return process.env.DEBIAN_MIRROR
  const listed = capture(['apt-get', 'indextargets', '--no-release-info', '--format', '$(RELEASE) $(REPO_URI)'])
  // Other vendors' repositories borrow Debian's release names, but have no updates suite.
  const mirror = /^[a-z]+-updates (\S+)$/m.exec(listed)?.[1]
  if (!mirror) throw new ScriptError('apt names no Debian mirror: set DEBIAN_MIRROR to the address of one')
  return mirror
}

/**
 * Fetches the index of one suite into `folder`, and returns the apt options that use it.
 * @param {string} folder
 * @param {'deb' | 'deb-src'} type
 * @param {string} suite
 * @param {string[]} [settings] more of apt's own
 */
function openSuite(folder, type, suite, settings = []) {
  for (const part of ['lists/partial', 'archives/partial', 'empty']) {
    fs.mkdirSync(path.join(folder, part), { recursive: true })
  }
  fs.writeFileSync(path.join(folder, 'sources.list'), `${type} [signed-by=${KEYRING}] ${findMirror()} ${suite} main\n`)
  const options = [
    `Dir::Etc::SourceList=${folder}/sources.list`,
    `Dir::Etc::SourceParts=${folder}/empty`,
    `Dir::State::Lists=${folder}/lists`,
    `Dir::Cache=${folder}`,
    `APT::Sandbox::User=${os.userInfo().username}`,
    'Acquire::Retries=3',
    ...settings,
  ].flatMap((option) => ['-o', option])
  capture(['apt-get', ...options, 'update', '--error-on=any'])
  return options
}

module.exports = { openSuite }
