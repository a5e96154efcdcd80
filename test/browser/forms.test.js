// What the page says when a machine's form, or the machine, is not right.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startSshd } = require('../support/sshd')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS } = require('./support/page')

const NAS = { kind: 'ssh', name: 'nas', host: 'nas.invalid', port: 2201, username: 'me', password: 'x', root: '/work' }

async function sshdFor(t) {
  const sshd = await startSshd()
  t.after(() => sshd.stop())
  return sshd
}

/** Waits until all of the element is on the screen, and scrolls nothing. */
function isInView(locator) {
  return locator.evaluate((element) => new Promise((resolve) => {
    const observer = new IntersectionObserver((entries) => entries.at(-1).intersectionRatio > 0.99 && resolve(true), {
      threshold: [0.995],
    })
    observer.observe(element)
    setTimeout(resolve, 20_000, false)
  }))
}

inChromium('forms', () => {
  test('a host key is pinned by a later test, replaced for another server, shown if wrong, and emptied', async (t) => {
    const { environment, page } = await startInstallation(t)
    const [first, second] = await Promise.all([sshdFor(t), sshdFor(t)])
    const pin = async () => (await environment.list()).at(-1).config.hostKey
    const config = { ...first.config, privateKey: undefined, password: first.password }
    await environment.save(config)
    await page.open()
    await page.card('ssh').click()
    await page.test()
    await page.submit()
    assert.equal(await pin(), first.fingerprints.ed25519)

    await page.card('ssh').click()
    await page.fill({ 端口: second.port, 工作区: second.workspace, 密码: second.password })
    await page.press('保存')
    await page.sees(second.fingerprints.ed25519)
    assert.equal(await page.drawer.getByRole('alert').count(), 0)
    await page.press('使用这个密钥')
    await page.sees('连接成功')
    await page.submit()
    assert.equal(await pin(), second.fingerprints.ed25519)

    await environment.save({ ...config, hostKey: second.fingerprints.ed25519 })
    await assert.rejects(environment.open('ssh', 'chat'), { code: 'HOST_KEY' })
    await page.sees(REASONS.ssh['host-key-changed'], page.card('ssh'))
    await page.sees('0 个会话', page.card('ssh'))
    await page.card('ssh').click()
    await page.sees('最近一次错误')
    assert.equal(await page.drawer.getByText(first.fingerprints.ed25519).count(), 0)
    await page.seesDetail(first.fingerprints.ed25519)

    await page.fill({ 主机密钥: '', 密码: first.password })
    await page.submit()
    assert.equal(await pin(), undefined)
    await environment.open('ssh', 'chat')
    await page.sees(/磁盘剩余 [\d.]+ [MGT]B/, page.card('ssh'))
  })

  test('a default that nobody may use, and deleting the default, are warned of before and noticed after', async (t) => {
    const { environment, page, tab } = await startInstallation(t)
    await environment.save(NAS)
    await environment.saveScene({ id: 'global', defaultMachine: 'local', allowedMachines: ['local', 'nas'] })
    await page.open()
    await page.card('nas').click()
    await page.press('设为默认')
    await page.confirm('目前没有人能使用 nas', '设为默认')
    await page.sees(/没有人有权使用.*的默认机器 nas/, tab)
    await page.sees('默认', page.card('nas'))
    await page.press('删除')
    await page.confirm(/它是.*所有人.*的默认机器/, '删除')
    await page.sees('没有默认机器', tab)
  })

  test('a search finds a kind, an address or a port, and Back closes each drawer', async (t) => {
    const { environment, page, tab } = await startInstallation(t)
    await environment.save(NAS)
    await environment.save({ ...NAS, name: 'pi', host: 'pi.invalid', port: undefined })
    await page.open()
    const found = {
      'SSH': ['nas', 'pi'], '本机': ['local'], '２２０１': ['nas'], 'pi.invalid:22': ['pi'], '': ['local', 'nas', 'pi'],
    }
    for (const [search, names] of Object.entries(found)) {
      await tab.getByLabel('搜索机器').fill(search)
      assert.deepEqual(await page.names(), names, search)
    }

    async function assertClosedByBack(open) {
      const address = tab.url()
      await open()
      await page.drawer.waitFor()
      await tab.evaluate(() => history.back())
      await page.drawer.waitFor({ state: 'detached' })
      await tab.waitForURL(address)
    }
    await assertClosedByBack(() => page.card('nas').click())
    await assertClosedByBack(() => page.press('添加', tab))
    await assertClosedByBack(() => page.startAdding('SSH'))
    await assertClosedByBack(() => page.press('指定审批人', tab))
    await page.card('nas').click()
    await page.fill({ 给模型的备注: 'unsaved' })
    await tab.evaluate(() => history.back())
    await page.confirm('还没有保存', '继续编辑')
    await tab.evaluate(() => history.back())
    await page.confirm('还没有保存', '放弃')
    await page.goTo('场景规则')
    await tab.waitForURL(/scenes/)
    await assertClosedByBack(() => tab.locator('button.env-panel').first().click())
    await assertClosedByBack(() => tab.locator('button.env-panel').last().click())
  })

  test('on a phone, a blank or impossible value is explained in Chinese, in view, until it is mended', async (t) => {
    const { page } = await startInstallation(t, { tab: { viewport: { width: 360, height: 640 } } })
    const alert = page.drawer.getByRole('alert')
    async function assertRefused(label, words, mended) {
      await page.press('保存')
      await page.field(label).and(page.tab.locator('[aria-invalid=true]')).waitFor()
      assert.equal((await alert.innerText()).replace(/\s*技术细节（英文）/, ''), words)
      assert.ok(await isInView(alert))
      await page.fill({ [label]: mended })
      await alert.waitFor({ state: 'detached' })
    }
    await page.open()
    await page.startAdding('SSH')
    await page.fill({ 端口: 70000, 密码: 'x' })
    for (const [label, value] of Object.entries({ 名称: 'nas', 工作区: '/work', 主机: 'nas.invalid' })) {
      await assertRefused(label, REASONS.field.required, value)
    }
    await assertRefused('端口', '不能大于 65535。', '')
    await assertRefused('用户名', REASONS.field.required, 'me')
    await page.submit()

    await page.startAdding('Docker')
    const idle = '空闲多久后暂停（分钟）'
    await page.fill({ '名称': 'box', '镜像': 'none', 'Docker 地址': 'unix:///nonexistent/docker.sock', [idle]: 0 })
    await assertRefused(idle, '必须大于 0 分钟。', 99999)
    await assertRefused(idle, '不能超过 35791 分钟。', 5)
    await page.field('名称').scrollIntoViewIfNeeded()
    await page.press('测试连接')
    await page.sees('失败于')
    assert.ok(await isInView(alert))
    assert.doesNotMatch(await alert.innerText(), /[a-z]+ [a-z]+ [a-z]+/)
  })
})
