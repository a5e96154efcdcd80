const { Logger } = require('koishi')

/**
 * The plugin's log. Unlike `ctx.logger`, it still works when a failure arrives after Koishi has stopped.
 * @param {import('koishi').Context} ctx Puts the lines on the plugin's own settings page too.
 */
const loggerOf = (ctx) => new Logger('chatluna-environment', Object.defineProperty({}, 'ctx', { value: ctx }))

module.exports = { loggerOf }
