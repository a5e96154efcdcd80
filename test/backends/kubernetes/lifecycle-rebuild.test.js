const { rebuildSuite } = require('../../lifecycle')
const { startAdapter } = require('./setup')

rebuildSuite('Rebuilding Kubernetes sandboxes', startAdapter, { hasSpares: true, concurrency: 3 })
