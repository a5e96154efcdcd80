const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { inChromium, startInstallation } = require('./support/browser')

/** Each row as its old number, new number, sign and text. */
const rowsIn = (diff) => diff.locator('.row').evaluateAll((rows) => (
  rows.map((row) => Array.from(row.children, (cell) => cell.textContent).join('|'))
))

inChromium('changes', () => {
  test('a turn is shown with its diff, undone but for later work, and released', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t, { tab: { locale: 'en-US' } })
    const { root } = await environment.open('local', 'c')
    const read = (name) => fs.readFileSync(`${root}/${name}`, 'utf8')
    const lines = Array.from({ length: 12 }, (_, index) => `line ${index + 1}\n`).join('')
    for (const name of ['a', 'b']) fs.writeFileSync(`${root}/${name}`, lines)
    fs.writeFileSync(`${root}/data`, Buffer.alloc(2048))
    const alice = await host.user('alice', 4)
    const stopApproving = host.approveAll()
    await alice.call('machine_exec', { command: 'sed -i "1s/.*/<b>new\\nmore/; 12d" a; echo x > b; rm data' })
    stopApproving()
    fs.writeFileSync(`${root}/b`, 'later work')

    await page.open('changes')
    await page.sees('Space held for undo: 2.2 KB', tab)
    await page.sees('mock:alice', tab.locator('.set'))
    await tab.getByRole('button', { name: /^2 changed, 1 removed/ }).click()
    await page.sees('<b>new')
    assert.deepEqual(await rowsIn(page.drawer.locator('.diff')), [
      '1||-|line 1', '|1|+|<b>new', '|2|+|more', '2|3| |line 2', '3|4| |line 3', '4|5| |line 4',
      '9|10| |line 9', '10|11| |line 10', '11|12| |line 11', '12||-|line 12',
    ])
    assert.equal(await page.drawer.locator('.row.gap').count(), 1)
    await page.sees('It is not text')
    await page.sees('no longer held')

    await page.press('Undo data')
    await page.confirm('Undo this one change?', 'Undo')
    await page.sees('Files and folders put back: 1.')
    assert.deepEqual([read('data').length, read('a').slice(0, 6)], [2048, '<b>new'])
    await page.press('Undo')
    await page.confirm('can itself be undone', 'Undo')
    await page.sees('b · changed or removed since then')
    assert.deepEqual([read('a'), read('b')], [lines, 'later work'])
    await page.sees('partly undone')
    await page.press('Release')
    await page.confirm('can never be undone', 'Release')
    await page.sees('Released', tab)
    await tab.getByRole('button', { name: /^2 changed, 1 removed/ }).waitFor({ state: 'detached' })
    assert.equal(await tab.locator('.set').filter({ hasText: 'undoes' }).count(), 2)
    await page.goTo('Audit')
    const entries = tab.locator('.env-list')
    for (const text of ['Changes released', 'were not put back', 'Diff viewed']) await page.sees(text, entries)
  })

  test('a question about an edit shows the same kind of diff', async (t) => {
    const { host, environment, page, tab } = await startInstallation(t)
    await (await environment.open('local', 'c')).write('a', 'one\ntwo\nthree\n')
    await environment.saveScene({ ...(await environment.scenes())[0], write: 'ask' })
    const alice = await host.user('alice', 4)
    const editing = alice.call('machine_edit', { path: 'a', old_text: 'two', new_text: '2\n\u202e2' })
    await page.open('approvals')
    await page.sees('three', tab)
    assert.deepEqual(await rowsIn(tab.locator('.diff')), [
      '1|1| |one', '2||-|two', '|2|+|2', '|3|+|⟨U+202E⟩2', '3|4| |three',
    ])
    await environment.answer((await environment.approvals())[0].code, 'deny', 'test')
    await editing
  })
})
