// One file runs every browser suite, so that there is one Chromium and one Koishi at a time.
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe } = require('node:test')
const { closeBrowser, launchBrowser } = require('./support/browser')

const SUITES = path.join(__dirname, 'suites')

describe('in Chromium', () => {
  before(launchBrowser)
  after(closeBrowser)
  for (const file of fs.readdirSync(SUITES)) describe(path.parse(file).name, require(path.join(SUITES, file)))
})
