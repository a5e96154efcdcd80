const { contractSuite } = require('../../contract')
const { startSshd } = require('../../support/sshd')

contractSuite('SSH to OpenSSH, as an ordinary account', () => startSshd())
