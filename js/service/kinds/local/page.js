const { ACCESS, COMMANDS, NAME, SHARED, UNDO, text } = require('../form')

/** @type {import('../types').KindPage} */
module.exports = {
  icon: { path: 'M4.5 5.5h15V16h-15zM2 19.5h20', color: '#20a882' },
  riskTone: 'warning',
  basic: [NAME, text('root', 'data/chatluna/workspace')],
  advanced: [...ACCESS, ...SHARED, ...UNDO, ...COMMANDS],
}
