// npm's prepare hook. It builds for `npm pack` and for an install from a git URL.
const fs = require('node:fs')
const { ROOT } = require('../lib/paths')
const { main } = require('../lib/run')
const { build } = require('.')

/** npm also calls the hook after installing the checkout's own dependencies, which asks for no build. */
function isInstallingDependencies() {
  const { npm_command: command = '', npm_config_local_prefix: project } = process.env
  return ['ci', 'install'].includes(command) && project !== undefined && fs.realpathSync(project) === ROOT
}

main(module, () => {
  // npm 10 calls the hook even for `npm pack --ignore-scripts`.
  if (process.env.npm_config_ignore_scripts !== 'true' && !isInstallingDependencies()) build()
})
