// Which revision of a library is built, and with which patches. Scripts stand in for apt, so Debian can move on.
const assert = require('node:assert/strict')
const { spawnSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { test } = require('node:test')
const { installScript } = require('../../scripts/lib/files')
const { applyPatches, patchesFor } = require('../../scripts/libraries/patches')
const { PINS } = require('../../scripts/libraries/pins')

const SOURCES = require.resolve('../../scripts/libraries/sources')

function scratch(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'libraries-'))
  t.after(() => fs.rmSync(folder, { recursive: true }))
  return folder
}

/**
 * Gives a function that evaluates an expression on sources.js, with a cache that lasts for the test. Debian has every
 * pin, but for its `changes`: by package, the versions that are `listed`, and those of them that are `missing`.
 */
function checkout(t) {
  const home = scratch(t)
  const lastWord = 'for last; do :; done'
  installScript(`${home}/apt-cache`, `${lastWord}; sed -n "s/^$last=\\(.*\\)/$last | \\1 | Sources/p" ${home}/listed`)
  const downloads = `grep -qxF "$last" ${home}/listed && ! grep -qxF "$last" ${home}/missing`
  installScript(`${home}/apt-get`, `${lastWord}; case $last in -*) ;; *) ${downloads} ;; esac`)
  installScript(`${home}/dpkg-source`, `${lastWord}; mkdir "$last"`)
  const env = { PATH: `${home}:${process.env.PATH}`, XDG_CACHE_HOME: home, DEBIAN_MIRROR: 'file:/none' }
  return (expression, changes = {}) => {
    const packages = Object.entries(PINS)
      .map(([name, { version }]) => ({ name, listed: [version], missing: [], ...changes[name] }))
    const lines = (field) => packages.flatMap((each) => each[field].map((one) => `${each.name}=${one}\n`)).join('')
    for (const field of ['listed', 'missing']) fs.writeFileSync(`${home}/${field}`, lines(field))
    const code = `JSON.stringify(require(${JSON.stringify(SOURCES)}).${expression})`
    const { status, stdout, stderr } = spawnSync(process.execPath, ['-p', code], { env, encoding: 'utf8' })
    return { status, stderr, ...stdout.startsWith('{') && JSON.parse(stdout) }
  }
}

test('when a pin is gone, the newest revision that downloads is built unpatched, and each build warns', (t) => {
  const run = checkout(t)
  const movedOn = { libssh2: { listed: ['9.0-1', '11.0-1', '10.0-1'], missing: ['11.0-1'] } }
  for (const debian of [movedOn, { libssh2: { listed: [] } }]) {
    const { version, tree, stderr } = run('source("libssh2")', debian)
    assert.deepEqual([version, fs.readdirSync(tree)], ['10.0-1', []])
    assert.match(stderr, /warning: .* 10\.0-1 is used, WITHOUT our patches/)
  }
})

test('a release refuses a pin that is gone or superseded, and never gets the substitute', (t) => {
  const run = checkout(t)
  const pinned = PINS.curl.version
  const gone = { curl: { listed: ['1.0-1', pinned], missing: [pinned] } }
  const substitute = run('source("curl")', gone)
  assert.equal(substitute.version, '1.0-1')
  assert.match(run('checkPins()', gone).stderr, /curl \S+ does not download/)

  assert.equal(run('checkPins()').status, 0)
  const { version, tree } = run('source("curl")')
  assert.equal(version, pinned)
  assert.notEqual(tree, substitute.tree, 'builds are cached by the tree\'s path')

  const superseded = run('checkPins()', { curl: { listed: [pinned, `${pinned}+1`] } })
  assert.deepEqual([superseded.status, /curl \S+ is superseded/.test(superseded.stderr)], [1, true])
})

test('a patch applies only where it fits exactly', (t) => {
  const tree = scratch(t)
  const patch = { name: 'one.patch', text: '--- a/file\n+++ b/file\n@@ -2,3 +2,3 @@\n b\n-c\n+C\n d\n' }
  function patched(...lines) {
    fs.writeFileSync(`${tree}/file`, `${lines.join('\n')}\n`)
    applyPatches([patch], tree)
    return fs.readFileSync(`${tree}/file`, 'utf8')
  }
  assert.equal(patched(...'abcde'), 'a\nb\nC\nd\ne\n')
  for (const lines of ['aabcde', 'aBcde', 'abCde']) assert.throws(() => patched(...lines), /one\.patch does not fit/)
})

test('every patch is for a pinned revision', () => {
  for (const folder of fs.readdirSync(path.join(__dirname, '../../scripts/libraries/patches'))) {
    const [name, version] = folder.split('_')
    assert.equal(version, PINS[name].version)
    assert.ok(patchesFor(name, version).length > 0)
  }
})
