// The runners, and the loaders for them, that the package ships.
const { createHash } = require('node:crypto')
const fs = require('node:fs/promises')
const path = require('node:path')
const { addon, prebuilds } = require('../native')

const RUNNERS_FOLDER = path.join(prebuilds, 'runner')
const LOADERS_FOLDER = path.join(prebuilds, 'loader')

/**
 * @param {string} name
 * @param {string} [folder]
 */
async function readRunner(name, folder = RUNNERS_FOLDER) {
  const bytes = await fs.readFile(path.join(folder, name))
  return { bytes, hash: createHash('sha256').update(bytes).digest('hex').slice(0, 32) }
}

// Whoever needs a runner reports that it is missing.
const listRunners = (folder = RUNNERS_FOLDER) => fs.readdir(folder).catch(() => /** @type {string[]} */ ([]))

/** @type {Promise<void> | undefined} */
let handedOver

/** Gives the addon the runners and loaders that it may upload, once. */
function handOverRunners() {
  return (handedOver ??= (async () => {
    for (const [prefix, folder] of [['', RUNNERS_FOLDER], ['loader/', LOADERS_FOLDER]]) {
      for (const name of await listRunners(folder)) {
        if (!/^(linux|darwin)-\w+$/.test(name)) continue
        const { bytes, hash } = await readRunner(name, folder)
        addon().addRunner(prefix + name, hash, bytes)
      }
    }
  })())
}

module.exports = { RUNNERS_FOLDER, handOverRunners, listRunners, readRunner }
