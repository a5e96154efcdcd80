// Work on files from a chat, from start to finish. The sandboxes have only BusyBox, so the scripts are shell.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { ChatPlatform, PNG } = require('../support/chat-platform')
const { startHost } = require('../support/host')
const { MACHINE_KINDS, offerInGroup } = require('../support/machine-kinds')
const { temporaryFolder } = require('../support/service')

const platform = new ChatPlatform()
let host
let engine
let nas
before(async () => {
  engine = await MACHINE_KINDS.docker()
  nas = await MACHINE_KINDS.ssh()
  host = await startHost({ plugins: platform.install })
})
after(async () => {
  platform.close()
  await host?.stop()
  await Promise.all([engine?.stop(), nas?.stop()])
})

/** A ZIP file with the sheet of a workbook, one cell in each row. */
function workbook(cells) {
  const folder = temporaryFolder()
  const rows = cells.map((cell) => `<row><c t="inlineStr"><is><t>${cell}</t></is></c></row>`).join('\n')
  fs.mkdirSync(path.join(folder, 'xl/worksheets'), { recursive: true })
  const sheet = `<worksheet><sheetData>\n${rows}\n</sheetData></worksheet>`
  fs.writeFileSync(path.join(folder, 'xl/worksheets/sheet1.xml'), sheet)
  execFileSync('python3', ['-m', 'zipfile', '-c', 'book.xlsx', 'xl'], { cwd: folder })
  return fs.readFileSync(path.join(folder, 'book.xlsx'))
}

test('clean my spreadsheet', async () => {
  const group = (await host.user('seller', 3)).in('sales')
  await offerInGroup(host.environment, engine.config, group.channelId)
  await group.say(await platform.file('销售 数据(1).xlsx', workbook(['城市', ' 北京 ', '上海', '北京', ''])))
  const clean = (name) => `unzip -p '${name}' xl/worksheets/sheet1.xml |
    sed -n 's|.*<t> *\\([^ <]*\\).*|\\1|p' | awk 'NF && !seen[$0]++' > 已清理.csv`
  const nameInPrompt = () => JSON.parse(/^- (".+") from the speaker/m.exec(host.prompt)[1])
  await group.run(
    () => ['machine_save_attachment', { name: nameInPrompt() }],
    ([saved]) => ['machine_exec', { command: clean(/^Saved as (.+) \(/.exec(saved)[1]) }],
    ['machine_send_file', { path: '已清理.csv' }],
  )
  assert.deepEqual(platform.filesIn(group), [{ type: 'file', title: '已清理.csv', bytes: Buffer.from('城市\n北京\n上海\n') }])
})

test('draw a chart', async () => {
  const group = (await host.user('stranger', 1)).in('public')
  await offerInGroup(host.environment, { ...engine.config, name: 'public', authority: 1 }, group.channelId)
  await group.run(
    ['machine_write', { path: 'chart.sh', content: `echo ${PNG.toString('base64')} | base64 -d > 图表.png\n` }],
    ['machine_exec', { command: 'sh chart.sh' }],
    ['machine_send_file', { path: '图表.png' }],
  )
  assert.deepEqual(platform.filesIn(group), [{ type: 'img', title: '图表.png', bytes: PNG }])
  const calls = (await host.environment.audit({ machine: 'public' })).filter(({ change }) => !change)
  const verdicts = calls.map(({ verdict }) => verdict)
  assert.deepEqual(verdicts, ['allowed', 'allowed', 'allowed'])
})

test('tidy my NAS', async () => {
  const group = (await host.user('owner', 4)).in('home')
  await offerInGroup(host.environment, nas.config, group.channelId)
  const folder = nas.makeFolder('data', 'work', '下载')
  const awkward = ['-rf', ' 年报 "终稿".doc', '\'it\'s $(x)\'', '\n换行'].map((name) => Buffer.from(name))
  awkward.push(Buffer.from([0x21, 0xd6, 0xd0, 0xff]))
  const photos = Array.from({ length: 40_000 - awkward.length }, (_, index) => Buffer.from(`照片 ${index}.jpg`))
  const first = path.join(nas.workspace, 'photo')
  fs.writeFileSync(first, '')
  for (const name of [...awkward, ...photos]) fs.linkSync(first, Buffer.concat([Buffer.from(`${folder}/`), name]))

  const shownNames = (listing) => listing.split('\n').slice(1, 6).map((line) => line.split('\t')[0])
  const [listing, ...rest] = await group.run(
    ['machine_read', { path: '下载' }],
    ([page]) => shownNames(page).map((name) => ['machine_move', { from: `下载/${name}`, to: `归档/${name}` }]),
    ([page]) => ['machine_remove', { path: `归档/${shownNames(page)[0]}` }],
    ['machine_remove', { path: '下载/照片 7.jpg' }],
    ['machine_read', { path: '下载', offset: 39_994 }],
  )
  assert.match(listing, /^下载: folder, entries 1-200 of 40000 \(40000 files\)\n[^]+\n\[Continue with offset 201,/)
  assert.match(rest.at(-1), /^下载: folder, entries 39994-39994 of 39994 .*\n照片 9999\.jpg\t0 bytes\t[\d-]+$/)
  const archived = fs.readdirSync(path.join(nas.workspace, '归档'), { encoding: 'buffer' })
  assert.deepEqual(archived.sort(Buffer.compare), awkward.sort(Buffer.compare).slice(1))
})
