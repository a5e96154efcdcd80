const { contractSuite } = require('../../../contract')

contractSuite('SSH from Windows', () => JSON.parse(process.env.TEST_SERVER_DETAILS))
