// The runner for the bot's own host.
const { randomUUID } = require('node:crypto')
const fs = require('node:fs/promises')
const path = require('node:path')
const { environmentError, messageOf } = require('../../../errors')
const { platform } = require('../../../native')
const { RUNNERS_FOLDER, listRunners, readRunner } = require('../../runner-binaries')

/** The sanitizer build has a runner of this name for this host, beside the static one for targets. */
const HOST_OVERRIDE = 'local'
const extension = process.platform === 'win32' ? '.exe' : ''

/** The name of this host's runner. Throws UNSUPPORTED if the package lacks it. */
async function findHostRunner() {
  const names = await listRunners()
  const name = [HOST_OVERRIDE, platform + extension].find((candidate) => names.includes(candidate))
  if (name) return name
  const file = path.join(RUNNERS_FOLDER, platform + extension)
  throw environmentError('UNSUPPORTED', `find the runner for ${platform}: ${file} is missing`, {
    reason: 'runner.missing',
  })
}

/**
 * @param {string} file
 * @param {Buffer} bytes
 */
async function isInstalled(file, bytes) {
  try {
    await fs.access(file, fs.constants.X_OK)
    return bytes.equals(await fs.readFile(file))
  } catch {
    // Installing it again reports any lasting fault.
    return false
  }
}

/**
 * Copies this host's runner out of the package, which a package manager may unpack without the right
 * to execute, or replace while it runs. Older copies go.
 * @param {string} cache A private folder.
 * @returns {Promise<string>} Its path.
 */
async function installLocalRunner(cache) {
  const name = await findHostRunner()
  try {
    const { bytes, hash } = await readRunner(name)
    const file = path.join(cache, `runner-${hash}${extension}`)
    if (await isInstalled(file, bytes)) return file

    await fs.mkdir(cache, { recursive: true, mode: 0o700 })
    const older = (await fs.readdir(cache)).filter((entry) => entry.startsWith('runner-') && !entry.includes(hash))
    const draft = `${file}.${randomUUID()}`
    await fs.writeFile(draft, bytes, { mode: 0o700 })
    await fs.rename(draft, file)
    // Windows keeps a file that a job still runs; the next upgrade takes it.
    await Promise.allSettled(older.map((entry) => fs.rm(path.join(cache, entry))))
    return file
  } catch (error) {
    throw environmentError('UNSUPPORTED', `install the runner for ${platform}: ${messageOf(error)}`, {
      reason: 'runner.cannot-start',
    })
  }
}

module.exports = { findHostRunner, installLocalRunner }
