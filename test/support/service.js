// A real Koishi with SQLite and the plugin, for tests that need no chat.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { Context, Logger } = require('koishi')
const plugin = require('../..')

Logger.levels.sqlite = Logger.ERROR

const folders = []
process.on('exit', () => {
  for (const folder of folders) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
})

/** Its real path. It is removed when the process exits. */
function temporaryFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'environment-test-')))
  folders.push(folder)
  return folder
}

/** Polls until the condition gives something truthy, and returns that. */
async function until(condition, what = String(condition), timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs
  for (let pauseMs = 2; ; pauseMs = Math.min(pauseMs * 2, 50)) {
    const value = await condition()
    if (value) return value
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`)
    await sleep(pauseMs)
  }
}

async function startService({ baseDir = temporaryFolder(), config = {} } = {}) {
  const app = new Context()
  app.baseDir = baseDir
  app.plugin(require('@minatojs/driver-sqlite').default, { path: path.join(baseDir, 'koishi.db') })
  let fork = app.plugin(plugin, config)
  await app.start()
  const started = () => until(() => app.get('chatluna_environment'), 'the service')
  await started()

  return {
    app,
    baseDir,
    get environment() { return /** @type {import('../..').Environment} */ (app.get('chatluna_environment')) },
    async reload() {
      fork.dispose()
      fork = app.plugin(plugin, config)
      await started()
    },
    async stop() {
      fork.dispose()
      await sleep(20) // the last records reach the database before it closes
      await app.stop()
    },
  }
}

module.exports = { startService, temporaryFolder, until }
