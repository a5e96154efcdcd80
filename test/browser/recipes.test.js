// Each recipe, from a fresh installation to a chat message of the people that it is meant for.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { temporaryFolder } = require('../support/service')
const { startSshd } = require('../support/sshd')
const { inChromium, startInstallation } = require('./support/browser')

const write = (name) => ['machine_write', { path: name, content: 'text' }]

async function startRecipe(t, name) {
  const installation = await startInstallation(t)
  const { host, page, tab } = installation
  const people = {}
  for (const id of ['owner', 'friend', 'stranger']) people[id] = await host.user(id)
  await page.open('scenes')
  await tab.getByRole('button', { name }).click()
  return { ...installation, ...people }
}

async function apply(page, ...previewed) {
  await page.press('预览改动')
  for (const text of previewed) await page.sees(text, page.drawer.getByRole('region', { name: '将要做的改动' }))
  await page.submit('测试并应用')
}

async function runApproved(host, chat, approver, command) {
  const waiting = chat.call('machine_exec', { command })
  await approver.say(`machine.approve ${(await host.question()).code}`)
  return waiting
}

inChromium('recipes', () => {
  let dockerd
  before(async () => dockerd = await startDockerd())
  after(() => dockerd.stop())

  async function addDocker(page) {
    await page.press('添加')
    await page.drawer.getByRole('button', { name: /^Docker/ }).click()
    await page.fill({ '名称': 'box', '镜像': dockerd.config.image, 'Docker 地址': dockerd.config.host })
  }

  test('Personal gives the owner their folder, and strangers nothing', async (t) => {
    const { host, page, owner, stranger } = await startRecipe(t, '个人使用')
    const root = temporaryFolder()
    await page.fill({ 文件夹: root })
    await page.press('预览改动')
    await page.sees('目前没有人能审批')
    await page.choose('你的聊天账号', 'owner')
    await apply(page, root, 'mock:owner', '本机或 SSH 上的只读命令')

    await owner.run(write('mine'))
    await stranger.run(write('theirs'))
    assert.match(await runApproved(host, owner, owner, 'ls'), /mine/)
    assert.match(await owner.call('machine_exec', { command: 'ls', read_only: true }), /mine/)
    assert.deepEqual(fs.readdirSync(root), ['mine'])
  })

  test('Home server gives the family an SSH machine and takes local away', async (t) => {
    const { host, environment, page, owner, friend, stranger } = await startRecipe(t, '家庭服务器')
    const sshd = await startSshd()
    t.after(sshd.stop)
    await page.press('添加')
    await page.fill({ 名称: 'nas', 主机: `tester@127.0.0.1:${sshd.port}`, 密码: sshd.password, 工作区: sshd.workspace })
    await page.submit()
    await page.choose('你的聊天账号', 'owner')
    await page.choose('其他可以使用的人', 'friend')
    await apply(page, 'local → nas', 'machine:nas')

    await friend.run(write('photo'))
    await stranger.run(write('theirs'))
    assert.match(await runApproved(host, friend, owner, 'ls'), /photo/)
    assert.match(await owner.call('machine_exec', { command: 'ls', read_only: true }), /photo/)
    assert.deepEqual(fs.readdirSync(sshd.workspace), ['photo'])
    assert.deepEqual(await environment.usable(owner.session()), ['nas'])
    assert.equal((await environment.list()).length, 2)
  })

  test('Public group lets a stranger run commands in a sandbox without mounts', async (t) => {
    const { host, environment, page, stranger } = await startRecipe(t, '公开群')
    await addDocker(page)
    await page.unfold()
    await page.press('添加挂载')
    await page.fill({ '主机路径或卷名': dockerd.folder, '容器内路径': '/shared', '磁盘软限额（MB）': '' })
    await page.drawer.getByText('可写', { exact: true }).click()
    await page.sees('都能修改或删除')
    await page.submit()
    await page.fill({ 群号: '42' })
    await page.press('预览改动')
    const changes = page.drawer.getByRole('region', { name: '将要做的改动' })
    const previewed = [`${dockerd.folder}:/shared (可写) → 无`, '3 → 1', '群 42', '→ 2048', '→ 43200', '写入沙箱的其他位置']
    for (const text of previewed) await page.sees(text, changes)
    await page.sees('30 天没人使用的沙箱会连同文件一起销毁', changes)
    const direct = page.drawer.getByRole('region', { name: '陌生人私聊时仍能用到什么' })
    await page.sees('local', direct)
    await page.sees('写入工作区无需审批', direct)
    await direct.getByText('禁止陌生人在私聊中使用这些机器').click()
    await page.sees('任何机器都用不了', direct)
    await page.submit('测试并应用')
    assert.deepEqual(await environment.usable(stranger.session()), [])
    assert.deepEqual(await environment.usable((await host.user('friend', 2)).session()), ['local'])

    const member = stranger.in('42')
    assert.doesNotMatch(await member.call('machine_write', { path: '/tmp/a', content: 'x' }), /^(Refused|Waiting)/)
    assert.match(await member.call('machine_exec', { command: 'test -e /shared; echo status=$?' }), /status=1/)
    assert.deepEqual(await environment.usable(member.session()), ['box'])
    assert.deepEqual(await environment.usable(stranger.in('43').session()), ['local'])

    await page.open('people')
    await page.sees('没有网络，除非审批人放行某个主机', page.tab)
    const { config } = (await environment.list()).find(({ name }) => name === 'box')
    await environment.save({ ...config, allowHosts: ['a.test'] })
    await page.sees('只能访问 a.test', page.tab)
  })

  test('Parallel conversations gives each conversation its own sandbox', async (t) => {
    const { page, owner, friend } = await startRecipe(t, '多会话并行')
    await addDocker(page)
    await page.submit()
    await page.choose('你的聊天账号', 'owner')
    await page.choose('其他可以使用的人', 'friend')
    await apply(page, 'local → box')

    await owner.run(write('first'))
    const [, listing] = await friend.run(write('second'), ['machine_exec', { command: 'ls' }])
    assert.match(listing, /second/)
    assert.doesNotMatch(listing, /first/)
  })

  test('Parallel conversations falls back to a folder for each', async (t) => {
    const { host, page, owner, friend } = await startRecipe(t, '多会话并行')
    await page.choose('你的聊天账号', 'owner')
    await apply(page, '每个会话单独一个文件夹')

    await owner.run(write('first'))
    await friend.run(write('second'))
    const folders = fs.readdirSync(host.workspace, { withFileTypes: true }).filter((entry) => entry.isDirectory())
    const contents = folders.map(({ name }) => fs.readdirSync(path.join(host.workspace, name)).join())
    assert.deepEqual(contents.filter((names) => /first|second/.test(names)).length, 2)
  })
})
