// npm test                      all but the slow tests of selection.js
// npm test -- FILES             those JavaScript tests
// npm test -- sanitize [FILES]  the same under ASan and UBSan
// npm test -- unit [NAMES]      the C unit tests
// Arguments that start with -- go to Node's test runner.
const { build } = require('../build')
const { namedFiles } = require('../lib/files')
const { pack } = require('../lib/pack')
const { main } = require('../lib/run')
const { lint } = require('../lint')
const { typecheck } = require('../lint/typecheck')
const { setUpAll, setUpTests, setUpUnitTests } = require('../setup')
const { runTests } = require('./node')
const { runSanitizedTests } = require('./sanitize')
const { quickTests } = require('./selection')
const { Tally } = require('./tally')
const { runUnitTests } = require('./unit')

/**
 * @param {Tally} tally
 * @param {string[]} paths
 * @param {string[]} options
 */
function testSanitized(tally, paths, options) {
  if (!tally.stage('sanitized build', () => build([], { sanitize: true }))) return
  const files = paths.length > 0 ? namedFiles(paths) : quickTests().sanitized
  tally.stage('sanitized tests', () => runSanitizedTests(files, options))
}

/**
 * @param {Tally} tally
 * @param {string[]} options
 */
function testEverything(tally, options) {
  if (!tally.stage('set-up', setUpAll) || !tally.stage('build', () => build())) return
  tally.stage('cross-compile', () => build(['cross']))
  tally.stage('lint', () => lint())
  tally.stage('typecheck', typecheck)
  tally.stage('unit tests', () => runUnitTests())
  tally.stage('tests', () => runTests(quickTests().plain, options, { PACKED_PLUGIN: pack('build').tarball }))
  testSanitized(tally, [], options)
}

/** @param {string[]} files */
function partsFor(files) {
  const needsPage = files.some((file) => file.startsWith('test/browser/'))
  return ['addon', 'runner', 'licenses', ...needsPage ? ['console'] : []]
}

/**
 * @param {Tally} tally
 * @param {string[]} words
 * @param {string[]} options
 */
function testPart(tally, words, options) {
  const [first, ...rest] = words
  if (!tally.stage('set-up', first === 'unit' ? setUpUnitTests : setUpTests)) return
  if (first === 'unit') {
    tally.stage('unit tests', () => runUnitTests(rest))
  } else if (first === 'sanitize') {
    testSanitized(tally, rest, options)
  } else if (tally.stage('build', () => build(partsFor(namedFiles(words))))) {
    tally.stage('tests', () => runTests(namedFiles(words), options))
  }
}

main(module, (args) => {
  const options = args.filter((arg) => arg.startsWith('--'))
  const words = args.filter((arg) => !options.includes(arg))
  const tally = new Tally()
  if (words.length > 0) testPart(tally, words, options)
  else testEverything(tally, options)
  tally.finish()
})
