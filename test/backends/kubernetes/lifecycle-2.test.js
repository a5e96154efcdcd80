const { lifecycleSuite } = require('../../lifecycle')
const { startAdapter } = require('./setup')

lifecycleSuite('Kubernetes sandboxes, part 2', startAdapter, { hasSpares: true, concurrency: 2, half: 2 })
