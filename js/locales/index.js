// Each locale is a folder of JSON files, one for each part of the plugin.
const fs = require('node:fs')
const path = require('node:path')

/** @typedef {{ [key: string]: string | Messages }} Messages */

/**
 * @param {Messages} all
 * @param {Messages} part
 */
function merge(all, part) {
  for (const [key, value] of Object.entries(part)) {
    const present = all[key]
    all[key] = typeof value === 'object' ? merge(typeof present === 'object' ? present : {}, value) : value
  }
  return all
}

/** @param {string} locale */
function load(locale) {
  const folder = path.join(__dirname, locale)
  return fs.readdirSync(folder).map((file) => require(path.join(folder, file))).reduce(merge, {})
}

/** @type {Record<string, Messages>} */
const messages = { 'zh-CN': load('zh-CN'), 'en-US': load('en-US') }

module.exports = { messages }
