// npm run typecheck
const { ScriptError, attempt, log, main, succeeds } = require('../lib/run')
const { installNodeModules } = require('../setup')

/** Tests have no annotations, but tsc also checks those of their helpers that a benchmark imports. */
function checkSource() {
  const { status, stdout, stderr } = attempt(['node_modules/.bin/tsc', '--pretty', 'false'])
  const reported = stdout.split(/^(?=\S)/m).filter(Boolean)
  const faults = reported.filter((diagnostic) => !diagnostic.startsWith('test/'))
  const passed = status === 0 || (reported.length > 0 && faults.length === 0 && !stderr)
  if (!passed) log(faults.join('') + stderr)
  return passed
}

const checkPage = () => succeeds(['node_modules/.bin/vue-tsc', '--noEmit', '-p', 'js/console/client/tsconfig.json'])

function typecheck() {
  installNodeModules()
  if (![checkSource(), checkPage()].every(Boolean)) throw new ScriptError('the type check failed')
}

module.exports = { typecheck }

main(module, typecheck)
