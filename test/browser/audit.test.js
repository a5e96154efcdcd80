// The audit log as an operator reads it, in each language.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { until } = require('../support/service')
const { inChromium, openTab, startInstallation } = require('./support/browser')
const { EnvironmentPage } = require('./support/page')

/** Never connected to: saving an SSH machine opens nothing. */
const NAS = { kind: 'ssh', name: 'nas', host: 'nas.invalid', username: 'bot', root: '/work' }

const OLD_ENTRY = {
  tool: 'machine_job', machine: 'local', action: 'read', detail: 'kill 3', verdict: 'allowed', outcome: 'NOT_FOUND: no',
}

/** For each entry, its title and then other texts that it has. */
const EXPECTED = {
  'en-US': [
    ['Machine added', 'Kind: SSH', 'Host: nas.invalid', 'Secrets: Password', 'By the plugin backup'],
    [
      'Machine edited', 'Confine commands to the workspace: Not set → Off', 'Note for the model: a → b → "c"',
      'Protected paths: added /my keys; removed *.pem', 'Secrets: replaced Password',
    ],
    ['Scene added', 'Scene: family', 'Group ID: 42', 'Kind of chat: All groups', 'Write in the workspace: Deny'],
    ['Scene edited', 'Allowed machines: removed nas'],
    ['Machine deleted', 'User name: bot'],
    ['Write a file', 'a.txt', 'Done'],
    ['Edit a file', 'a.txt'],
    ['Move', 'a.txt b.txt'],
    ['Remove', 'b.txt'],
    ['Undo', 'Change set ', 'By alice mock:alice · Direct chat with alice'],
    ['Read', 'Failed. It does not exist'],
    ['Run a command', 'exit 3', 'Approved for an hour', 'Answered by root on the console', 'Exit code 3'],
    ['Grant given', 'User: alice (mock:alice)', 'Command on a shared machine'],
    ['Choose a machine', 'There is no such machine'],
  ],
  'zh-CN': [
    ['添加机器', '类型：SSH', '主机：nas.invalid', '操作者：插件 backup'],
    ['修改机器', '受保护的路径：新增 /my keys；移除 *.pem', '密码和密钥：更换 密码'],
    ['添加场景', '群号：42', '写入工作区：禁止'],
    ['运行命令', '审批人：控制台用户 root', '退出码 3'],
    ['切换机器', '没有这台机器'],
  ],
}

async function makeHistory(host) {
  const { chatluna_environment: environment } = await new Promise((apply) => {
    host.app.plugin({ name: 'backup', inject: ['chatluna_environment'], apply })
  })
  await environment.save({ ...NAS, password: 'first', note: 'a → b', protectedPaths: ['*.pem'] })
  await environment.save({ ...NAS, password: 'second', note: '"c"', protectedPaths: ['/my keys'], confine: 'off' })
  const match = { guildId: '42', direct: false }
  await environment.saveScene({ id: 'family', match, write: 'deny', allowedMachines: ['nas'] })
  await environment.remove('nas')

  const alice = await host.user('alice')
  await alice.run(
    ['machine_write', { path: 'a.txt', content: 'one' }],
    ['machine_edit', { path: 'a.txt', old_text: 'one', new_text: 'two' }],
    ['machine_move', { from: 'a.txt', to: 'b.txt' }],
  )
  await alice.call('machine_remove', { path: 'b.txt' })
  await alice.say('machine.undo')
  await alice.call('machine_read', { path: 'missing' })
  const waiting = alice.call('machine_exec', { command: 'exit 3' })
  await environment.answer((await host.question()).code, 'hour', 'console:root')
  await waiting
  await alice.say('machine.use nas')
}

