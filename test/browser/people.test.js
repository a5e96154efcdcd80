// The People tab, names, and the known ids that fields offer.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { inChromium, startInstallation } = require('./support/browser')

const PHONE = { width: 360, height: 740 }

inChromium('people', () => {
  test('on a phone, by keyboard alone: a machine is given and taken, and the last approver is removed', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t, { tab: { viewport: PHONE } })
    await environment.save({ kind: 'local', name: 'nas' })
    await environment.saveScene({ id: 'global', allowedMachines: ['local', 'nas'] })
    const kid = (await host.user('1001')).in('42', '<i>小明</i>\u202e')
    await kid.say('machine')
    await host.user('1002', 4)
    await page.open()
    for (const each of await tab.getByRole('tab').all()) {
      const { x, width } = await each.boundingBox()
      assert.ok(x >= 0 && x + width <= PHONE.width, await each.innerText())
    }

    async function tabTo(target) {
      await target.waitFor()
      for (let presses = 0; !await target.evaluate((it) => it === it.ownerDocument.activeElement); presses++) {
        assert.ok(presses < 80, `Tab does not reach ${target}`)
        await tab.keyboard.press('Tab')
      }
    }
    async function enter(name, within = tab) {
      await tabTo(within.getByRole('button', { name, disabled: false }))
      await tab.keyboard.press('Enter')
    }
    async function pick(label, search, option) {
      await tabTo(page.field(label))
      await tab.keyboard.type(search)
      await tab.getByRole('option', { name: option }).waitFor()
      await tab.getByRole('option', { name: 'mock:1002' }).waitFor({ state: 'hidden' })
      for (const key of ['ArrowDown', 'Enter']) await tab.keyboard.press(key)
    }
    await tabTo(tab.getByRole('tab', { selected: true }))
    while (await tab.getByRole('tab', { name: '人员', selected: false }).count()) await tab.keyboard.press('ArrowRight')

    const nas = tab.getByRole('region', { name: 'nas', exact: true })
    await enter('为 nas 添加使用者')
    await pick('用户', '小明', 'mock:1001')
    await enter('添加', page.drawer)
    await page.sees('已授予 nas', tab)
    assert.deepEqual(await environment.usable(kid.session()), ['local', 'nas'])
    await page.sees('小明', nas)
    assert.match(await nas.innerText(), /<i>小明<\/i>⟨U\+202E⟩\s+mock:1001\s+凭权限 machine:nas/)
    await enter(/mock:1001/, nas)
    await page.sees('之后将不能再使用：nas')
    await enter('移除', page.drawer)
    await nas.getByText('mock:1001').waitFor({ state: 'detached' })

    await enter('为 nas 添加使用者')
    await tabTo(page.drawer.getByRole('radio', { checked: true }))
    await tab.keyboard.press('ArrowRight')
    await pick('群或频道', '4', 'mock:42')
    await enter('添加', page.drawer)
    const reach = tab.getByRole('region', { name: '陌生人能用到什么？' })
    await page.sees('nas', reach.getByRole('region', { name: 'mock:42' }))
    assert.doesNotMatch(await reach.getByRole('region', { name: '私聊' }).innerText(), /nas/)

    await enter(/mock:1002/, tab.getByRole('region', { name: '审批人' }))
    await page.sees('最后一位')
    await enter('仍然移除', page.drawer)
    await page.sees('审批只能在本页面处理', tab.locator('.notices'))
  })

  test('a job and a scene show their group\'s name, and "why not?" names a choice that is refused', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    host.app.bots[0].getGuild = async () => ({ name: '家庭群' })
    await environment.save({ kind: 'local', name: 'nas' })
    await environment.saveScene({ id: 'global', allowedMachines: ['local', 'nas'], execShared: 'allow' })
    const owner = (await host.user('1002', 4)).in('42', '老王')
    await owner.call('machine_exec', { command: 'sleep 600', background: true })
    await owner.say('machine.use nas')
    await page.open()
    await page.card('local').click()
    await page.sees(`家庭群 · 老王 mock:42 · ${await owner.conversationId()}`)
    await environment.close('local')

    await page.open('scenes')
    await page.press('添加场景', tab)
    await page.fill({ 名称: 'family', 群号: '家庭' })
    await tab.getByRole('option', { name: '家庭群' }).click()
    await page.drawer.getByText('使用单独的名单').click()
    await page.choose('允许委派', 'local')
    await page.submit()
    await page.sees('群 42（家庭群）', tab)

    const why = tab.getByRole('region', { name: '为什么这个用户用不了这台机器？' })
    await page.choose('用户', '老王', why)
    await why.getByLabel('群号').fill('mock:42')
    await page.sees('用 machine.use 选择了 nas，但该用户在这里不能使用它', why)
    await page.press('恢复默认机器', why)
    await why.getByText('machine.use').waitFor({ state: 'detached' })
    assert.doesNotMatch(await owner.call('machine_read', { path: '.' }), /^Refused/)
  })
})
