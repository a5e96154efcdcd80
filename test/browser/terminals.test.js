const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { PROMPT, SHELL, startTerminal } = require('../support/model-terminal')
const { awaitFile } = require('../support/processes')
const { until } = require('../support/service')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS } = require('./support/page')

/** The operator's terminal, once it takes keys. */
async function terminalOn(page) {
  const { drawer, tab } = page
  await drawer.locator('.xterm textarea:focus').waitFor({ state: 'attached' })
  const sees = (text) => page.sees(text, drawer.locator('.xterm-rows'))
  async function run(line, expected) {
    await tab.keyboard.insertText(line)
    await tab.keyboard.press('Enter')
    await sees(expected)
  }
  return { run, sees }
}

inChromium('terminals', () => {
  test('by keyboard, a terminal is opened, resized, typed into in Chinese, reloaded, left and ended', async (t) => {
    const permissions = ['clipboard-read', 'clipboard-write']
    const { environment, page, tab } = await startInstallation(t, { tab: { permissions } })
    const fetched = []
    tab.on('response', (response) => response.url().includes('@plugin-') && fetched.push(response))
    const hasXterm = async () => (await Promise.all(fetched.filter((each) => each.url().endsWith('.js'))
      .map((response) => response.text()))).some((code) => code.includes('xterm-helper-textarea'))
    await page.open()
    await page.card('local').press('Enter')
    await page.drawer.waitFor()
    assert.equal(await hasXterm(), false)
    await page.drawer.getByRole('button', { name: '终端' }).press('Enter')
    const { run, sees } = await terminalOn(page)
    assert.equal(await hasXterm(), true)
    await run('PS1="> "; kept=word$((6 * 7)); echo "wide $(( $(tput cols) > 100 ))"', 'wide 1')
    await tab.setViewportSize({ width: 500, height: 700 })
    await run('clear; until [ $(tput cols) -lt 70 ]; do sleep 0.1; done; echo narrow$?', 'narrow0')

    const input = await tab.context().newCDPSession(tab)
    await tab.keyboard.type('echo [')
    await input.send('Input.imeSetComposition', { text: 'zhong wen', selectionStart: 9, selectionEnd: 9 })
    await input.send('Input.insertText', { text: '中文' })
    await sees('[中文')
    await tab.evaluate(() => navigator.clipboard.writeText('粘贴'))
    await tab.keyboard.press('Control+V')
    await sees('粘贴')
    await run('] > typed; echo saved$?', 'saved0')
    const { root } = await environment.open('local', 'conversation')
    assert.equal(fs.readFileSync(`${root}/typed`, 'utf8'), '[中文粘贴]\n')
    await run('echo wait$?; read -rsn1 key; printf "got %q\\n" "$key"', 'wait0')
    await tab.keyboard.press('Escape')
    await sees('got $\'\\E\'')

    const title = await tab.title()
    const escapes = '\\e]52;c;c3RvbGVu\\a\\e]0;hacked\\a\\e]8;;http://site.invalid\\aLINK\\e]8;;\\a\\n\\e[c'
    await run(`clear; printf '${escapes}'; read -rsd c; echo answered$?`, 'answered0')
    const dialogs = []
    tab.on('dialog', (dialog) => dialogs.push(dialog.dismiss()))
    const link = page.drawer.locator('.xterm-rows').getByText('LINK')
    assert.doesNotMatch(await link.getAttribute('class') ?? '', /underline/)
    const { x, y } = await link.boundingBox()
    await tab.mouse.move(x + 4, y + 4)
    await tab.mouse.click(x + 10, y + 6, { delay: 100 })
    await run('echo clicked$?', 'clicked0')
    assert.deepEqual([dialogs, await tab.title(), await tab.evaluate(() => navigator.clipboard.readText())],
      [[], title, '粘贴'])

    // A second answer to the query above would spoil this line.
    await tab.reload()
    await terminalOn(page)
    await sees('answered0')
    await run('echo $kept', 'word42')
    await tab.keyboard.press('Shift+Tab')
    await tab.keyboard.press('Enter')
    await page.confirm('所有程序', '结束')
    await page.drawer.waitFor({ state: 'detached' })
    await until(async () => (await environment.audit())[0].change === 'terminal-closed', 'the audit entry')
  })

  test('a terminal that is left is listed, and an edit of the machine or its exit is explained', async (t) => {
    const { environment, page, tab } = await startInstallation(t)
    await page.open()
    await page.card('local').click()
    await page.press('终端')
    const { run } = await terminalOn(page)
    await run('kept=word$((6 * 7)); seq 200000; echo flooded$?', 'flooded0')
    await tab.goBack()
    await page.press('回到终端')
    await terminalOn(page)
    await environment.save({ kind: 'local', name: 'local', env: { EDITED: '1' } })
    await page.sees(REASONS.link.retired)
    await page.press('重新连接')
    await terminalOn(page)
    await run('echo $kept; exit', 'word42')
    await page.press('打开新终端')
    await terminalOn(page)
    await run('echo "[$kept$EDITED]"', '[1]')
    await environment.close('local')
  })

  test('a job\'s output is shown live and as text, through a flood, to its end', async (t) => {
    const { environment, page } = await startInstallation(t)
    const machine = await environment.open('local', 'conversation')
    const markup = '<img src=x onerror="throw 1">'
    const command = `printf '10%%\\r\\033[32m中文 100%%\\033[m\\n${markup}\\n'
      ${awaitFile('flood')}; seq 400000; ${awaitFile('end')}`
    await machine.startJob({ command })
    await page.open()
    await page.card('local').click()
    await page.press('输出')
    const log = page.drawer.getByRole('log')
    await page.sees(markup, log)
    assert.equal(await log.textContent(), `中文 100%\n${markup}\n`)

    await machine.write('flood', '')
    await page.sees('400000', log)
    await page.sees('更早的输出未显示')
    assert.ok(await log.evaluate((view) => view.textContent.length <= 50_000 && view.scrollTop > 0))
    await machine.write('end', '')
    await page.sees('任务已结束')
    await page.press('收起输出')
    await log.waitFor({ state: 'detached' })
  })

  test('in English, a question about typing shows the terminal, and the live view shows the result', async (t) => {
    const { host, page, tab } = await startInstallation(t, { tab: { locale: 'en-US' } })
    const alice = await host.user('alice')
    const stopApproving = host.approveAll()
    const shell = await startTerminal(alice.call.bind(alice), SHELL, PROMPT)
    await shell.type('ex', /ok> ex$/)
    stopApproving()
    const typing = shell.type('it<Tab>', /ok> exit$/)
    await page.open('approvals')
    await page.sees(`In the terminal of job ${shell.id}`, tab)
    const shown = await tab.locator('article pre').allTextContents()
    // Alice cannot approve, and her shell is still running.
    assert.match(shown.pop(), /^mock:alice .*\n {2}ran commands, whose changes are not known$/)
    assert.deepEqual(shown, [SHELL, 'ok> ex', 'ex', 'it<Tab>'])
    await page.press('Allow once', tab)
    await typing

    await page.open()
    await page.card('local').click()
    await page.press('Output')
    const screen = page.drawer.getByRole('log')
    await page.sees('ok> exit', screen)
    await screen.click()
    await tab.keyboard.type('unheard')
    host.approveAll()
    await shell.type('<C-u>printf "\\e[2J\\e[3;9H%s\\n" far$((6 * 7))<Enter>', /far42/)
    await page.sees('far42', screen)
    const rows = await screen.locator('.xterm-rows > div').allTextContents()
    assert.match(rows.join('\n'), /^\s*\n\s*\n\s{8}far42\s*\nok>\s*$/)
    await host.environment.close('local')
  })
})
