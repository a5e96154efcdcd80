const { ACCESS, COMMANDS, NAME, SHARED, UNDO, number, required, secret, text } = require('../form')

/** @type {import('../types').KindPage} */
module.exports = {
  icon: { path: 'M3.5 4h17v6.5h-17zM3.5 13.5h17V20h-17zM7 7.25h1M7 16.75h1M13 7.25h4M13 16.75h4', color: '#9274f5' },
  riskTone: 'warning',
  pasteExample: 'ssh -J me@gateway me@10.0.0.5 -p 2222',
  basic: [
    NAME,
    required(text('host', '192.168.1.20')),
    required(text('username')),
    secret('password'),
    text('privateKeyPath', '~/.ssh/id_ed25519'),
    required(text('root', '~/work')),
    { name: 'via', type: 'machine' },
  ],
  advanced: [
    number('port', 22),
    { name: 'privateKey', type: 'secretText' },
    secret('passphrase'),
    text('hostKey', 'SHA256:…'),
    ...ACCESS,
    ...SHARED,
    ...UNDO,
    ...COMMANDS,
    text('runnerDir'),
  ],
}
