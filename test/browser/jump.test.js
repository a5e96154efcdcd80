// Adding a machine behind a jump host, from a pasted command.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { messages } = require('../../js/locales')
const { freePort, startSshd } = require('../support/sshd')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS } = require('./support/page')

const PASTE = '粘贴 ssh 命令或 Host 配置段'

async function startServers(t) {
  const servers = await Promise.all([startSshd({ settings: { ForceCommand: '/bin/false' } }), startSshd()])
  t.after(() => Promise.all(servers.map((sshd) => sshd.stop())))
  return servers
}

async function paste(page, label, text) {
  await page.field(label).fill('')
  await page.tab.evaluate((text) => navigator.clipboard.writeText(text), text)
  await page.field(label).press('ControlOrMeta+V')
}

const CLIPBOARD = { permissions: ['clipboard-read', 'clipboard-write'] }

inChromium('jump hosts', () => {
  test('a pasted command says which jump host to add, and then fills in the machine behind it', async (t) => {
    const { environment, page, tab } = await startInstallation(t, { tab: CLIPBOARD })
    const [jump, target] = await startServers(t)
    const configOf = async (name) => (await environment.list()).find((machine) => machine.name === name).config
    const line = `$ ssh -A -J tester@127.0.0.1:${jump.port} tester@127.0.0.1 -p ${target.port} -i ${target.key.file}`
    const jumpLine = `ssh tester@127.0.0.1 -p ${jump.port}`
    await page.open()
    await page.startAdding('SSH')
    await page.fill({ [PASTE]: 'hello' })
    await page.press('填入')
    await page.sees(REASONS.ssh['paste-format'])
    await paste(page, PASTE, line)
    await page.sees(jumpLine)
    await page.sees(/^-A$/)
    await page.fill({ 名称: 'gateway', 工作区: '~' })
    await page.press('保存')
    await page.sees(REASONS.via.unknown)

    await paste(page, PASTE, jumpLine)
    await page.sees('已填入：主机、端口、用户名。')
    await page.fill({ 私钥文件: jump.key.file })
    await page.press('测试连接')
    await page.sees('用作跳板机已经足够')
    await page.submit()
    assert.equal((await configOf('gateway')).hostKey, jump.fingerprints.ed25519)

    await page.startAdding('SSH')
    await paste(page, PASTE, line)
    await page.sees(/^gateway$/)
    await page.fill({ 名称: 'nas', 工作区: target.workspace })
    await page.test()
    await page.submit()
    const { via, port, hostKey } = await configOf('nas')
    assert.deepEqual([via, port, hostKey], ['gateway', target.port, target.fingerprints.ed25519])

    await page.card('gateway').click()
    await page.press('删除')
    await page.sees('gateway 是 nas 的跳板机', tab)
  })

  test('a jump host is chosen from a list, and its changed key is not offered as the target\'s', async (t) => {
    const { environment, page, tab } = await startInstallation(t, { tab: { locale: 'en-US' } })
    const [jump, target] = await startServers(t)
    await environment.save({ ...jump.config, name: 'gateway', hostKey: target.fingerprints.ed25519 })
    await environment.save({ ...target.config, hostKey: target.fingerprints.ed25519 })
    await page.open()
    await page.card('ssh').click()
    await page.choose('Jump host', 'gateway')
    await page.press('Test connection')
    await page.sees('At the jump host gateway:')
    await page.sees(messages['en-US']['chatluna-environment'].reasons.ssh['jump-key-changed'])
    assert.equal(await page.drawer.getByRole('button', { name: /key/ }).count(), 0)
    await page.submit('Save')
    await assert.rejects(environment.open('ssh', 'chat'), { code: 'HOST_KEY' })
    await page.sees('At the jump host gateway:', tab.locator('.machine'))
  })

  test('a jump host\'s save asks before it erases the secrets behind it', async (t) => {
    const { environment, page } = await startInstallation(t, { tab: { locale: 'en-US' } })
    const base = { kind: 'ssh', host: '127.0.0.1', port: await freePort(), username: 'me', root: '~' }
    await environment.save({ ...base, name: 'gateway', privateKeyPath: 'key' })
    await environment.save({ ...base, name: 'nas', via: 'gateway', password: 'secret' })
    const secrets = async () => (await environment.list()).find(({ name }) => name === 'nas').storedSecrets
    await page.open()
    await page.card('gateway').click()
    await page.fill({ Host: 'localhost' })
    await page.press('Save')
    await page.confirm('is pinned for nas', 'Cancel')
    await page.sees('Nothing was saved')
    assert.deepEqual(await secrets(), ['password'])
    await page.press('Save')
    await page.confirm('is pinned for nas', 'Erase and save')
    await page.drawer.waitFor({ state: 'hidden' })
    assert.deepEqual(await secrets(), [])
  })
})
