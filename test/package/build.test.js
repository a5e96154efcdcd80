const assert = require('node:assert/strict')
const { execFile, execFileSync, spawnSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { test } = require('node:test')
const { promisify } = require('node:util')
const { isForPlatform, partFilter } = require('../../scripts/build/sources')
const { listFiles } = require('../../scripts/lib/files')
const { ROOT } = require('../../scripts/lib/paths')
const { shellLine } = require('../../scripts/lib/run')

/** Arguments for a Node that fills a cache entry by running `fill`, and then prints the entry's files. */
function cacheUser(t) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'cache-'))
  t.after(() => fs.rmSync(home, { recursive: true }))
  const script = (fill) => `
    const { cached } = require(${JSON.stringify(path.join(ROOT, 'scripts/lib/cache'))})
    const folder = cached('entry', 1, (folder) => { ${fill} })
    console.log(fs.readdirSync(folder).filter((name) => name[0] !== '.').join())`
  const options = { env: { ...process.env, XDG_CACHE_HOME: home }, encoding: 'utf8' }
  return (fill) => [process.execPath, ['-e', script(fill)], options]
}

test('a file in an os folder is compiled only for the systems that the folder names', () => {
  const platformsOf = (file) => ['linux', 'darwin', 'win32'].filter((platform) => isForPlatform(file, platform))
  assert.deepEqual(platformsOf('src/runner/os/posix/tree.c'), ['linux', 'darwin'])
  assert.deepEqual(platformsOf('src/runner/os/non-linux/tree.c'), ['darwin', 'win32'])
  assert.deepEqual(platformsOf('src/runner/jobs/os/linux/confine/rules.c'), ['linux'])
  assert.deepEqual(platformsOf('src/core/os/darwin/clock.c'), ['darwin'])
  assert.deepEqual(platformsOf('src/core/os/win32/clock.c'), ['win32'])
  assert.deepEqual(platformsOf('src/runner/os/shared.c'), ['linux', 'darwin', 'win32'])
})

test('binding.gyp gives every C file to a part, and keeps libuv out of the runner', () => {
  const [isAddons, isRunners, isLoaders] = ['addon', 'runner', 'loader'].map(partFilter)
  const hasPart = (file) => isAddons(file) || isRunners(file) || isLoaders(file)
  assert.deepEqual(listFiles('src').filter((file) => file.endsWith('.c') && !hasPart(file)), [])
  assert.equal(isRunners('src/core/error.c'), true)
  assert.equal(isRunners('src/core/async/op.c'), false)
})

test('a cache entry whose build was killed is built again from nothing', (t) => {
  const user = cacheUser(t)
  const killed = spawnSync(...user('fs.writeFileSync(folder + "/half", ""); process.kill(process.pid, "SIGKILL")'))
  assert.equal(killed.signal, 'SIGKILL')
  assert.equal(execFileSync(...user('fs.writeFileSync(folder + "/whole", "")')), 'whole\n')
})

test('checkouts that want one cache entry at once share a single build of it', async (t) => {
  const args = cacheUser(t)('child_process.execSync("sleep 0.3"); fs.writeFileSync(folder + "/" + process.pid, "")')
  const results = await Promise.all([1, 2, 3].map(() => promisify(execFile)(...args)))
  assert.match(results[0].stdout, /^\d+\n$/)
  assert.equal(new Set(results.map(({ stdout }) => stdout)).size, 1)
})

test('the shell reads a build command back as the same words', () => {
  const words = ['plain', '', 'two words', "it's", '$HOME', '`id`', '*', 'a\\b', '~', '路径']
  const printed = execFileSync('sh', ['-c', shellLine(['printf', '%s\\n', ...words])], { encoding: 'utf8' })
  assert.deepEqual(printed.split('\n').slice(0, -1), words)
})
