const assert = require('node:assert/strict')
const { isDeepStrictEqual } = require('node:util')
const { until } = require('../../support/service')
const { EnvironmentPage } = require('./page')

class FilesPage extends EnvironmentPage {
  /** Waits for the folder to show exactly these. */
  async lists(names) {
    const shown = () => this.tab.locator('.entry .name').allTextContents()
    await until(async () => isDeepStrictEqual(await shown(), names), 'the listing')
      .catch(async () => assert.deepEqual(await shown(), names))
  }

  async typeAtEnd(text) {
    await this.drawer.locator('.cm-content').press('Control+End')
    await this.tab.keyboard.type(text)
  }

  upload(files) {
    const typed = files.map((file) => ({ mimeType: 'text/plain', ...file }))
    return this.tab.locator('input[type=file]').setInputFiles(typed)
  }

  async download(start) {
    const [download] = await Promise.all([this.tab.waitForEvent('download'), start()])
    return download
  }
}

module.exports = { FilesPage }
