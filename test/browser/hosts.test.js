// Allowing a sandbox's hosts on the page: in the form, from a refusal and from a question.
const { setNames } = require('../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const { test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS } = require('./support/page')

const get = (name, hosts) => ['machine_exec', { command: `wget -qO- http://${name}.example.com/`, hosts }]

inChromium('hosts', () => {
  test('an operator lists a host, allows refused ones, answers a request and revokes it', async (t) => {
    const site = http.createServer((_request, response) => response.end('hello'))
    const [engine] = await Promise.all([startDockerd(), once(site.listen(80, '127.0.0.1'), 'listening')])
    const { host, page, environment } = await startInstallation(t)
    t.after(() => engine.stop().finally(() => site.close()))
    setNames(Object.fromEntries([...'abcd'].map((name) => [`${name}.example.com`, '127.0.0.1'])))
    const allowHosts = async () => (await environment.list()).find(({ name }) => name === 'docker').config.allowHosts
    await environment.save({ ...engine.config, authority: 1 })
    await environment.saveScene({ id: 'global', defaultMachine: 'docker', allowedMachines: ['docker'] })
    const member = await host.user('member', 1)

    await page.open()
    await page.card('docker').click()
    await page.fill({ 允许访问的主机: '*', 允许的内网地址: '127。0。0。1' })
    await page.press('保存')
    await page.sees(REASONS.network.wildcard)
    await page.fill({ 允许访问的主机: 'https://A.example.com/simple/' })
    await page.submit()
    assert.match(await member.call(...get('a')), /hello/)

    for (const name of 'bc') assert.match(await member.call(...get(name)), /was refused/)
    await page.card('docker').click()
    for (const [name, button] of [['b', '本会话允许'], ['c', '永久允许']]) {
      const row = page.drawer.getByRole('listitem').filter({ hasText: `${name}.example.com` })
      await page.sees('该主机未被允许', row)
      await page.press(button, row)
      await row.waitFor({ state: 'detached' })
      assert.match(await member.call(...get(name)), /hello/)
    }
    assert.deepEqual(await allowHosts(), ['a.example.com', 'c.example.com'])
    assert.equal(await page.field('允许访问的主机').inputValue(), 'a.example.com\nc.example.com')

    await page.open('approvals')
    const waiting = member.call(...get('d', ['d.example.com']))
    await page.sees('连接主机', page.tab.getByRole('article'))
    await page.press('本会话允许', page.tab)
    assert.match(await waiting, /hello/)
    const grant = page.tab.getByRole('listitem').filter({ hasText: 'd.example.com' })
    await page.sees('会话删除前有效', grant)
    await page.press('撤销', grant)
    await grant.waitFor({ state: 'detached' })
    assert.match(await member.call(...get('d')), /was refused/)

    await page.open('audit')
    const entry = page.tab.getByRole('listitem').filter({ hasText: 'b.example.com:80' }).filter({ hasText: '该主机未被允许' })
    await page.sees('沙箱连接主机', entry)
  })
})
