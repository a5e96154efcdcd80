const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { temporaryFolder } = require('../support/service')
const { inChromium, startInstallation } = require('./support/browser')

const MARKUP = '<img src=x onerror="throw 1"><b>bold</b>'

inChromium('policy', () => {
  test('a scene is added, flagged, explained and deleted', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    await environment.save({ kind: 'local', name: 'private' })
    await host.user('alice')
    await page.open('scenes')
    await page.sees('安全 › 执行环境', tab)
    await page.press('添加场景', tab)
    await page.fill({ 名称: MARKUP })
    await page.choose('适用范围', '某个群里的某个成员')
    await page.fill({ 群号: '42' })
    await page.press('保存')
    await page.field('用户 ID').and(tab.locator('[aria-invalid=true]')).waitFor()
    await page.fill({ '用户 ID': 'alice' })
    await page.choose('默认机器', 'private')
    await page.drawer.getByText('使用单独的名单').click()
    await page.choose('允许委派', 'private')
    await page.field('写入工作区').getByText('禁止').click()
    await page.field('本机或 SSH 上的只读命令').getByText('允许').click()
    await page.submit()
    assert.deepEqual((await environment.scenes()).find(({ id }) => id === MARKUP), {
      id: MARKUP,
      match: { guildId: '42', userId: 'alice' },
      defaultMachine: 'private',
      allowedMachines: ['private'],
      write: 'deny',
      execReadOnly: 'allow',
    })
    await page.sees('其成员都没有权限使用', tab)

    const why = tab.getByRole('region', { name: '为什么这个用户用不了这台机器？' })
    await page.choose('用户', 'alice', why)
    await why.getByLabel('群号').fill('42')
    await page.sees(`不在场景“${MARKUP}”`, why)
    await page.sees('需要权限等级 3 或权限 machine:private', why)
    await page.sees('跟随“本机或 SSH 上的命令”', why)

    await page.press('编辑场景', tab)
    await page.press('删除')
    await page.confirm(MARKUP, '删除')
    await page.sees('由场景“global”（所有人）允许', why)
  })

  test('naming the first approver makes strangers ask, unless the offer is unticked', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    const [owner, stranger] = [await host.user('owner'), await host.user('stranger')]
    await page.open('scenes')
    await page.sees('请启用 plugin-auth', tab)
    const notice = tab.getByText('无需审批就能改动 local 上的文件')
    async function nameOwner(isTicked) {
      await page.press('指定审批人', tab)
      await page.choose('你的聊天账号', 'owner')
      assert.ok(await page.drawer.getByRole('checkbox').isChecked())
      if (!isTicked) await page.drawer.getByText('陌生人改动共享机器前需要审批').click()
      await page.submit()
    }
    await nameOwner(false)
    await notice.waitFor()
    await host.user('owner', 1)
    await page.open('scenes')
    await nameOwner(true)
    await notice.waitFor({ state: 'detached' })
    const writing = stranger.call('machine_write', { path: 'a', content: 'x' })
    await owner.say(`machine.deny ${(await host.question()).code}`)
    assert.match(await writing, /^Denied/)

    await environment.removeScene('newcomers')
    await page.press('要求陌生人先经审批', tab)
    await notice.waitFor({ state: 'detached' })
  })

  test('questions are answered on the page, and the log shows who allowed what', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    const alice = (await host.user('alice')).in(undefined, MARKUP)
    await page.open('approvals')
    await page.sees('没有待审批的请求', tab)
    const question = tab.getByRole('article')

    const denied = alice.call('machine_exec', { command: `echo '${MARKUP}'`, reason: MARKUP })
    await page.sees(`echo '${MARKUP}'`, question)
    await question.getByText(MARKUP).nth(3).waitFor()
    assert.equal(await question.getByText(MARKUP).count(), 4, 'the requester, their chat, the command and the reason')
    // What the second half of a double click on an earlier question would do.
    await question.getByRole('button', { name: '允许一次' }).dispatchEvent('click', { detail: 2 })
    await question.getByLabel('拒绝理由').fill('先备份')
    await page.press('拒绝', question)
    assert.doesNotMatch(await denied, /bold/)
    assert.match(await denied, /"先备份"/)

    const allowed = alice.call('machine_exec', { command: 'echo $((6 * 7))' })
    await page.sees('6 * 7', question)
    await page.press('允许一小时', question)
    assert.match(await allowed, /42/)
    await page.press('撤销', tab)
    await page.sees('授权已撤销', tab)
    assert.deepEqual(await environment.grants(), [])

    await page.goTo('审计')
    const entries = tab.getByRole('listitem')
    await page.sees('审批人：控制台（未登录）', entries.filter({ hasText: '批准一小时' }))
    await page.sees(MARKUP, entries.filter({ hasText: '被驳回' }))
    await page.sees('理由：先备份', entries.filter({ hasText: '被驳回' }))

    await page.sees('操作者：控制台（未登录）', entries.filter({ hasText: '授权结束' }))

    await alice.run(Array.from({ length: 50 }, (_, index) => ['machine_read', { path: `file${index}` }]))
    await page.press('更早', tab)
    await page.sees('6 * 7', entries)
    assert.equal(await entries.count(), 4)

    const root = temporaryFolder()
    fs.writeFileSync(`${root}/a.env`, 'KEY=old\n')
    await environment.save({ kind: 'local', name: 'local', root, protectedPaths: ['*.env'] })
    await page.goTo('审批')
    const edited = alice.call('machine_edit', { path: 'a.env', old_text: 'old', new_text: `${MARKUP}\u202e` })
    await page.sees('修改受保护的路径', question)
    const rows = await question.locator('.removed, .added').allTextContents()
    assert.deepEqual(rows, ['1-KEY=old', `1+KEY=${MARKUP}⟨U+202E⟩`])
    await page.press('允许一次', question)
    assert.match(await edited, /^Edited/)

    await environment.save({ kind: 'local', name: 'local', root })
    const exec = (command, unconfined) => ['machine_exec', { command, unconfined }]
    const turn = alice.run(exec('echo asked'), exec('echo granted'), exec('echo unconfined', true))
    await page.sees('echo asked', question)
    await page.press('本轮允许', question)
    await page.sees('echo unconfined', question)
    await page.sees('本轮结束时到期', tab)
    assert.equal(await question.getByRole('button', { name: '本轮允许' }).count(), 0)
    await page.press('拒绝', question)
    assert.match((await turn)[1], /granted/)
  })
})
