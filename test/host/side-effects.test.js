// A file tool's result says what it did besides what was asked.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { usePolicyHost } = require('../support/policy-host')

const world = usePolicyHost()
const inside = (name) => path.join(world.workspace, name)
const write = (name, content = 'new\n') => world.admin.call('machine_write', { path: name, content })

test('a write says that it replaced a file, and what became of its mode, encoding and line ends', async () => {
  assert.equal(await write('a'), 'Wrote 4 bytes to a.')
  const cases = [
    ['old\n', 0o644, '4 bytes.'],
    ['old\n', 0o755, '4 bytes, and kept its mode (755).'],
    ['old\r\n', 0o644, '5 bytes. The line ends were CRLF, and are now LF.'],
    ['\ufeffold', 0o644, '6 bytes. The encoding was UTF-8 with BOM, and is now UTF-8.'],
    [Buffer.from('c4e3bac3cac0bde7', 'hex'), 0o644, '8 bytes. The encoding was GB18030, and is now UTF-8.'],
    ['中文,'.repeat(10_000), 0o644, '68.4 KB.'],
    ['%PDF-1', 0o644, '6 bytes. The old one was not text (PDF document).'],
  ]
  for (const [content, mode, rest] of cases) {
    fs.writeFileSync(inside('a'), content)
    fs.chmodSync(inside('a'), mode)
    assert.equal(await write('a'), `Wrote 4 bytes to a. It replaced a file of ${rest}`)
  }
})

test('a write and an edit name new folders, the end of a link, and a hard link that they broke', async () => {
  assert.equal(await write('d/e/f'), 'Wrote 4 bytes to d/e/f. Made the folder d/e.')
  fs.symlinkSync('d/e/f', inside('link'))
  fs.linkSync(inside('d/e/f'), inside('twin'))
  const result = await world.admin.call('machine_edit', { path: 'link', old_text: 'new', new_text: 'newer' })
  assert.match(result, / The path leads through a link, to d\/e\/f\. It had other names \(hard links\), which still have/)
  assert.equal(fs.readFileSync(inside('twin'), 'utf8'), 'new\n')
})

test('the links that undo keeps are not taken for hard links', async () => {
  await write('a')
  for (const content of ['one\n', 'two\n']) assert.doesNotMatch(await write('a', content), /hard links/)
  assert.equal(await world.admin.call('machine_remove', { path: 'a' }), 'Removed a.')
})

test('a move and a removal say that they took only the link, or only one name', async () => {
  const { admin } = world
  await write('a')
  fs.symlinkSync('a', inside('link'))
  const moved = await admin.call('machine_move', { from: 'link', to: 'd/link' })
  assert.match(moved, /^Moved link to d\/link\. It is a link, and what it led to was not moved\. .* Made the folder d\.$/)
  const removed = await admin.call('machine_remove', { path: 'd/link' })
  assert.equal(removed, 'Removed d/link. It was a link, and what it led to is untouched.')
  fs.linkSync(inside('a'), inside('twin'))
  assert.match(await admin.call('machine_remove', { path: 'a' }), /other names \(hard links\), which keep its content/)
})

test('a move to another file system says that it copied', async (t) => {
  const far = fs.mkdtempSync('/dev/shm/side-effects-')
  t.after(() => fs.rmSync(far, { recursive: true }))
  await write('a')
  const { result } = await world.answer('once', world.admin, 'machine_move', { from: 'a', to: `${far}/a` })
  assert.match(result, /That is another file system, so it was copied and the original removed\./)
})
