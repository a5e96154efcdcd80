// Debian's Chromium, and a Koishi that has the packed plugin.
const assert = require('node:assert/strict')
const { after, before, describe } = require('node:test')
const { chromium } = require('playwright-core')
const { installPackedPlugin } = require('../../../scripts/demo/scratch')
const { startConsole } = require('../../console/support')
const { temporaryFolder } = require('../../support/service')
const { EnvironmentPage } = require('./page')

const ACTION_TIMEOUT_MS = 60_000
const DESKTOP = { width: 1200, height: 800 }

let browser, packedPlugin

/** A suite that has a browser. `npm test` has built the page. */
function inChromium(name, defineTests) {
  describe(`in Chromium: ${name}`, () => {
    before(async () => {
      packedPlugin = require(installPackedPlugin(temporaryFolder()))
      browser = await chromium.launch({ executablePath: '/usr/bin/chromium-headless-shell' })
    })
    after(() => browser?.close())
    defineTests()
  })
}

/**
 * A tab in a new profile. The test fails if the page throws. `frames` collects all that servers send it.
 * Options: `locale`, and Playwright's for a context.
 */
async function openTab(t, { locale = 'zh-CN', ...options } = {}) {
  const context = await browser.newContext({ viewport: DESKTOP, reducedMotion: 'reduce', ...options })
  context.setDefaultTimeout(ACTION_TIMEOUT_MS)
  await context.addInitScript((locale) => {
    if (location.protocol !== 'http:') return
    const theme = { mode: 'auto', dark: 'default-dark', light: 'default-light' }
    localStorage['koishi.console.config'] ??= JSON.stringify({ locale, theme })
  }, locale)
  const errors = []
  const frames = []
  context.on('weberror', (failure) => errors.push(failure.error()))
  t.after(async () => {
    await context.close()
    assert.deepEqual(errors, [])
  })
  const tab = await context.newPage()
  tab.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => frames.push(String(payload))))
  return { tab, frames }
}

/**
 * A fresh installation and a tab for it, both ended with the test. The page is not opened yet.
 * `tab` has the options of `openTab`; the others are those of `startConsole`.
 */
async function startInstallation(t, { tab: tabOptions, ...options } = {}) {
  const { tab, frames } = await openTab(t, tabOptions)
  const host = await startConsole({ plugin: packedPlugin, ...options })
  t.after(() => host.stop())
  return { host, environment: host.environment, tab, frames, page: new EnvironmentPage(tab, host.url) }
}

module.exports = { inChromium, openTab, startInstallation }