inChromium('audit', () => {
  test('calls and changes are told in plain words, with who made them', async (t) => {
    const { host } = await startInstallation(t)
    await makeHistory(host)
    for (const [locale, entries] of Object.entries(EXPECTED)) {
      const { tab } = await openTab(t, { locale })
      await new EnvironmentPage(tab, host.url).open('audit')
      for (const [title, ...texts] of entries) {
        const entry = tab.getByRole('listitem').filter({ has: tab.getByText(title, { exact: true }) }).last()
        const shown = (await entry.innerText()).replace(/\s+/g, ' ')
        for (const text of texts) assert.ok(shown.includes(text), `${text} is not in: ${shown}`)
      }
      const all = await tab.locator('.env-list').innerText()
      assert.doesNotMatch(all, /∅|machine[._]|\b(?:audit|actions)\.\w|undo |NOT_FOUND|no such file/)
    }
  })

  test('five different actions are filtered and exported, and the place is kept', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t, { tab: { timezoneId: 'Asia/Shanghai' } })
    const name = '=HYPERLINK("x") <b>小明</b>'
    const ming = (await host.user('1001')).in('42', name)
    host.app.bots[0].getGuild = async () => ({ name: '家庭群' })
    await environment.saveScene({ id: 'global', execShared: 'deny' })
    await ming.run(
      ['machine_write', { path: '报表.txt', content: 'one' }],
      ['machine_edit', { path: '报表.txt', old_text: 'one', new_text: 'two' }],
      ['machine_move', { from: '报表.txt', to: '@b.txt' }],
      ['machine_remove', { path: '@b.txt' }],
      ['machine_exec', { command: '-x;=1+1\n +2' }],
    )
    // As the first release stored one, 40 days ago.
    const time = Date.now() - 40 * 86_400_000
    const entry = JSON.stringify({ ...OLD_ENTRY, requester: 'mock:old', chat: 'mock:private:old' })
    await host.app.database.create('chatluna_environment_audit', { id: time, format: 1, time, entry })
    await page.open('audit')

    const entries = tab.getByRole('list', { name: '审计日志' }).getByRole('listitem')
    async function shows(...titles) {
      const shown = () => entries.locator('strong').allTextContents()
      await until(async () => (await shown()).join() === titles.join(), `the entries ${titles}`)
    }
    const FIVE = ['运行命令', '删除', '移动', '编辑文件', '写入文件']
    await shows(...FIVE, '修改场景', '终止任务')
    await page.sees('失败。对象不存在', entries.last())
    await tab.getByLabel('用户', { exact: true }).fill('小明')
    await tab.getByRole('option', { name: 'mock:1001' }).click()
    await shows(...FIVE)
    assert.deepEqual(await entries.locator('pre').allTextContents(), [
      '-x;=1+1\n +2', '@b.txt', '报表.txt\n@b.txt', '报表.txt', '报表.txt',
    ])
    await page.sees(`${name} mock:1001 · 家庭群 mock:42`, entries)

    const [download] = await Promise.all([tab.waitForEvent('download'), page.press('导出 CSV', tab)])
    const csv = fs.readFileSync(await download.path(), 'utf8')
    assert.ok(csv.startsWith('\uFEFF"时间","判定","操作"'))
    assert.equal(csv.split('\r\n').length, 7)
    assert.ok(csv.includes(`"'${name.replaceAll('"', '""')}","mock:1001","家庭群","mock:42","'-x;'=1+1\n' +2"`))
    assert.doesNotMatch(csv, /(?:^|,"|[;\n])[ "]*[=+\-@]/)

    const day = (offset) => new Date(time + (8 + offset * 24) * 3_600_000).toISOString().slice(0, 10)
    const fill = (label, text) => tab.getByLabel(label, { exact: true }).fill(text)
    for (const [filter, ...titles] of [
      [() => fill('关键词', 'B.TXT 家庭'), '删除', '移动'],
      [() => fill('聊天', 'mock:42'), ...FIVE],
      [() => page.choose('操作', '编辑文件', tab), '编辑文件'],
      [() => page.choose('判定', '被规则拒绝', tab), '运行命令'],
      [() => fill('开始日期', day(1)), ...FIVE, '修改场景'],
      [() => fill('结束日期', day(0)), '终止任务'],
    ]) {
      await page.press('清除筛选', tab)
      await filter()
      await shows(...titles)
    }

    await page.press('清除筛选', tab)
    await fill('关键词', 'file')
    const read = (count, prefix) => Array.from({ length: count }, (_, at) => ['machine_read', { path: prefix + at }])
    await ming.run(read(30, 'file'))
    await until(async () => await entries.count() === 30, 'the new entries')
    const marked = entries.filter({ has: tab.getByText('file15', { exact: true }) })
    await marked.evaluate((row) => row.scrollIntoView())
    const topOf = async () => Math.round((await marked.boundingBox()).y)
    const top = await topOf()
    await ming.run(read(3, 'file-new'))
    await tab.getByRole('button', { name: '回到最新' }).waitFor()
    for (const leave of [() => {}, () => tab.reload(), () => page.open('scenes').then(() => page.goTo('审计'))]) {
      await leave()
      await until(async () => Math.abs(await topOf() - top) < 3, 'the same place')
      assert.equal(await entries.count(), 30)
    }
    await page.press('回到最新', tab)
    await page.sees('file-new2', entries)
  })
})
