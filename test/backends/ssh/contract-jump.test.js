// The parts that put the connection to work. The others differ only in the runner.
const { contractSuite } = require('../../contract')
const { startSshd } = require('../../support/sshd')

contractSuite('SSH through a jump host', async () => {
  const [jump, target] = await Promise.all([startSshd({ settings: { ForceCommand: '/bin/false' } }), startSshd()])
  return {
    jumpHosts: [{ ...jump.config, name: 'jump' }],
    config: { ...target.config, via: 'jump' },
    stop: () => Promise.all([jump.stop(), target.stop()]),
  }
}, ['link', 'streams'])
