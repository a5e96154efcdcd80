const assert = require('node:assert/strict')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { build } = require('../../scripts/build')
const { pack } = require('../../scripts/lib/pack')
const { capture } = require('../../scripts/lib/run')
const { runInProject } = require('../support/user-project')
const manifest = require('../../package.json')

const LIBRARIES = ['cjson', 'curl', 'libssh2', 'musl', 'openssl', 'pcre2']

const LOAD_SCRIPT = `
  const plugin = require('${manifest.name}')
  require('${manifest.name}/js/native').addon()
  const addons = Object.keys(require.cache).filter((file) => file.endsWith('addon.node'))
  console.log(JSON.stringify({ apply: typeof plugin.apply, addons }))`

let folder
let packed

before(() => {
  folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'tarball-')))
  build(['console'])
  packed = pack(folder)
})

after(() => fs.rmSync(folder, { recursive: true }))

function readPacked(file) {
  return capture(['tar', '-xOf', packed.tarball, `package/${file}`])
}

function inProject(...command) {
  return runInProject(folder, command)
}

function assertLoads() {
  const installed = path.join(folder, 'node_modules', manifest.name)
  assert.deepEqual(JSON.parse(inProject(process.execPath, '-e', LOAD_SCRIPT)), {
    apply: 'function',
    addons: [`${installed}/prebuilds/linux-${process.arch}-glibc/addon.node`],
  })
}

test('the tarball holds the plugin, its page, its types, its binaries and its licence', () => {
  const wanted = [
    manifest.main, manifest.types, 'LICENSE', 'js/console/dist/index.js', 'image/Dockerfile',
    `prebuilds/linux-${process.arch}-glibc/addon.node`, `prebuilds/runner/linux-${process.arch}`,
    `prebuilds/loader/linux-${process.arch}`,
  ]
  assert.deepEqual(wanted.filter((file) => !packed.files.includes(file)), [])
})

test('the tarball holds no source of C or of the page, no test and no binding.gyp', () => {
  const shipped = /^(js\/(?!console\/client\/)|image\/|prebuilds\/|(README.*|LICENSE|index\.d\.ts|package\.json)$)/
  assert.deepEqual(packed.files.filter((file) => !shipped.test(file)), [])
})

test('the tarball gives the licence and the exact version of each library', () => {
  const versions = JSON.parse(readPacked('prebuilds/licenses/versions.json'))
  assert.deepEqual(Object.keys(versions).sort(), LIBRARIES)
  for (const library of LIBRARIES) {
    assert.match(versions[library], /^\d+\.\d+.*-\d/)
    assert.match(readPacked(`prebuilds/licenses/${library}.txt`), /copyright/i)
  }
  assert.match(readPacked('js/console/dist/licenses.txt'), /^@xterm\/xterm \d.*\n\nCopyright/m)
})

test('the tarball installs outside the checkout, with no script to run, and loads', () => {
  const project = { private: true, dependencies: { koishi: manifest.devDependencies.koishi } }
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify(project))
  // Koishi is the only peer that loading needs, and ChatLuna has install scripts of its own.
  const options = ['--legacy-peer-deps', '--prefer-offline', '--no-audit', '--no-fund']

  inProject('npm', 'install', '--ignore-scripts', ...options, packed.tarball)
  assertLoads()
  const lock = JSON.parse(fs.readFileSync(path.join(folder, 'package-lock.json'), 'utf8'))
  assert.equal(lock.packages[`node_modules/${manifest.name}`].hasInstallScript, undefined)

  inProject('npm', 'ci', ...options)
  assertLoads()
})
