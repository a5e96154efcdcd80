// What the suites for the local machine share.
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { after, before } = require('node:test')
const { startService, temporaryFolder } = require('../../../support/service')

// As PowerShell's installer does.
process.env.PATH += ';C:\\Program Files\\PowerShell\\7'

function newWorkspace(name = 'work') {
  const root = path.join(temporaryFolder(), name)
  fs.mkdirSync(root)
  return root
}

/** Starts a bot before the file's tests. */
function useBot() {
  let machines = 0
  const bot = {
    /** A local machine in a new workspace, which lasts for one test. */
    async open(t, config) {
      const name = `local-${++machines}`
      await bot.service.environment.save({ kind: 'local', name, root: newWorkspace(), ...config })
      t.after(() => bot.service.environment.remove(name))
      return bot.service.environment.open(name, 'chat')
    },
  }
  before(async () => {
    // The first PowerShell starts Wine's desktop, which would count as a process that a command left running.
    execFileSync('pwsh', ['-Command', 'exit'], { windowsHide: true, stdio: 'ignore' })
    bot.service = await startService()
  })
  after(() => bot.service.stop())
  return bot
}

module.exports = { newWorkspace, useBot }
