const { Schema } = require('koishi')
const { createAnnouncer } = require('./chat/announcer')
const { PostedQuestions } = require('./chat/posted')
const { createConversations } = require('./chatluna/conversations')
const { messages } = require('./locales')
const { loggerOf } = require('./logger')
const { createPolicy } = require('./policy')
const { createService } = require('./service')
const { createMachines } = require('./service/machines')
const { createUndo } = require('./undo')

const name = 'chatluna-environment'

/** The service runs without ChatLuna, so that ChatLuna's reloads do not cut the links. */
const inject = {
  database: { required: true },
  chatluna: { required: false },
  console: { required: false },
  http: { required: false },
  server: { required: false },
}

const DAY_MS = 86_400_000

/** The settings page takes one text, whatever the console's language. */
const usage = Object.values(messages).map((texts) => Object(texts[name]).usage).join('\n\n---\n\n')

const Config = Schema.object({
  approverAuthority: Schema.natural().default(4),
  approvalTimeoutMs: Schema.natural().min(1).max(DAY_MS).default(900_000),
  notifyApprovers: Schema.boolean().default(true),
  foregroundMs: Schema.natural().min(1).max(DAY_MS).default(30_000),
  maxTransferMb: Schema.natural().min(1).max(2000).default(50),
  allowAnonymousConsole: Schema.boolean().default(false),
}).i18n(Object.fromEntries(Object.entries(messages).map(([locale, texts]) => [locale, Object(texts[name]).config])))

/**
 * @param {import('koishi').Context} ctx
 * @param {Required<import('..').Config>} config
 */
async function start(ctx, config) {
  const machines = await createMachines(ctx)
  const policy = await createPolicy(ctx, config, machines)
  const posted = new PostedQuestions(ctx)
  const announcer = createAnnouncer(ctx, config, posted)
  const conversations = await createConversations(ctx, { config, machines, policy, announcer })
  const undo = await createUndo(ctx, { config, machines, policy })
  const parts = { config, machines, policy, conversations, undo }
  ctx.set('chatluna_environment', createService(parts))
  require('./chat').apply(ctx, { ...parts, posted })
  ctx.inject(['chatluna'], (scope) => require('./chatluna/tools').apply(scope, parts))
  ctx.inject(['console', 'chatluna_environment'], (scope) => require('./console').apply(scope, parts))
}

/**
 * @param {import('koishi').Context} ctx
 * @param {Required<import('..').Config>} config
 */
function apply(ctx, config) {
  // Koishi passes on any key, so a misspelt one would seem to have been taken.
  for (const key of Object.keys(config).filter((key) => !Object.hasOwn(Object(Config.dict), key) && key[0] !== '$')) {
    loggerOf(ctx).warn('there is no setting "%s"; machines, scenes and approvers are set on the Environment page', key)
  }
  for (const [locale, texts] of Object.entries(messages)) ctx.i18n.define(locale, texts)
  // Starting takes a few database reads. A scope of its own, which no reload reuses, makes a start
  // that is overtaken by an unload fail at its next step rather than leave something behind.
  ctx.plugin({
    name,
    inject,
    /** @param {import('koishi').Context} inner */
    apply(inner) {
      inner.on('ready', () => start(inner, config).catch((error) => {
        if (inner.scope.uid !== null) throw error
      }))
    },
  })
}

module.exports = { name, usage, inject, Config, apply }
