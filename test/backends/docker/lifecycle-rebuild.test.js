const { rebuildSuite } = require('../../lifecycle')
const { startDockerd } = require('../../support/dockerd')
const { adapterFor } = require('./setup')

rebuildSuite('Rebuilding Docker sandboxes', async () => adapterFor(await startDockerd()), { hasSpares: true })
