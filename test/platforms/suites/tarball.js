// The tarball of a release, which TEST_TARBALL names, as an operator gets it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { cached } = require('../../../scripts/lib/cache')
const { capture } = require('../../../scripts/lib/run')
const { temporaryFolder } = require('../../support/service')
const { runInProject } = require('../../support/user-project')

const YARN = '@yarnpkg/cli-dist@4.18.1'
const QUIET_NPM = ['--prefer-offline', '--no-audit', '--no-fund']

const tarball = process.env.TEST_TARBALL
const files = capture(['tar', '-tf', tarball]).trim().split('\n').map((file) => file.slice('package/'.length))
const read = (file) => capture(['tar', '-xOf', tarball, `package/${file}`])
const manifest = JSON.parse(read('package.json'))

const BOT = `
  const { Context } = require('koishi')
  const app = new Context()
  app.plugin(require('@minatojs/driver-sqlite').default, { path: 'koishi.db' })
  app.plugin(require('${manifest.name}'), {})
  app.inject(['chatluna_environment'], async (ctx) => {
    const machine = await ctx.chatluna_environment.open('local', 'chat')
    await machine.write('note.txt', 'from the tarball')
    console.log((await machine.exec({ command: 'tr a-z A-Z < note.txt' })).stdout)
    process.exit()
  })
  app.start()`

function makeProject() {
  const folder = temporaryFolder()
  const hosts = ['koishi', '@minatojs/driver-sqlite'].map((name) => [name, manifest.devDependencies[name]])
  const dependencies = { ...Object.fromEntries(hosts), [manifest.name]: `file:${tarball}` }
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }))
  return folder
}

function assertBotWorks(folder) {
  assert.match(runInProject(folder, [process.execPath, '-e', BOT]), /^FROM THE TARBALL$/m)
}

test('it is at most 20 MB', () => {
  assert.ok(fs.statSync(tarball).size <= 20_000_000)
})

test('it holds seven addons, six runners, three loaders and no other binary', () => {
  const addons = [
    'darwin-arm64', 'darwin-x64', 'linux-arm64-glibc', 'linux-arm64-musl', 'linux-x64-glibc', 'linux-x64-musl',
    'win32-x64',
  ]
  const runners = ['darwin-arm64', 'darwin-x64', 'linux-arm', 'linux-arm64', 'linux-x64', 'win32-x64.exe']
  const loaders = ['linux-arm', 'linux-arm64', 'linux-x64']
  assert.deepEqual(files.filter((file) => /^prebuilds\/(?!licenses\/|README)/.test(file)).sort(), [
    ...addons.map((name) => `prebuilds/${name}/addon.node`),
    ...runners.map((name) => `prebuilds/runner/${name}`),
    ...loaders.map((name) => `prebuilds/loader/${name}`),
  ].sort())
})

test('it has nothing that a package manager would run', () => {
  assert.equal(manifest.scripts, undefined)
  assert.deepEqual(files.filter((file) => file.endsWith('.gyp')), [])
})

test('it has what the market reads, and the built page without its source', () => {
  assert.deepEqual(Object.keys(manifest.koishi.description).sort(), ['en', 'zh'])
  assert.deepEqual(manifest.koishi.service.implements, ['chatluna_environment'])
  assert.ok(manifest.peerDependencies.koishi)
  assert.ok(files.includes('README.md'))
  for (const folder of manifest.koishi.public) assert.ok(files.includes(`${folder}/index.js`))
  assert.deepEqual(files.filter((file) => file.startsWith('js/console/client/')), [])
})

test('it gives the licence and the version of all that is linked in', () => {
  const versions = JSON.parse(read('prebuilds/licenses/versions.json'))
  assert.deepEqual(Object.keys(versions).sort(), [
    'cjson', 'curl', 'glibc-nonshared', 'libssh2', 'mingw-w64', 'musl', 'openssl', 'pcre2', 'zig',
  ])
  for (const [name, version] of Object.entries(versions)) {
    assert.match(version, /\d+\.\d+/)
    assert.match(read(`prebuilds/licenses/${name}.txt`), /copyright/i)
  }
})

test('installed with npm, it runs a command', () => {
  const folder = makeProject()
  // The service runs without ChatLuna, which has install scripts of its own.
  runInProject(folder, ['npm', 'install', '--legacy-peer-deps', ...QUIET_NPM])
  assertBotWorks(folder)
})

test('installed with Yarn 4, it needs no build and runs a command', () => {
  const tool = cached('tools/yarn', YARN, (prefix) => {
    runInProject(prefix, ['npm', 'install', '--prefix=.', '--ignore-scripts', ...QUIET_NPM, YARN])
  })
  const folder = makeProject()
  const output = runInProject(folder, [path.join(tool, 'node_modules/.bin/yarn'), 'install'], {
    YARN_NODE_LINKER: 'node-modules', // as in every Koishi project
    YARN_NPM_REGISTRY_SERVER: capture(['npm', 'config', 'get', 'registry']).trim(),
    YARN_GLOBAL_FOLDER: path.join(tool, 'cache'),
    YARN_ENABLE_IMMUTABLE_INSTALLS: 'false',
    YARN_ENABLE_TELEMETRY: 'false',
  })
  assert.doesNotMatch(output, new RegExp(`${manifest.name}.*(build scripts|must be built)`))
  assertBotWorks(folder)
})
