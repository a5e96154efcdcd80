const fs = require('node:fs')
const path = require('node:path')
const { contractSuite } = require('../../contract')
const { temporaryFolder } = require('../../support/service')

contractSuite('a local machine', async () => {
  const root = path.join(temporaryFolder(), 'work')
  fs.mkdirSync(root)
  return { config: { kind: 'local', name: 'here', root } }
})
