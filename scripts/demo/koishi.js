// The demo's Koishi: SQLite, the console, the sandbox chat page, ChatLuna, a scripted model and the packed plugin.
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { Context, Logger } = require('koishi')
const { ROOT } = require('../lib/paths')
const { ScriptError } = require('../lib/run')
const { reply } = require('./phrases')
const { addConsole, addPlugin, installPackedPlugin } = require('./scratch')

const scriptedModel = require(path.join(ROOT, 'test/support/scripted-model'))

/** The other presets wrap a message in more text. */
const PRESET = 'empty'
const START_TIMEOUT_MS = 120_000
const POLL_INTERVAL_MS = 50

/**
 * ChatLuna goes on starting after Koishi has.
 * @param {Context} app
 */
function isReady(app) {
  const chatluna = app.get('chatluna')
  return app.get('chatluna_environment')
    && chatluna?.platform.findModel(scriptedModel.MODEL).value
    && chatluna.preset.getPreset(PRESET, false).value
    && app.$commander.get('chatluna.room.clear')
}

/** @param {Context} app */
async function untilReady(app) {
  const deadline = Date.now() + START_TIMEOUT_MS
  while (!isReady(app)) {
    if (Date.now() > deadline) throw new ScriptError('Koishi did not finish starting; its log is above')
    await sleep(POLL_INTERVAL_MS)
  }
}

/**
 * @param {string} folder an empty one
 * @param {number} port 0 for any that is free
 */
async function startKoishi(folder, port) {
  // It would announce each table that it makes.
  Logger.levels.sqlite = Logger.ERROR
  const isChinese = Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh')
  const app = new Context({ i18n: { locales: isChinese ? ['zh-CN', 'en-US'] : ['en-US', 'zh-CN'] } })
  app.baseDir = folder

  const { url } = await addConsole(app, port)
  addPlugin(app, '@minatojs/driver-sqlite', { path: path.join(folder, 'koishi.db') })
  addPlugin(app, '@koishijs/plugin-http')
  addPlugin(app, '@koishijs/plugin-sandbox')
  addPlugin(app, 'koishi-plugin-chatluna', {
    defaultModel: scriptedModel.MODEL, defaultPreset: PRESET, defaultChatMode: 'plugin', sendThinkingMessage: false,
  })
  app.plugin(scriptedModel, { reply })
  const plugin = addPlugin(app, installPackedPlugin(folder))
  await app.start()
  await untilReady(app)

  /** Jobs and sandboxes outlive a Koishi on purpose, but this one never comes back for them. */
  async function stop() {
    const environment = app.get('chatluna_environment')
    for (const { name } of await environment?.list() ?? []) {
      await environment?.close(name).catch((error) => app.logger('demo').warn(error))
    }
    plugin.dispose()
  }

  return { url, stop }
}

module.exports = { startKoishi }
