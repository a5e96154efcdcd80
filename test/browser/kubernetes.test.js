// From a bare cluster to a terminal in a sandbox, by what the page says.
const assert = require('node:assert/strict')
const { execFile } = require('node:child_process')
const path = require('node:path')
const { test } = require('node:test')
const { promisify } = require('node:util')
const { kubernetesPrefix } = require('../../scripts/setup')
const { startCluster } = require('../support/cluster')
const { inChromium, startInstallation } = require('./support/browser')
const { REASONS } = require('./support/page')

/** Pastes the script into a shell whose kubectl is the cluster's administrator, and gives its output. */
async function runAsAdministrator({ folder }, script) {
  const PATH = `${kubernetesPrefix()}/bin:/usr/bin:/bin`
  const env = { PATH, HOME: folder, KUBECONFIG: path.join(folder, 'kubeconfig') }
  const running = promisify(execFile)('bash', { env })
  running.child.stdin.end(script)
  return (await running).stdout
}

inChromium('Kubernetes', () => {
  test('the page\'s script gives a kubeconfig, with which a machine is tested, saved and used', async (t) => {
    const permissions = ['clipboard-read', 'clipboard-write']
    const { environment, page, tab, frames } = await startInstallation(t, { tab: { permissions } })
    const cluster = await startCluster()
    t.after(() => cluster.stop())
    await page.open()
    await page.startAdding('Kubernetes')
    const withPlugin = cluster.kubeconfig({ user: { exec: { command: 'aws' } } })
    await page.fill({ '名称': 'pods', '镜像': 'busybox:test', 'kubeconfig 内容': withPlugin, 'CPU 核数': 0.5 })
    await page.press('测试连接')
    await page.sees(REASONS.kubernetes['unsupported-login'])

    await page.drawer.getByText('准备集群', { exact: true }).click()
    await page.press('复制脚本')
    const kubeconfig = await runAsAdministrator(cluster, await tab.evaluate(() => navigator.clipboard.readText()))
    await page.fill({ 'kubeconfig 内容': kubeconfig })
    await page.test()
    await page.submit()
    await page.sees(`busybox:test · chatluna-sandboxes · 127.0.0.1:${cluster.port}`, page.card('pods'))

    await (await environment.open('pods', 'chat')).write('note', 'from-the-model')
    await page.card('pods').click()
    assert.equal(await page.field('kubeconfig 内容').inputValue(), '')
    await page.press('终端', page.drawer.getByRole('listitem').filter({ hasText: 'chat' }))
    await page.drawer.locator('.xterm textarea:focus').waitFor({ state: 'attached' })
    await tab.keyboard.insertText('echo "$(cat note) in $PWD"')
    await tab.keyboard.press('Enter')
    await page.sees('from-the-model in /sandbox/work', page.drawer.locator('.xterm-rows'))
    const [, token] = /token: ([\w.-]{100,})/.exec(kubeconfig)
    assert.deepEqual(frames.filter((frame) => frame.includes(token)), [])
  })
})
