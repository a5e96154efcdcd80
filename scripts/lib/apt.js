// A private apt state, which leaves the system's own alone.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { ScriptError, capture } = require('./run')

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg'

/**
 * The mirror that this machine's apt would use for a suite. Security updates are in an archive of their own.
 * @param {string} suite
 */
function findMirror(suite) {
  const isSecurity = suite.endsWith('-security')
  const chosen = process.env.DEBIAN_MIRROR
  if (chosen) return isSecurity ? chosen.replace(/\/?$/, '-security') : chosen
  const listed = capture(['apt-get', 'indextargets', '--no-release-info', '--format', '$(RELEASE) $(REPO_URI)'])
  // Other vendors' repositories borrow Debian's release names, but have no suites for updates.
  const mirror = (isSecurity ? /^[a-z]+-security (\S+)$/m : /^[a-z]+-updates (\S+)$/m).exec(listed)?.[1]
  if (!mirror) throw new ScriptError(`apt names no mirror for ${suite}: set DEBIAN_MIRROR to the address of one`)
  return mirror
}

/**
 * Fetches the indexes of some suites into `folder`, and returns the apt options that use them.
 * @param {string} folder
 * @param {'deb' | 'deb-src'} type
 * @param {string[]} suites
 * @param {string[]} [settings] more of apt's own
 */
function openSuites(folder, type, suites, settings = []) {
  for (const part of ['lists/partial', 'archives/partial', 'empty']) {
    fs.mkdirSync(path.join(folder, part), { recursive: true })
  }
  const lines = suites.map((suite) => `${type} [signed-by=${KEYRING}] ${findMirror(suite)} ${suite} main\n`)
  fs.writeFileSync(path.join(folder, 'sources.list'), lines.join(''))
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

module.exports = { KEYRING, findMirror, openSuites }
