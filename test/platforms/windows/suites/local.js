// The Windows runner does all but interpret the scripts: see ../shell-server.js.
const { pathToFileURL } = require('node:url')
const { contractSuite } = require('../../../contract')
const { newWorkspace } = require('./setup')

contractSuite('a local machine on Windows', () => {
  const env = {
    NODE_OPTIONS: `--import=${pathToFileURL(require.resolve('../shell-relay.mjs'))}`,
    TEST_SERVER_DETAILS: process.env.TEST_SERVER_DETAILS,
  }
  // The default is Wine's code page, 1252.
  const legacyEncoding = 'gb18030'
  return { config: { kind: 'local', name: 'here', root: newWorkspace(), shell: process.execPath, env, legacyEncoding } }
})
