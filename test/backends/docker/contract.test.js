const { contractSuite } = require('../../contract')
const { startDockerd } = require('../../support/dockerd')

contractSuite('a Docker machine', startDockerd)
