const { lifecycleSuite } = require('../../lifecycle')
const { startDockerd } = require('../../support/dockerd')
const { adapterFor } = require('./setup')

lifecycleSuite('Docker sandboxes', async () => adapterFor(await startDockerd()), { hasSpares: true })
