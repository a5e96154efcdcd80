// Set-up steps. Each is quick when it has nothing to do, and none needs node_modules.
const fs = require('node:fs')
const path = require('node:path')
const { ROOT } = require('../lib/paths')
const { ScriptError, log, run } = require('../lib/run')
const { kubernetesPrefix, nodeBinary } = require('./conda')
const { installPackages } = require('./debian')
const packages = require('./packages')

/** @param {string} file */
function readJson(file) {
  const absolute = path.join(ROOT, file)
  return fs.existsSync(absolute) ? JSON.parse(fs.readFileSync(absolute, 'utf8')) : undefined
}

/** Runs `npm ci` unless every direct dependency is installed at its locked version. */
function installNodeModules() {
  const { dependencies, devDependencies } = readJson('package.json')
  const locked = readJson('package-lock.json').packages
  const folders = Object.keys({ ...dependencies, ...devDependencies }).map((name) => `node_modules/${name}`)
  if (folders.every((folder) => readJson(`${folder}/package.json`)?.version === locked[folder]?.version)) return
  log('Installing npm packages')
  run(['npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'])
}

function setUpBuild() {
  if (process.platform !== 'linux') throw new ScriptError('building needs Debian; elsewhere, install a release')
  installPackages(packages.BUILD)
  installNodeModules()
}

function setUpRelease() {
  installPackages(packages.RELEASE)
  setUpBuild()
}

function setUpLint() {
  installPackages(packages.LINT)
  setUpBuild()
}

function setUpUnitTests() {
  installPackages(packages.UNIT_TESTS)
  setUpBuild()
}

/** Installs the servers, shells and browser that tests use. */
function setUpTests() {
  installPackages(packages.TESTS)
  setUpBuild()
}

/** Installs the programs that benchmarks compare with, too. */
function setUpBench() {
  installPackages({ ...packages.TESTS, ...packages.BENCH })
  setUpBuild()
}

/** Everything that a full test run needs, with one call to apt. */
function setUpAll() {
  installPackages({ ...packages.BUILD, ...packages.LINT, ...packages.UNIT_TESTS, ...packages.TESTS })
  setUpBuild()
  kubernetesPrefix()
  process.env.TEST_NODE_22 = nodeBinary(22)
}

module.exports = {
  installNodeModules,
  installPackages,
  kubernetesPrefix,
  nodeBinary,
  setUpAll,
  setUpBench,
  setUpBuild,
  setUpLint,
  setUpRelease,
  setUpTests,
  setUpUnitTests,
}
