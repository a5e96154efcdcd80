// npm run typecheck
const { ScriptError, main, succeeds } = require('../lib/run')
const { installNodeModules } = require('../setup')

const CHECKERS = [
  ['node_modules/.bin/tsc'],
  ['node_modules/.bin/vue-tsc', '--noEmit', '--project', 'js/console/client/tsconfig.json'],
]

function typecheck() {
  installNodeModules()
  if (!CHECKERS.map((command) => succeeds(command)).every(Boolean)) throw new ScriptError('the type check failed')
}

module.exports = { typecheck }

main(module, typecheck)
