const assert = require('node:assert/strict')
const { test } = require('node:test')
const { PROMPT, SHELL, startTerminal } = require('../support/model-terminal')
const { inChromium, startInstallation } = require('./support/browser')

inChromium('terminals', () => {
  test('a job\'s output is shown live and as text, through a flood, to its end', async (t) => {
    const { environment, page } = await startInstallation(t)
    const machine = await environment.open('local', 'conversation')
    const markup = '<img src=x onerror="throw 1">'
    const command = `printf '10%%\\r\\033[32m中文 100%%\\033[m\\n${markup}\\n'; read; seq 400000; read`
    const job = machine.attachJob((await machine.startJob({ command, tty: true })).id).resume()
    await page.open()
    await page.card('local').click()
    await page.press('输出')
    const log = page.drawer.getByRole('log')
    await page.sees(markup, log)
    assert.equal(await log.textContent(), `中文 100%\n${markup}\n`)

    job.write('\r')
    await page.sees('400000', log)
    await page.sees('更早的输出未显示')
    assert.ok(await log.evaluate((view) => view.textContent.length <= 50_000 && view.scrollTop > 0))
    job.write('\r')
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
    await page.sees('ok> exit', page.drawer.getByRole('log'))
    await host.environment.close('local')
  })
})
