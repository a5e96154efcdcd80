const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const { test } = require('node:test')
const { ADMIN, connect } = require('../console/support')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS } = require('./support/page')

async function enterPassword(tab, url) {
  await tab.goto(`${url}/login`)
  await tab.getByText('用户密码登录').click()
  await tab.getByPlaceholder('用户名').fill(ADMIN.username)
  await tab.getByPlaceholder('密码').fill(ADMIN.password)
}

inChromium('access', () => {
  test('with plugin-auth the page appears after signing in, and answers bear the user\'s name', async (t) => {
    const { host, environment, page, tab, frames } = await startInstallation(t, { auth: true })
    await enterPassword(tab, host.url)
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

  test('an open tab cannot approve once its user has been lowered, or has signed out elsewhere', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t, { auth: true })
    const { database } = host.app
    await enterPassword(tab, host.url)
    await page.press('登录', tab)
    await tab.locator('a[href="/environment"]').click()
    const waiting = (await host.user('alice')).call('machine_exec', { command: 'true' })
    await page.goTo('审批')
    async function assertRefused() {
      await page.press('允许一次', tab)
      const toast = tab.locator('.env-toast')
      await page.sees(REASONS.console.authority, toast)
      await toast.locator('.el-message__closeBtn').click()
      await toast.waitFor({ state: 'detached' })
      assert.equal((await environment.approvals()).length, 1)
    }

    await tab.getByRole('article').waitFor()
    const [{ id, authority }] = await database.get('user', { name: ADMIN.username })
    await database.set('user', id, { authority: 1 })
    await assertRefused()
    await database.set('user', id, { authority })
    const [{ token }] = await database.get('token', { id })
    const other = await connect(host.url)
    t.after(other.close)
    await other.send('login/token', id, token)
    await other.send('user/logout')
    await assertRefused()
    await environment.answer((await host.question()).code, 'deny', 'mock:owner')
    assert.match(await waiting, /^Denied/)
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
})
