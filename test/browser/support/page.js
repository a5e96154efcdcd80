// The Environment page as an operator meets it: by its labels and roles.
const { messages } = require('../../../js/locales')

const { reasons: REASONS, steps: STEPS } = messages['zh-CN']['chatluna-environment']

const exactly = (text) => ({ name: text, exact: true })

class EnvironmentPage {
  constructor(tab, url) {
    this.tab = tab
    this.url = url
    /** The topmost one. */
    this.drawer = tab.locator('.env-drawer').last()
  }

  async open(part) {
    await this.tab.goto(`${this.url}/environment${part ? `?tab=${part}` : ''}`)
    await this.tab.getByRole('tablist').waitFor()
  }

  goTo(name) {
    return this.tab.getByRole('tab', { name }).click()
  }

  card(name) {
    return this.tab.locator('.machine').filter({ has: this.tab.getByText(name, { exact: true }) })
  }

  names() {
    return this.tab.locator('.machine .name').allTextContents()
  }

  field(label) {
    return this.drawer.getByLabel(label, { exact: true })
  }

  press(name, within = this.drawer) {
    return within.getByRole('button', exactly(name)).click()
  }

  /** Waits for text, by default in the drawer. */
  sees(text, within = this.drawer) {
    return within.getByText(text).first().waitFor()
  }

  /** Unfolds the first technical detail, and waits for the text. */
  async seesDetail(text, within = this.drawer) {
    await within.getByRole('button', { name: /^(技术细节|Technical detail)/, expanded: false }).first().click()
    await this.sees(text, within)
  }

  /** Fills the drawer's text fields, by label, unfolding it where needed. */
  async fill(values) {
    for (const [label, value] of Object.entries(values)) {
      await this.field(label).waitFor({ state: 'attached' })
      if (!await this.field(label).isVisible()) await this.unfold()
      await this.field(label).fill(String(value))
    }
  }

  async unfold() {
    await this.drawer.waitFor()
    const more = this.drawer.locator('summary').last()
    if (await more.and(this.drawer.locator(':not([open]) > *')).count() > 0) await more.click()
  }

  /** Chooses from a select. */
  async choose(label, option, within = this.drawer) {
    const input = within.getByLabel(label, { exact: true })
    await within.locator('.el-select').filter({ has: this.tab.getByLabel(label, { exact: true }) }).click()
    const list = this.tab.locator(`[id="${await input.getAttribute('aria-controls')}"]`)
    await list.getByRole('option', { name: option }).click()
    if (await input.getAttribute('aria-expanded') === 'true') await input.press('Escape')
  }

  async startAdding(kind) {
    await this.press('添加', this.tab)
    await this.drawer.getByRole('button', { name: new RegExp(`^${kind}`) }).click()
  }

  /** Presses the button that submits the drawer, and waits for the drawer to go. */
  async submit(name = '保存') {
    const drawer = await this.drawer.elementHandle()
    await this.press(name)
    await drawer.waitForElementState('hidden')
  }

  /** Answers the confirmation that shows the text. The one before it may still be fading, and another may follow. */
  async confirm(text, answer) {
    const dialog = this.tab.locator('.env-confirm:visible').filter({ hasText: text })
    await this.press(answer, dialog)
    await dialog.waitFor({ state: 'hidden' })
  }

  async test() {
    await this.press('测试连接')
    await this.sees('连接成功')
  }
}

module.exports = { EnvironmentPage, REASONS, STEPS }
