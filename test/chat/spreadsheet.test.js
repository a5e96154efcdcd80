// The main job from end to end, on each platform.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { ADMIN, MEMBER, useKoishi } = require('../support/chat/koishi')

const SHEET = iconv.encode('城市,销量\r\n北京,3\r\n上海,5\r\n北京,4\r\n', 'gbk')
/** Sums the sheet by city, and draws a bar for each. */
const SCRIPT = `python3 - "$sheet" <<'END'
import csv, struct, sys, zlib
name, totals = sys.argv[1][:-4], {}
for row in csv.DictReader(open(sys.argv[1], encoding='gbk')):
    totals[row['城市']] = totals.get(row['城市'], 0) + int(row['销量'])
csv.writer(open(name + '汇总.csv', 'w', encoding='gbk', newline='')).writerows(totals.items())
def chunk(kind, data):
    return struct.pack('>I', len(data)) + kind + data + struct.pack('>I', zlib.crc32(kind + data))
rows = b''.join(bytes(1 + total) + b'\\xff' * (10 - total) for total in totals.values())
head = chunk(b'IHDR', struct.pack('>IIBBBBB', 10, len(totals), 8, 0, 0, 0, 0))
body = chunk(b'IDAT', zlib.compress(rows)) + chunk(b'IEND', b'')
open(name + '图表.png', 'wb').write(b'\\x89PNG\\r\\n\\x1a\\n' + head + body)
END`

const bot = useKoishi()
bot.telegram.isPrivacyMode = true
bot.lagrange.sharesDisk = true

for (const [index, platform] of bot.platforms.entries()) {
  test(`${platform.name}: a member's GBK sheet is summed and drawn after an admin's reply, and goes back`, async () => {
    const member = bot.person(platform, MEMBER)
    const stem = `${index + 1}月 销售`
    const file = { name: `${stem}.csv`, bytes: SHEET }
    // In privacy mode the bot hears only replies to it. QQ cannot put a file and text in one message.
    const replyTo = platform === bot.telegram ? (await member.ask('/machine')).id : undefined
    const isQq = platform.platform === 'onebot'
    if (isQq) await member.say({ file })

    const turn = member.turn([
      ['machine_save_attachment', {}],
      ['machine_exec', { command: `sheet='${stem}.csv'\n${SCRIPT}`, reason: '按城市汇总' }],
      ['machine_read', { path: `${stem}图表.png` }],
      ({ pictures }) => {
        assert.deepEqual(pictures, [bot.read(`${stem}图表.png`)])
        return ['machine_send_file', { path: `${stem}汇总.csv` }]
      },
      ['machine_send_file', { path: `${stem}图表.png` }],
    ], isQq ? {} : { file, replyTo })

    const question = await member.hear(/^Approval needed/)
    assert.ok(question.text.includes(SCRIPT.replace(/^/gm, '│ ')), question.text)
    const [, typed] = /or send: (.*)$/.exec(question.text)
    await member.hear(/was sent to an approver in private/)
    assert.match((await member.ask(typed, { replyTo: question.id })).text, /^Only users with authority 4/)
    assert.throws(() => bot.read(`${stem}汇总.csv`), { code: 'ENOENT' })
    member.as(ADMIN).post({ text: typed, replyTo: question.id })
    await member.hear(/^Allowed \w+, once\.$/)

    const { results, system } = await turn
    assert.ok(system.includes(`- "${stem}.csv" from the speaker "Mei" at `), system)
    assert.equal(results[0], `Saved as ${stem}.csv (${SHEET.length} bytes).`)
    assert.equal(results[3], `Sent ${stem}汇总.csv (16 bytes) as a file.`)
    assert.match(results[4], /^Sent .* as an image\.$/)
    assert.deepEqual(member.received.flatMap((message) => message.file ?? []), [
      { name: `${stem}汇总.csv`, bytes: iconv.encode('北京,7\r\n上海,5\r\n', 'gbk') },
    ])
    assert.deepEqual(member.received.flatMap(({ image }) => image?.bytes ?? []), [bot.read(`${stem}图表.png`)])
    assert.deepEqual(platform.refusals, [])
    assert.deepEqual(bot.snapshots, [])
  })
}
