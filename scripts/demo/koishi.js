// The demo's Koishi: SQLite, the console, the sandbox chat page, ChatLuna, a model and the packed plugin.
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { Context, Logger } = require('koishi')
const { ROOT } = require('../lib/paths')
const { ScriptError } = require('../lib/run')
const { reply } = require('./phrases')
const { addConsole, addPlugin, installPackedPlugin } = require('./scratch')

const openAiAdapter = require(path.join(ROOT, 'test/support/openai-adapter'))
const scriptedModel = require(path.join(ROOT, 'test/support/scripted-model'))

/** @typedef {{ baseUrl: string, apiKey: string, model: string }} RealModel */

/** The other presets wrap a message in more text. */
const PRESET = 'empty'
const START_TIMEOUT_MS = 120_000
const POLL_INTERVAL_MS = 50

/**
 * ChatLuna goes on starting after Koishi has.
 * @param {Context} app
 * @param {string} model
 */
function isReady(app, model) {
  const chatluna = app.get('chatluna')
  return app.get('chatluna_environment')
    && chatluna?.platform.findModel(model).value
    && chatluna.preset.getPreset(PRESET, false).value
    && app.$commander.get('chatluna.room.clear')
}

/**
 * @param {Context} app
 * @param {string} model
 */
async function untilReady(app, model) {
  const deadline = Date.now() + START_TIMEOUT_MS
  while (!isReady(app, model)) {
    if (Date.now() > deadline) throw new ScriptError('Koishi did not finish starting; its log is above')
    await sleep(POLL_INTERVAL_MS)
  }
}

/**
 * @param {string} folder an empty one
 * @param {number} port 0 for any that is free
 * @param {RealModel} [real] in place of the scripted one
 */
async function startKoishi(folder, port, real) {
  // It would announce each table that it makes.
  Logger.levels.sqlite = Logger.ERROR
  const isChinese = Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh')
  const app = new Context({ i18n: { locales: isChinese ? ['zh-CN', 'en-US'] : ['en-US', 'zh-CN'] } })
  app.baseDir = folder

  const { url } = await addConsole(app, port)
  addPlugin(app, '@minatojs/driver-sqlite', { path: path.join(folder, 'koishi.db') })
  addPlugin(app, '@koishijs/plugin-http')
  addPlugin(app, '@koishijs/plugin-sandbox')
  const model = real ? openAiAdapter.modelName(real.model) : scriptedModel.MODEL
  addPlugin(app, 'koishi-plugin-chatluna', {
    defaultModel: model,
    defaultPreset: PRESET,
    defaultChatMode: 'plugin',
    sendThinkingMessage: false,
    // In a group it would otherwise answer only to its name.
    randomReplyFrequency: 1,
  })
  if (real) app.plugin(openAiAdapter, real)
  else app.plugin(scriptedModel, { reply })
  const plugin = addPlugin(app, installPackedPlugin(folder))
  await app.start()
  await untilReady(app, model)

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
