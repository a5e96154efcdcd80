const { contractSuite } = require('../../contract')
const { startKubernetes } = require('../../support/cluster')

contractSuite('a Kubernetes machine', startKubernetes)
