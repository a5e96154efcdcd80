// npm test                      everything
// npm test -- FILES             those JavaScript tests
// npm test -- sanitize [FILES]  the same under ASan and UBSan
// npm test -- unit [NAMES]      the C unit tests
// Arguments that start with -- go to Node's test runner.
const { build } = require('../build')
const { listFiles, namedFiles } = require('../lib/files')
const { main } = require('../lib/run')
const { setUpAll, setUpTests, setUpUnitTests } = require('../setup')
const { runLanes } = require('./lanes')
const { runTests } = require('./node')
const { SANITIZED_FOLDERS, runSanitizedTests } = require('./sanitize')
const { Tally } = require('./tally')
const { runUnitTests } = require('./unit')

/**
 * @param {Tally} tally
 * @param {string[]} paths
 * @param {string[]} options
 */
function testSanitized(tally, paths, options) {
  if (!tally.stage('sanitized build', () => build([], { sanitize: true }))) return
  tally.stage('sanitized tests', () =>
    runSanitizedTests(paths.length > 0 ? namedFiles(paths) : SANITIZED_FOLDERS.flatMap(listFiles), options))
}

/**
 * @param {Tally} tally
 * @param {string[]} options
 */
async function testEverything(tally, options) {
  const isBuilt = tally.stage('set-up', setUpAll) && tally.stage('build', () => build())
    && tally.stage('sanitized build', () => build([], { sanitize: true }))
  if (isBuilt) await runLanes(tally, options)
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

main(module, async (args) => {
  const options = args.filter((arg) => arg.startsWith('--'))
  const words = args.filter((arg) => !options.includes(arg))
  const tally = new Tally()
  if (words.length > 0) testPart(tally, words, options)
  else await testEverything(tally, options)
  tally.finish()
})
