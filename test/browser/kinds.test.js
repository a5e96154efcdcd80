// Each remote kind from 添加 to 删除: a real sshd, a real Docker engine, and the E2B stand-in.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { startE2b } = require('../support/e2b')
const { until } = require('../support/service')
const { startSshd } = require('../support/sshd')
const { startProxy } = require('../support/tcp-proxy')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS, STEPS } = require('./support/page')

const findMachine = async (environment, wanted) => (await environment.list()).find(({ name }) => name === wanted)

async function started(t, starting) {
  const server = await starting
  t.after(() => server.stop())
  return server
}

function assertNotSent(frames, ...secrets) {
  assert.ok(frames.some((frame) => frame.includes('storedSecrets')))
  for (const secret of secrets) assert.deepEqual(frames.filter((frame) => frame.includes(secret)), [])
  assert.deepEqual(frames.filter((frame) => /\\n\s+at /.test(frame)), [])
}

/** Makes the machine the default, lets a model use it, and edits it with its secrets left blank. */
async function useAndEdit({ host, page }, name) {
  await page.card(name).click()
  await page.press('设为默认')
  await page.confirm(`还不允许 ${name}`, '设为默认并允许')
  await page.sees('默认', page.card(name))
  await until(async () => (await host.environment.scenes())[0].allowedMachines.includes(name), 'the whitelist')

  const alice = await host.user('alice', 4)
  await page.fill({ 给模型的备注: 'edited' })
  await page.test()
  await page.submit()
  await alice.call('machine_write', { path: 'a', content: 'there' })
  assert.match(await alice.call('machine_read', { path: 'a' }), /there/)
  assert.match(host.prompt, /edited/)
  await page.sees('已连接', page.card(name))
  await page.card(name).click()
}

async function closeAndDelete({ environment, page }, name, loss) {
  await page.press('关闭连接')
  await page.confirm(loss, '关闭连接')
  await page.sees(`已关闭 ${name}`, page.tab)
  await page.sees('未打开', page.card(name))
  await page.press('删除')
  await page.confirm('无法撤销', '删除')
  await page.card(name).waitFor({ state: 'detached' })
  assert.deepEqual((await environment.list()).map(({ name }) => name), ['local'])
}

