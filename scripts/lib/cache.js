const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { CACHE } = require('./paths')
const { attempt, log, run } = require('./run')

const KEY_LENGTH = 12

/**
 * Runs `action` while holding a lock on `file`. The kernel releases it however we end.
 * @template T
 * @param {string} file
 * @param {() => T} action
 */
function withLock(file, action) {
  fs.mkdirSync(path.dirname(file), { recursive: true })
  const descriptor = fs.openSync(file, 'a')
  try {
    // The lock belongs to the open file, so it outlasts the flock process that takes it.
    /** @type {import('./run').RunOptions} */
    const options = { stdio: ['ignore', 2, 2, descriptor] }
    if (attempt(['flock', '--nonblock', '3'], options).status !== 0) {
      log(`Waiting for another process, which holds ${file}`)
      run(['flock', '3'], options)
    }
    return action()
  } finally {
    fs.closeSync(descriptor)
  }
}

/**
 * @param {string} name
 * @param {unknown} inputs
 */
function locate(name, inputs) {
  const key = createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, KEY_LENGTH)
  const folder = path.join(CACHE, `${name}-${key}`)
  return { folder, finished: path.join(folder, '.finished') }
}

/**
 * Whether `cached` would return at once.
 * @param {string} name
 * @param {unknown} inputs
 */
function isCached(name, inputs) {
  return fs.existsSync(locate(name, inputs).finished)
}

/**
 * Returns the cache folder for `name` and `inputs`, after filling it if nobody has finished doing so.
 * @param {string} name
 * @param {unknown} inputs everything that decides the content
 * @param {(folder: string) => void} fill gets an empty folder
 */
function cached(name, inputs, fill) {
  const { folder, finished } = locate(name, inputs)
  if (fs.existsSync(finished)) return folder
  withLock(`${folder}.lock`, () => {
    if (fs.existsSync(finished)) return
    fs.rmSync(folder, { recursive: true, force: true })
    fs.mkdirSync(folder)
    fill(folder)
    fs.writeFileSync(finished, '')
  })
  return folder
}

module.exports = { cached, isCached, withLock }
