// Which test files a full run has, and with which binaries.
const { listFiles } = require('../lib/files')

/** The tests that exercise C the most. */
const SANITIZED = /^test\/(backends|egress|native)\//

/**
 * These start the same servers and runners with either addon, so they run only under the sanitizers.
 * test:platforms runs their contracts with the release's addon.
 */
const ONLY_SANITIZED = /^test\/backends\/(docker|e2b|kubernetes|ssh)\//

/** Left to `npm run test:platforms -- slow`. Most repeat a suite of `npm test` on one more kind of server. */
const SLOW = [
  'backends/docker/lifecycle-rebuild',
  'backends/kubernetes/faults',
  'backends/kubernetes/lifecycle-rebuild',
  'backends/kubernetes/loader',
  'backends/kubernetes/steps',
  'backends/ssh/contract-busybox',
  'backends/ssh/contract-jump',
  'browser/demo',
  'browser/hosts',
  'browser/jump',
  'browser/kinds',
  'browser/kubernetes',
  'browser/rebuild',
  'host/tasks-jobs',
].map((name) => `test/${name}.test.js`)

/** @param {string[]} files */
const byBuild = (files) => ({
  plain: files.filter((file) => !ONLY_SANITIZED.test(file)),
  sanitized: files.filter((file) => SANITIZED.test(file)),
})

const quickTests = () => byBuild(listFiles('test').filter((file) => !SLOW.includes(file)))
const slowTests = () => byBuild(SLOW)

module.exports = { quickTests, slowTests }
