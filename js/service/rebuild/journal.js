// Which replacements were begun, and which are whole. A sandbox is destroyed on the strength of this, and the database
// may not have reached the disk when the bot is killed, so each entry is a file of its own.
const fs = require('node:fs/promises')
const path = require('node:path')
const { createSequence } = require('../../sequence')

/** @import { JournalEntry } from './types' */

/** Shared, so that a reloaded plugin reads only after the one before it has written. */
const inOrder = createSequence()

/** @param {string} folder */
async function syncFolder(folder) {
  if (process.platform === 'win32') return
  const handle = await fs.open(folder)
  await handle.sync().finally(() => handle.close())
}

/**
 * @param {string} dataDir
 * @param {string} machine Its id.
 */
function openJournal(dataDir, machine) {
  const folder = path.join(dataDir, 'rebuilds', machine)
  const fileOf = (/** @type {string} */ key) => path.join(folder, `${key}.json`)

  return {
    /** @returns {Promise<JournalEntry[]>} For each conversation, the oldest first. */
    load: () => inOrder(async () => {
      const names = await fs.readdir(folder).catch((error) => (error.code === 'ENOENT' ? [] : Promise.reject(error)))
      const files = names.filter((name) => name.endsWith('.json')).sort().map((name) => path.join(folder, name))
      const entries = []
      for (const file of files) entries.push(JSON.parse(await fs.readFile(file, 'utf8')))
      return entries
    }),

    /** @param {JournalEntry} entry */
    put: (entry) => inOrder(async () => {
      const draft = path.join(folder, 'draft')
      await fs.mkdir(folder, { recursive: true, mode: 0o700 })
      await fs.writeFile(draft, JSON.stringify(entry), { flush: true })
      await fs.rename(draft, fileOf(entry.key))
      await syncFolder(folder)
    }),

    /** @param {string} key */
    remove: (key) => inOrder(() => fs.rm(fileOf(key), { force: true })),
    removeAll: () => inOrder(() => fs.rm(folder, { recursive: true, force: true })),
  }
}

module.exports = { openJournal }
