const fs = require('node:fs')
const path = require('node:path')
const { withLock } = require('../lib/cache')
const { CACHE } = require('../lib/paths')
const { ScriptError, hasProgram, log, run } = require('../lib/run')

/** Debian asks this program before it starts a package's service. Status 101 forbids it. */
const SERVICE_POLICY = '/usr/sbin/policy-rc.d'

const INSTALL_SCRIPT = `
  set -e
  if [ ! -e ${SERVICE_POLICY} ]; then
    trap 'rm -f ${SERVICE_POLICY}' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\\nexit 101\\n' >${SERVICE_POLICY}
    chmod +x ${SERVICE_POLICY}
  fi
  apt-get update -qq || echo 'Some package lists could not be refreshed.'
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=600 "$@"`

/** @param {Record<string, string>} packages */
function findMissing(packages) {
  const isPresent = (/** @type {string} */ sign) => (path.isAbsolute(sign) ? fs.existsSync(sign) : hasProgram(sign))
  return Object.keys(packages).filter((name) => !isPresent(packages[name]))
}

/**
 * Installs those of the packages that are missing, and starts none of their services.
 * @param {Record<string, string>} packages each one's name, and a program or absolute path that it provides
 */
function installPackages(packages) {
  if (findMissing(packages).length === 0) return
  withLock(path.join(CACHE, 'packages.lock'), () => {
    const missing = findMissing(packages)
    if (missing.length === 0) return
    if (!hasProgram('apt-get')) throw new ScriptError(`building needs Debian, with the packages ${missing.join(' ')}`)
    log(`Installing Debian packages: ${missing.join(' ')}`)
    const asRoot = process.getuid?.() === 0 ? [] : ['sudo']
    run([...asRoot, 'sh', '-c', INSTALL_SCRIPT, 'install', ...missing])
  })
}

module.exports = { installPackages }
