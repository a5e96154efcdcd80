// Two tabs on one thing, and scenes that are at odds.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { temporaryFolder } = require('../support/service')
const { inChromium, openTab, startInstallation } = require('./support/browser')
const { EnvironmentPage, REASONS } = require('./support/page')

const FAMILY = { id: 'family', match: { guildId: '42' }, write: 'allow' }

inChromium('conflicts', () => {
  test('the older of two tabs cannot undo a change to a machine, and keeps what was typed', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    const newer = new EnvironmentPage((await openTab(t)).tab, host.url)
    for (const each of [page, newer]) {
      await each.open()
      await each.card('local').click()
    }
    await page.fill({ 给模型的备注: '旧标签页', Shell: 'sh' })
    await newer.fill({ 所需权限等级: 4, Shell: 'bash' })
    await newer.submit()
    const saved = async () => (await environment.list())[0].config

    await page.press('保存')
    await page.sees('未保存')
    await page.sees('所需权限等级：未设置 → 4')
    await page.sees('你也修改了这一项', page.drawer.getByRole('listitem').filter({ hasText: 'bash' }))
    await page.press('删除')
    await page.confirm('local', '删除')
    await page.sees(REASONS.revision.stale, tab)
    assert.equal((await saved()).note, undefined)

    await page.press('合并修改')
    await page.submit()
    const { authority, note, shell } = await saved()
    assert.deepEqual([authority, note, shell], [4, '旧标签页', 'sh'])
  })

  test('an open scene cannot undo a newer ban, and says when it has been deleted', async (t) => {
    const { environment, page, tab } = await startInstallation(t)
    const saved = async () => (await environment.scenes()).find(({ id }) => id === 'family')
    await environment.saveScene(FAMILY)
    await page.open('scenes')
    await tab.getByRole('button', { name: 'family' }).click()
    await page.field('读取工作区之外').getByText('询问').click()
    const banned = { ...FAMILY, match: { guildId: '43' }, write: 'deny', allowedMachines: [] }
    await environment.saveScene(banned)

    await page.press('保存')
    await page.sees('未保存')
    await page.sees('写入工作区：允许 → 禁止')
    assert.deepEqual(await saved(), banned)
    await page.press('合并修改')
    assert.equal(await page.field('群号').inputValue(), '43')

    await environment.removeScene('family')
    await page.sees('已在别处被删除')
    await page.submit()
    assert.deepEqual(await saved(), { ...banned, readOutside: 'ask' })
  })

  test('a recipe that was previewed before a change is not applied, and keeps its choices', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    const root = temporaryFolder()
    await host.user('owner', 4)
    await page.open('scenes')
    await tab.getByRole('button', { name: '个人使用' }).click()
    await page.fill({ 文件夹: `“${root}”` })
    await page.press('预览改动')
    await page.sees('将要做的改动')
    await environment.save({ kind: 'local', name: 'local', protectedPaths: ['/srv/keys'] })
    const saved = async () => (await environment.list())[0].config

    await page.press('测试并应用')
    await page.sees(REASONS.console['plan-changed'])
    assert.equal((await saved()).root, undefined)
    await page.press('预览改动')
    await page.submit('测试并应用')
    assert.deepEqual(await saved(), { kind: 'local', name: 'local', root, authority: 3, protectedPaths: ['/srv/keys'] })
  })

  test('a clash is shown before saving and after, and a list of groups is refused at its field', async (t) => {
    const { environment, page, tab } = await startInstallation(t)
    await environment.saveScene(FAMILY)
    await page.open('scenes')
    await page.press('添加场景', tab)
    await page.fill({ 名称: 'strict', 群号: '42，43' })
    await page.field('写入工作区').getByText('禁止').click()
    await page.press('保存')
    await page.field('群号').and(tab.locator('[aria-invalid=true]')).waitFor()
    await page.sees(REASONS.console['bad-id'])

    await page.fill({ 群号: '４２' })
    const clash = '本场景的“写入工作区”不会生效：场景“family”'
    await page.sees(clash)
    await page.press('保存')
    await page.confirm(clash, '继续编辑')
    assert.ok(!(await environment.scenes()).some(({ id }) => id === 'strict'))
    await page.press('保存')
    await page.confirm(clash, '仍然保存')
    await page.sees('场景“strict”（群 42）的部分设置不起作用', tab)
  })
})
