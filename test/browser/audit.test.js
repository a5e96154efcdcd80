// The audit log as an operator reads it, in each language.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { inChromium, openTab, startInstallation } = require('./support/browser')
const { EnvironmentPage } = require('./support/page')

/** Never connected to: saving an SSH machine opens nothing. */
const NAS = { kind: 'ssh', name: 'nas', host: 'nas.invalid', username: 'bot', root: '/work' }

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
    ['Undo', 'undo ', 'mock:alice in'],
    ['Read', 'Failed. It does not exist'],
    ['Run a command', 'exit 3', 'Approved for an hour', 'Answered by root on the console', 'Exit code 3'],
    ['Grant given', 'Command on a shared machine: mock:alice'],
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
      assert.doesNotMatch(await tab.locator('.env-list').innerText(), /∅|machine[._]|\b(?:audit|actions)\.\w/)
    }
  })
})
