const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const { test } = require('node:test')
const { ADMIN } = require('../../console/support')
const { startInstallation } = require('../support/browser')

module.exports = () => {
  test('with plugin-auth the page appears after signing in, and answers bear the user\'s name', async (t) => {
    const { host, environment, page, tab, frames } = await startInstallation(t, { auth: true })
    await tab.goto(`${host.url}/login`)
    await tab.getByText('用户密码登录').click()
    await tab.getByPlaceholder('用户名').fill(ADMIN.username)
    await tab.getByPlaceholder('密码').fill(ADMIN.password)
    assert.equal(await tab.locator('a[href="/environment"]').count(), 0)
    assert.ok(!frames.some((frame) => frame.includes('storedSecrets')))
    await page.press('登录', tab)
    await tab.locator('a[href="/environment"]').click()

    const waiting = (await host.user('alice')).call('machine_exec', { command: 'true' })
    await page.goTo('审批')
    await page.press('允许一次', tab)
    await waiting
    assert.equal((await environment.audit())[0].approver, 'console:admin')
  })

  test('without it, a page of another origin gets nothing, and one under another name is told why', async (t) => {
    const { host, page, tab, frames } = await startInstallation(t)
    const site = http.createServer((_request, response) => response.end('another site'))
    await once(site.listen(0, '127.0.0.1'), 'listening')
    t.after(() => site.close())
    await tab.goto(`http://127.0.0.1:${site.address().port}`)
    const receipt = await tab.evaluate((address) => new Promise((resolve) => {
      const socket = new WebSocket(address)
      const args = [{ id: 'a', method: 'remove', input: { name: 'local' } }]
      socket.onopen = () => socket.send(JSON.stringify({ id: 'a', type: 'chatluna-environment/call', args }))
      socket.onmessage = ({ data }) => JSON.parse(data).type === 'response' && resolve(JSON.parse(data).body.value)
    }), `${host.url.replace('http', 'ws')}/status`)
    assert.equal(receipt.problem.reason, 'console.not-local')
    assert.equal((await host.environment.list()).length, 1)

    // Chromium resolves every *.localhost to loopback by itself.
    await tab.goto(`${host.url.replace('127.0.0.1', 'nas.localhost')}/environment`)
    await page.sees('请启用 auth 插件', tab)
    assert.ok(!frames.some((frame) => frame.includes('storedSecrets')))
  })
}
