// npm run typecheck
const fs = require('node:fs')
const path = require('node:path')
const { ROOT } = require('../lib/paths')
const { ScriptError, main, succeeds } = require('../lib/run')
const { installNodeModules } = require('../setup')

const CLIENT_PROJECT = 'js/console/client/tsconfig.json'

function typecheck() {
  installNodeModules()
  const commands = [['node_modules/.bin/tsc']]
  if (fs.existsSync(path.join(ROOT, CLIENT_PROJECT))) {
    commands.push(['node_modules/.bin/vue-tsc', '--noEmit', '--project', CLIENT_PROJECT])
  }
  if (!commands.map((command) => succeeds(command)).every(Boolean)) throw new ScriptError('the type check failed')
}

module.exports = { typecheck }

main(module, typecheck)
