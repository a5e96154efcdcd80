const { contractSuite } = require('../../contract')
const { startE2b } = require('../../support/e2b')

contractSuite('an E2B machine, on the stand-in', () => startE2b())
