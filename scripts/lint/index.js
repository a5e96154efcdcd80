// npm run lint [-- FILES]
const { ScriptError, main, succeeds } = require('../lib/run')
const { setUpLint } = require('../setup')
const { selectFiles } = require('./files')
const { tidy } = require('./tidy')

const ESLINT = ['node_modules/.bin/eslint', '--max-warnings=0', '--no-warn-ignored']

/**
 * Runs every linter, and then throws if any of them objected.
 * @param {string[]} [paths] files or folders; by default, everything
 */
function lint(paths = []) {
  setUpLint()
  const { scripts, c } = selectFiles(paths)
  const results = {
    'ESLint': scripts.length === 0 || succeeds([...ESLINT, ...scripts]),
    'clang-format': c.length === 0 || succeeds(['clang-format', '--dry-run', '--Werror', ...c]),
    'clang-tidy': tidy(c),
  }
  const failed = Object.entries(results).filter(([, isClean]) => !isClean).map(([name]) => name)
  if (failed.length > 0) throw new ScriptError(`${failed.join(', ')} found faults; \`npm run format\` formats the code`)
}

module.exports = { ESLINT, lint }

main(module, lint)
