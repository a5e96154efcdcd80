const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const iconv = require('iconv-lite')
const { JPEG, png } = require('../support/pictures')
const { usePolicyHost } = require('../support/policy-host')
const { seededRandom } = require('../support/random')

const world = usePolicyHost()
const inWorkspace = (name) => path.join(world.workspace, name)
const put = (name, content, options) => fs.writeFileSync(inWorkspace(name), content, options)

/** Calls a tool without a turn, whose tokens ChatLuna would count. */
function call(tool, args) {
  const model = { modelInfo: { capabilities: ['image_input'] } }
  return world.invoke(tool, args, { session: world.admin.session(), conversationId: 'reading', model })
}

const read = (name, more) => call('machine_read', { path: name, ...more })
const rowsOf = (result) => result.split('\n').filter((row) => row.includes('\t'))
const textOf = (result) => rowsOf(result).map((row) => row.slice(row.indexOf('\t') + 1)).join('')

test('a line of 8 KB is read whole, and a longer one by following the result', async () => {
  for (const [count, pages] of [[800, 1], [7000, 4]]) {
    const json = JSON.stringify(Array.from({ length: count }, (_, id) => ({ id })))
    put('one.json', json)
    const results = []
    for (let offset = 1; offset; offset = Number(/Continue with offset ([\d.]+) /.exec(results.at(-1))?.[1])) {
      results.push(await read('one.json', { offset }))
    }
    assert.deepEqual([results.map(textOf).join('') === json, results.length], [true, pages])
    assert.match(results[0], /\[A row marked \+ continues its line/)
  }
})

test('a negative offset reads the end, also of a file that is far too large to read', async () => {
  put('small.log', 'a\nb\nc\n')
  assert.equal(await read('small.log', { offset: -2 }), 'small.log: lines 2-3 of 3\n2\tb\n3\tc')
  put('huge.log', 'start\n'.repeat(20_000))
  fs.truncateSync(inWorkspace('huge.log'), 2 ** 40)
  put('huge.log', '\n甲\n乙\n丙\n', { flag: 'a' })
  assert.equal(
    await read('huge.log', { offset: -3, limit: 2 }),
    'huge.log: lines -3 to -2 from the end of a 1.0 TB file\n-3\t甲\n-2\t乙\n[Continue with offset -1.]',
  )
})

test('the search for a line in terabytes without a line end gives up', async (t) => {
  put('sparse', 'a'.repeat(10_000))
  fs.truncateSync(inWorkspace('sparse'), 2 ** 40)
  const [{ now }, start] = [Date, Date.now()]
  t.mock.method(Date, 'now', () => start + (now() - start) * 1000)
  for (const offset of [2, -1, 1.999999999999]) {
    assert.match(await read('sparse', { offset }), /takes too long to reach/)
  }
})

test('a folder lists its folders first, with totals, from either end', async () => {
  for (let index = 100; index < 700; index++) put(`f${index}`, '')
  for (const name of ['z', 'a', 'y', 'x']) fs.mkdirSync(inWorkspace(name))
  fs.symlinkSync('z', inWorkspace('link'))
  assert.match(await read('.'), /^\.: folder, entries 1-200 of 605 \(4 folders, 600 files, 1 other\)\na\/\nx\/\ny\/\nz\/\nf100\t/)
  assert.match(await read('.', { offset: -2 }), /entries 604-605 of 605 .*\nf699\t.*\nlink\tlink$/)
  assert.match(await read('.', { offset: -9999, limit: 1 }), /entries 1-1 of 605/)
})

test('a listing has dates in the bot\'s time zone, and makes up none for a protected file', async (t) => {
  const { TZ } = process.env
  t.after(() => (TZ ? Object.assign(process.env, { TZ }) : delete process.env.TZ))
  put('a', 'a')
  put('secret', 'a')
  fs.utimesSync(inWorkspace('a'), 0, new Date('2024-02-29T20:00Z'))
  await world.configure({ protectedPaths: [inWorkspace('secret')] })
  for (const [zone, day] of [['Asia/Shanghai', '2024-03-01'], ['America/Lima', '2024-02-29']]) {
    process.env.TZ = zone
    assert.deepEqual(rowsOf(await read('.')), [`a\t1 byte\t${day}`, 'secret\tsize and date not available'])
  }
})

test('a read through a link says where it led', async () => {
  fs.mkdirSync(inWorkspace('v2'))
  put('v2/a.txt', 'a')
  fs.symlinkSync('v2', inWorkspace('current'))
  assert.match(await read('current'), /^current \(through a link, at v2\): folder/)
  assert.match(await read('current/a.txt'), /^current\/a\.txt \(through a link, at v2\/a\.txt\): lines/)
  assert.match(await read('v2/../v2/a.txt'), /^v2\/\.\.\/v2\/a\.txt: lines/)
})

test('a document is given with a command that the machine has, which is not run', async () => {
  await world.configure({ env: { PATH: world.out } })
  put('a.pdf', '%PDF-1.7\n')
  put('B.XLSM', 'PK\x03\x04')
  assert.match(await read('a.pdf'), /^a\.pdf: PDF document, 9 bytes\. This machine has none of pdftotext, /)
  for (const [name, mode] of [['pdftotext', 0o644], ['mutool', 0o755], ['unzip', 0o755]]) {
    fs.writeFileSync(path.join(world.out, name), `#!/bin/sh\n: > ${inWorkspace('ran')}\n`, { mode })
  }
  assert.match(await read('a.pdf'), /can run: mutool draw -F txt FILE$/)
  assert.match(await read('B.XLSM'), /can run: unzip FILE -d DIR, then read the XML files in DIR\/xl$/)
  assert.ok(!fs.existsSync(inWorkspace('ran')))
})

test('a picture that providers would refuse is described and not shown', async () => {
  for (const [bytes, result] of [
    [png(100, 8000), /100 × 8000 pixels, .* \[Picture \w+ follows/],
    [png(100, 9000), /100 × 9000 pixels, .* at most 8000 pixels a side\.$/],
    [png(100, 90, 89), /damaged, so it is not shown: its pixels do not match its header\.$/],
    [png(0, 0), /damaged, so it is not shown: its header gives no size\.$/],
    [JPEG.subarray(0, -4), /JPEG image, 16 × 12 pixels, .* it is cut short\.$/],
  ]) {
    put('picture', bytes)
    assert.match(await read('picture'), result)
  }
})

test('a Western file is never saved in another encoding, and the setting applies at once', async () => {
  put('a.csv', 'Informações,100\r\n', 'latin1')
  const edit = (more) => call('machine_edit', { path: 'a.csv', old_text: '100', new_text: '100,João', ...more })
  assert.match(await read('a.csv'), /, GB18030\n.*\n\[That encoding is assumed\. .* give encoding\.]$/)
  assert.match(await edit(), /Give encoding.* The file was not changed\.$/)
  assert.match(await edit({ encoding: 'western' }), /^Wrong arguments\. encoding: Not a known encoding/)
  assert.equal(await read('a.csv', { encoding: 'latin1' }), 'a.csv: lines 1-1 of 1, Windows-1252\n1\tInformações,100')
  assert.match(await edit({ encoding: 'CP1252' }), /^Edited a\.csv: 1 replacement, at line 1, in Windows-1252\./)
  assert.equal(fs.readFileSync(inWorkspace('a.csv'), 'latin1'), 'Informações,100,João\r\n')
  await world.configure({ legacyEncoding: 'cp1252' })
  assert.equal(textOf(await read('a.csv')), 'Informações,100,João')
})

test('a UTF-8 log with one bad byte is still UTF-8', async () => {
  put('a.log', Buffer.concat([Buffer.from('启动\n'), Buffer.of(0xff), Buffer.from('\n完成\n')]))
  const result = await read('a.log', { encoding: 'auto' })
  assert.match(result, /^a\.log: lines 1-3 of 3\n1\t启动\n2\t\ufffd\n3\t完成\n\[\ufffd may stand for bytes that are not UTF-8\./)
})

test('text with a NUL is read once its encoding is given', async () => {
  put('wide.txt', 'a\nb', 'utf16le')
  assert.match(await read('wide.txt'), /binary data, 6 bytes\. .* give encoding/)
  assert.equal(await read('wide.txt', { encoding: 'utf-16' }), 'wide.txt: lines 1-2 of 2, UTF-16LE\n1\ta\n2\tb')
})

test('read and search give the same lines, whatever is mixed in a file', async () => {
  const { below, pick } = seededRandom('read and search')
  for (const [legacyEncoding, ...words] of [
    ['gb18030', '女', '学习', '北京', '誠', '😀'],
    ['big5', '許功蓋', '台北', '女'],
    ['shift_jis', 'ﾃｽﾄ', '表示', 'こんにちは'],
    ['euc-jp', 'ﾃｽﾄ', '表示', 'こんにちは'],
    ['euc-kr', '서울', '한글', '女'],
    ['windows-1252', 'Größe', 'é', '€', 'Ã©'],
    ['windows-1251', 'файл', 'я', 'Рё'],
    ['windows-874', 'ภาษา', 'ไทย'],
  ]) {
    await world.configure({ legacyEncoding })
    const machine = await world.host.environment.open('local', 'reading')
    const legacy = () => iconv.encode(pick(words), legacyEncoding)
    // Read as legacy text, these stay clear of the bytes in which the two libraries' tables differ.
    const utf8 = () => Buffer.from(pick(['é', 'жил', '中', legacyEncoding === 'gb18030' ? '😀' : '中']))
    const ascii = () => Buffer.from('plain')
    const stray = () => Buffer.of(legacyEncoding.startsWith('windows') ? 0xe9 : 0xff)
    for (let round = 0; round < 15; round++) {
      const kinds = Array.from({ length: 4 }, () => pick([legacy, legacy, utf8, utf8, ascii, stray]))
      const line = () => {
        const own = [pick(kinds), stray]
        const parts = Array.from({ length: 1 + below(3) }, () => [own[below(8) ? 0 : 1](), Buffer.from(' ')])
        return Buffer.concat([Buffer.from('#'), ...parts.flat(), Buffer.from(pick(['\n', '\n', '\r\n', '\r']))])
      }
      const lines = () => Buffer.concat(Array.from({ length: below(6) }, line))
      const padding = round % 3 ? 0 : pick([655, 656, 2000])
      put('mixed.txt', Buffer.concat([lines(), Buffer.from(`${'1'.repeat(99)}\n`.repeat(padding)), lines(), line()]))
      const { matches } = await machine.search({ path: 'mixed.txt', pattern: '^#' })
      const pages = [await read('mixed.txt', { limit: 6 }), await read('mixed.txt', { offset: -12 })]
      const shown = new Set(pages.flatMap(rowsOf).filter((row) => row.includes('\t#')))
      // Where a word that is not valid in its line's encoding resumes is up to each library.
      const plain = (rows) => Array.from(rows, (row) => row.replace(/\ufffd\S*/g, '\ufffd'))
      const found = matches.map((match) => `${match.line}\t${match.text}`)
      assert.deepEqual(plain(found), plain(shown), `${legacyEncoding} ${round}`)
    }
  }
})

test('read and search judge a very long line by the same part of it', async () => {
  const machine = await world.host.environment.open('local', 'reading')
  const [gbk, filler] = [iconv.encode('北京', 'gbk'), '1 '.repeat(40_000)]
  for (const [parts, isFound] of [
    [[gbk, filler, gbk], true],
    [[filler, gbk], false],
    [[gbk, '\n', filler, gbk], true],
    [[filler, '\n', gbk, filler, gbk], true],
    [[gbk, '\n中', filler, '北京'], true],
    [[filler.slice(0, 65_534), '中', filler, '北京'], true],
  ]) {
    put('long.txt', Buffer.concat([...parts, '!'].map((part) => Buffer.from(part))))
    const { matches } = await machine.search({ path: 'long.txt', pattern: '北京!' })
    let end = ''
    for (let offset = -1; offset; offset = Number(/Continue with offset ([\d.]+) /.exec(end)?.[1])) {
      end = await read('long.txt', { offset })
    }
    assert.deepEqual([matches.length > 0, textOf(end).endsWith('北京!')], [isFound, isFound])
  }
})
