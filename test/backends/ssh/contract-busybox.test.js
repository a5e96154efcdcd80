const { contractSuite } = require('../../contract')
const { startSshd } = require('../../support/sshd')

contractSuite('SSH to Dropbear with only BusyBox, as root', () => (
  startSshd({ server: 'dropbear', busybox: true, username: 'root' })
))
