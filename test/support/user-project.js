// Runs commands as in a user's own project, outside the checkout.
const { capture } = require('../../scripts/lib/run')

/** npm gives its own settings to scripts as variables, and a user's npm would have none of them. */
const WITHOUT_NPM = Object.fromEntries(
  Object.keys(process.env).filter((name) => /^npm_(?!config_(registry|cache)$)/.test(name)).map((name) => [name]))

/** Returns the command's stdout, and throws if it fails. */
function runInProject(folder, command, env) {
  return capture(command, { cwd: folder, env: { ...WITHOUT_NPM, ...env } })
}

module.exports = { runInProject }
