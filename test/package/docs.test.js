const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { listFiles } = require('../../scripts/lib/files')
const { ROOT } = require('../../scripts/lib/paths')

const SOURCES = ['bench', 'binding.gyp', 'image', 'index.d.ts', 'js', 'scripts', 'src', 'test']
  .flatMap(listFiles).filter((file) => !file.startsWith('js/console/dist/'))
const PAGES = [...fs.readdirSync(ROOT), 'prebuilds/README.md', ...listFiles('docs'), ...SOURCES]
  .filter((file) => file.endsWith('.md'))

const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8')
const proseOf = (page) => read(page).replace(/^ *```[\s\S]*?^ *```/gm, '')
const headingsOf = (page) => proseOf(page).match(/^#+ .*/gm) ?? []

/** As GitHub makes them. A repeated heading gets a number. */
function anchorsOf(page) {
  const names = headingsOf(page).map((heading) => heading.replace(/^#+ |\]\([^)]*\)/g, '').toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-'))
  return names.map((name, index) => {
    const earlier = names.slice(0, index).filter((other) => other === name).length
    return earlier > 0 ? `${name}-${earlier}` : name
  })
}

/** The targets of links and pictures, in Markdown or HTML, that name no scheme. */
function relativeLinksOf(page) {
  const links = proseOf(page).replace(/`[^`]*`/g, '').matchAll(/(?:\]\(|^\[[^\]\n]+\]: |(?:href|src)=")([^\s)"]+)/gm)
  return [...links].map(([, target]) => decodeURIComponent(target)).filter((target) => !/^[a-z]+:/.test(target))
}

const exists = (file, anchor) => fs.existsSync(path.join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor))

test('every relative link in the manual leads to a file, and its anchor to a heading', () => {
  const links = PAGES.flatMap((page) => relativeLinksOf(page).map((target) => [page, target]))
  assert.ok(links.some(([, target]) => target.includes('#')))
  const broken = links.filter(([page, target]) => {
    const [file, anchor] = target.split('#')
    return !exists(file ? path.join(path.dirname(page), file) : page, anchor)
  })
  assert.deepEqual(broken.map((link) => link.join(': ')), [])
})

test('every page that the source, the tests or the locales cite exists', () => {
  const cited = /\bdocs\/[\w.-]+\.md(?:#[\p{L}\p{N}_-]+)?/gu
  const citations = SOURCES.flatMap((file) => (read(file).match(cited) ?? []).map((target) => [file, target]))
  assert.ok(citations.length > 0)
  const broken = citations.filter(([, target]) => !exists(...target.split('#')))
  assert.deepEqual(broken.map((citation) => citation.join(': ')), [])
})

test('the English and Chinese guides have the same structure of headings', () => {
  const levelsOf = (page) => headingsOf(page).map((heading) => heading.indexOf(' '))
  assert.ok(levelsOf('docs/guide.md').length > 1)
  assert.deepEqual(levelsOf('docs/guide.zh-CN.md'), levelsOf('docs/guide.md'))
})
