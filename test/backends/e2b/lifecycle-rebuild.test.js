const { rebuildSuite } = require('../../lifecycle')
const { startE2b } = require('../../support/e2b')
const { adapterFor } = require('./adapter')

rebuildSuite('Rebuilding E2B sandboxes, on the stand-in', async () => adapterFor(await startE2b()))
