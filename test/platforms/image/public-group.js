// A public group on QQ, set up by its recipe. ChatLuna gives each member a conversation, and so a sandbox.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const path = require('node:path')
const { before, describe, test } = require('node:test')
const { imageSize } = require('image-size')
const { ROOT } = require('../../../scripts/lib/paths')
const { sh } = require('../../backends/docker/setup')
const { connect } = require('../../console/support')
const { MEMBER, OTHER, useKoishi } = require('../../support/chat/koishi')
const { python } = require('./jobs')
const { COLOR, WHEEL_NAME, makeWheel } = require('./wheel')

const INDEX = 'packages.example.com'
const GROUP = '8800'
const DISK_MB = 256
/** For a person to look at. */
const CHART_COPY = path.join(ROOT, 'build/public-group-chart.png')

const MAKE_SHEET = python(`import pandas
pandas.DataFrame({'城市': ['北京', '上海', '北京', '广州'], '利润': [3, 5, 4, -2]}).to_excel('sheet.xlsx', index=False)`)
const DRAW = python(`import matplotlib.pyplot as plt, palette, pandas
totals = pandas.read_excel('一月 销售.xlsx').groupby('城市')['利润'].sum()
totals.plot.bar(color=palette.COLOR, rot=0, title='一月各城市利润', ylabel='万元')
plt.savefig('图表.png')
print(totals.to_dict(), palette.COLOR)`)

const SPIN = 'while :; do :; done'
const FILL = 'while :; do head -c 16M /dev/zero > $(mktemp junkXXXXXX); sleep 0.2; done'

async function startIndex(t) {
  const wheel = await makeWheel()
  const server = http.createServer(({ url }, response) => {
    if (url.endsWith('.whl')) response.end(wheel)
    else response.writeHead(200, { 'content-type': 'text/html' }).end(`<a href="/${WHEEL_NAME}">${WHEEL_NAME}</a>`)
  })
  await once(server.listen(80, '127.0.0.1'), 'listening')
  t.after(() => server.close())
}

async function makeSheet(t, engine) {
  const bot = await engine.startBot(t, { image: engine.image })
  const machine = await bot.open('a')
  await sh(machine, MAKE_SHEET)
  return { name: '一月 销售.xlsx', bytes: Buffer.from(await machine.read('sheet.xlsx')) }
}

function testPublicGroup(engine, { setNames }) {
  describe('a public group', () => {
    const machines = []
    before(() => {
      setNames({ [INDEX]: '127.0.0.1' })
      machines.push({
        ...engine.config,
        image: engine.image,
        diskMb: DISK_MB,
        allowHosts: [INDEX],
        allowAddresses: ['127.0.0.1/32'],
        env: { PIP_INDEX_URL: `http://${INDEX}/simple`, PIP_TRUSTED_HOST: INDEX },
      })
    })
    const bot = useKoishi({ machines, chatluna: { autoCreateRoomFromUser: true } })

    test('a member gets a chart while another fills their disk and starts endless jobs', async (t) => {
      await startIndex(t)
      let file
      await t.test('the workbook is made elsewhere', async (t) => file = await makeSheet(t, engine))
      const page = await connect(bot.url)
      t.after(page.close)
      const choices = { recipe: 'public', machine: 'docker', guildId: GROUP }
      await page.call('applyRecipe', { choices, shown: (await page.call('planRecipe', choices)).changes })
      const member = bot.person(bot.napCat, MEMBER, { group: GROUP })
      const hog = member.as(OTHER)
      const startJob = (command) => ['machine_exec', { command, background: true }]

      await member.run(startJob('sleep 3600'))
      const started = await hog.run(startJob(SPIN), startJob(`${SPIN} & ${SPIN} & ${SPIN}`), startJob('yes'))
      for (const result of started) assert.match(result, /^Started as job/)
      await member.say({ file })
      const [results] = await Promise.all([
        member.run(
          ['machine_save_attachment', {}],
          ['machine_exec', { command: 'pip install palette' }],
          ['machine_exec', { command: DRAW }],
          ['machine_send_file', { path: '图表.png' }],
        ),
        hog.run(startJob(FILL)),
      ])
      assert.match(results[1], /exited with code 0[^]*Successfully installed palette-1\.0/)
      assert.ok(results[2].includes(`{'上海': 5, '北京': 7, '广州': -2} ${COLOR}`), results[2])
      assert.doesNotMatch(results[2], /Glyph|Warning/)
      assert.match(results[3], /^Sent .* as an image\.$/)
      const [chart, ...others] = member.received.flatMap(({ image }) => image?.bytes ?? [])
      assert.deepEqual([imageSize(chart), others], [{ type: 'png', width: 640, height: 480 }, []])
      fs.writeFileSync(CHART_COPY, chart)

      await hog.hear(/was ended, because the sandbox is over its disk limit/)
      const [refusal, attempt] = await hog.run(startJob(FILL), ['machine_exec', { command: FILL, timeout_s: 2 }])
      assert.match(refusal, /^Error \(LIMIT\): start a job: the sandbox stores .* over its limit of 256\.0 MB/)
      assert.match(attempt, /^Note: the sandbox stores/)
      const advice = await hog.call('machine_exec', { command: /\((du .*)\)/.exec(refusal)[1] })
      assert.match(advice, /exited with code 0[^]*^16384\t\.\/junk/m)
      const { sandboxes, jobs } = await page.call('activity', { name: 'docker' })
      const [full, ...within] = sandboxes.toSorted((a, b) => b.diskBytes - a.diskBytes)
      assert.ok(full.isOverQuota && full.diskBytes < 2 * DISK_MB * 2 ** 20, JSON.stringify(full))
      assert.deepEqual(within.map(({ isOverQuota }) => isOverQuota), [undefined])
      assert.deepEqual(jobs.filter(({ state }) => state === 'running').map(({ command }) => command), ['sleep 3600'])

      const write = ['machine_write', { path: '/tmp/note', content: 'text' }]
      assert.match(await member.call(...write), /^Wrote 4 bytes/)
      assert.match((await hog.run(['machine_exec', { command: 'rm junk*' }], write))[1], /^Wrote 4 bytes/)
      assert.deepEqual(member.received.filter(({ text }) => /Approval needed/.test(text)), [])
    })
  })
}

module.exports = { testPublicGroup }