inChromium('kinds', () => {
  test('an SSH machine is added from a pasted address, used, edited, closed and deleted', async (t) => {
    const installation = await startInstallation(t)
    const { environment, page, frames } = installation
    const sshd = await started(t, startSshd())
    await page.open()
    await page.startAdding('SSH')
    await page.fill({ 名称: 'nas', 主机: ` tester@127.0.0.1:${sshd.port} `, 密码: 'wrong-guess', 工作区: sshd.workspace })
    await page.press('测试连接')
    await page.sees(REASONS.ssh['wrong-password'])
    await page.fill({ 密码: sshd.password })
    await page.test()
    await page.sees(sshd.fingerprints.ed25519)
    await page.submit()
    const saved = await findMachine(environment, 'nas')
    assert.deepEqual([saved.config.hostKey, saved.config.port], [sshd.fingerprints.ed25519, sshd.port])

    await useAndEdit(installation, 'nas')
    assert.equal(await page.field('密码').inputValue(), '')
    assert.equal(await page.field('密码').getAttribute('placeholder'), '已保存，留空则不变')
    await page.press('清除')
    await page.fill({ 私钥内容: sshd.key.privateKey })
    await page.submit()
    assert.deepEqual((await findMachine(environment, 'nas')).storedSecrets, ['privateKey'])

    await page.card('nas').click()
    await page.test()
    await closeAndDelete(installation, 'nas', '文件会保留')
    assertNotSent(frames, 'wrong-guess', sshd.password, sshd.key.privateKey.split('\n')[2])
  })

  test('a changed host key is trusted only on purpose, and a test outlasts a minute and is cancelled', async (t) => {
    const { environment, page, tab } = await startInstallation(t)
    await tab.clock.install()
    const sshd = await started(t, startSshd())
    const slow = await started(t, startProxy({ host: '127.0.0.1', port: sshd.port }))
    await environment.save({ ...sshd.config, port: slow.port, hostKey: sshd.key.fingerprint })
    await page.open()
    await page.card('ssh').click()

    const stalled = slow.after('up', 1, slow.drop)
    await page.press('测试连接')
    await stalled
    // Past the console's 60 s limit by the page's clock, with traffic on the way to keep the socket open.
    for (const name of ['first', 'second']) {
      await tab.clock.fastForward(31_000)
      await environment.save({ kind: 'local', name })
      await page.card(name).waitFor()
    }
    await page.press('取消')
    await page.sees('已取消')

    await page.press('测试连接')
    await page.press('信任新密钥…')
    await page.confirm(sshd.fingerprints.ed25519, '信任')
    await page.drawer.locator('[aria-invalid=true]').waitFor()
    await page.fill({ 私钥内容: sshd.key.privateKey })
    await page.test()
    await page.submit()
    assert.equal((await findMachine(environment, 'ssh')).config.hostKey, sshd.fingerprints.ed25519)
  })

  test('closing or deleting an SSH machine that is down warns that its jobs may still run', async (t) => {
    const { environment, page } = await startInstallation(t)
    const sshd = await started(t, startSshd())
    const proxy = await startProxy({ host: '127.0.0.1', port: sshd.port })
    await environment.save({ ...sshd.config, port: proxy.port })
    await (await environment.open('ssh', 'chat')).startJob({ command: 'sleep 300' })
    await proxy.stop()
    await page.open()
    await page.card('ssh').click()
    await page.press('关闭连接')
    await page.confirm('后台任务', '关闭连接')
    const warningAfter = (text) => page.tab.locator('.env-toast').filter({ hasText: text })
    await page.sees(REASONS.job['may-run'], warningAfter('已关闭'))
    await page.press('删除')
    await page.confirm('后台任务', '删除')
    await page.sees(REASONS.job['may-run'], warningAfter('已删除'))
  })

  test('a Docker machine is added with a pull, used, edited, closed, and deleted even by force', async (t) => {
    const installation = await startInstallation(t)
    const { environment, page } = installation
    const dockerd = await started(t, startDockerd())
    const { image } = await dockerd.publishImage('tools')
    await page.open()
    await page.startAdding('Docker')
    await page.sees('root 权限')
    await page.fill({ '名称': 'box', '镜像': image, 'Docker 地址': dockerd.config.host })
    await page.test()
    await page.sees(STEPS.image, page.drawer.locator('.steps'))
    assert.ok(installation.frames.some((frame) => /"step":"image".*"total":[1-9]/.test(frame)))
    await page.submit()

    await page.tab.getByLabel('搜索机器').fill('docker')
    assert.deepEqual(await page.names(), ['box'])
    await useAndEdit(installation, 'box')
    // The form proposed 2048 MB.
    const second = await environment.open('box', 'second')
    await second.startJob({ command: 'truncate -s 1100M one two' })
    const rows = page.drawer.getByRole('listitem').filter({ hasText: 'second' })
    await page.sees(/磁盘 22\d\d MB\s*超出磁盘限额/, rows)
    await page.press('销毁', rows)
    await page.confirm('second', '销毁')
    await rows.first().waitFor({ state: 'detached' })
    assert.equal((await dockerd.containers()).length, 1)
    await closeAndDelete(installation, 'box', '1 个沙箱会被销毁')
    assert.deepEqual(await dockerd.containers(), [])

    await environment.save(dockerd.config)
    await environment.open('docker', 'stranded')
    await dockerd.stop()
    await page.card('docker').click()
    await page.press('删除')
    await page.confirm('无法撤销', '删除')
    await page.confirm('沙箱未能销毁', '仍然删除')
    await page.sees(REASONS.sandbox['left-behind'], page.tab)
    await page.drawer.waitFor({ state: 'detached' })
    assert.equal((await environment.list()).length, 1)
  })

  test('an E2B machine is added, used, edited, closed and deleted', async (t) => {
    const installation = await startInstallation(t)
    const { page, frames } = installation
    const e2b = await started(t, startE2b())
    const { apiKey, apiUrl, sandboxUrl } = e2b.config
    await page.open()
    await page.startAdding('E2B')
    await page.fill({ '名称': 'cloud', 'API 地址': apiUrl, '沙箱地址': sandboxUrl, 'API 密钥': 'e2b_0badc0ffee' })
    await page.press('测试连接')
    await page.sees(REASONS.e2b['wrong-key'])
    await page.fill({ 'API 密钥': apiKey })
    await page.test()
    await page.submit()

    await useAndEdit(installation, 'cloud')
    assert.equal(await page.field('API 密钥').inputValue(), '')
    assert.equal(e2b.sandboxes.size, 1)
    await closeAndDelete(installation, 'cloud', '1 个沙箱会被销毁')
    assert.equal(e2b.sandboxes.size, 0)
    assertNotSent(frames, 'e2b_0badc0ffee', apiKey)
  })
})
