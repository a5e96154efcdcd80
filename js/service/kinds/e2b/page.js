const { ACCESS, COMMANDS, ISOLATED, NAME, UNDO, required, secret, text, toggle } = require('../form')

/** @type {import('../types').KindPage} */
module.exports = {
  icon: { path: 'M7 18.5a4.5 4.5 0 0 1-.5-8.97 5.7 5.7 0 0 1 11.1.99A4 4 0 0 1 17.5 18.5z', color: '#ee8424' },
  riskTone: 'info',
  basic: [
    NAME,
    required(secret('apiKey')),
    required({ ...text('template'), initial: 'base' }),
    toggle('network', true),
  ],
  advanced: [
    text('root', '~/work'),
    ...ACCESS,
    text('proxy', 'socks5h://127.0.0.1:1080'),
    secret('proxyPassword'),
    text('domain'),
    text('apiUrl'),
    text('sandboxUrl'),
    ...ISOLATED,
    ...UNDO,
    ...COMMANDS,
  ],
}
