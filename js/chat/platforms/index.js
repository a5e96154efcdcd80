/** @import { Context } from 'koishi' */
/** @import { Bot, Platform } from './types' */
const generic = require('./generic')

/** @type {Record<string, Platform>} By the adapter's name, since each uses its adapter's own methods. */
const PLATFORMS = {
  discord: require('./discord'),
  onebot: require('./onebot'),
  telegram: require('./telegram'),
}

/** @param {Bot} bot */
const platformOf = (bot) => PLATFORMS[bot.adapterName] ?? generic

/** @param {Context} ctx */
function patchAdapters(ctx) {
  for (const platform of Object.values(PLATFORMS)) platform.patchAdapter?.(ctx)
}

module.exports = { patchAdapters, platformOf }
