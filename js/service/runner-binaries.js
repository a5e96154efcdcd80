// The runner executables that the package ships.
const { createHash } = require('node:crypto')
const fs = require('node:fs/promises')
const path = require('node:path')
const { addon, prebuilds } = require('../native')

const RUNNERS_FOLDER = path.join(prebuilds, 'runner')

/** @param {string} name */
async function readRunner(name) {
  const bytes = await fs.readFile(path.join(RUNNERS_FOLDER, name))
  return { bytes, hash: createHash('sha256').update(bytes).digest('hex').slice(0, 32) }
}

// Whoever needs a runner reports that it is missing.
const listRunners = () => fs.readdir(RUNNERS_FOLDER).catch(() => /** @type {string[]} */ ([]))

/** @type {Promise<void> | undefined} */
let handedOver

/** Gives the addon the runners that it may upload, once. */
function handOverRunners() {
  return (handedOver ??= (async () => {
    for (const name of await listRunners()) {
      if (!/^(linux|darwin)-\w+$/.test(name)) continue
      const { bytes, hash } = await readRunner(name)
      addon().addRunner(name, hash, bytes)
    }
  })())
}

module.exports = { RUNNERS_FOLDER, handOverRunners, listRunners, readRunner }
