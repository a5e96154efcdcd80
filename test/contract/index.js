// What every kind of machine must do alike. Each other file here is a part of the suite.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { after, before, describe } = require('node:test')
const { startService } = require('../support/service')

const ALL_PARTS = fs.readdirSync(__dirname).filter((file) => file !== 'index.js')
  .map((file) => file.slice(0, -'.js'.length))

/** Empties the workspace and the folder `out` beside it, and ends every job. */
async function reset(machine) {
  for (const job of await machine.jobs()) {
    if (job.state === 'running') await machine.killJob(job.id)
  }
  const script = 'chmod -R u+rwx . ../out 2>/dev/null; rm -rf ./* ./.[!.]* ./..?* ../out && mkdir ../out'
  const { exitCode, stderr } = await machine.exec({ command: script })
  assert.equal(exitCode, 0, stderr)
  return machine
}

/**
 * `start` sets up a server and gives `{ config, jumpHosts?, stop? }`, where `jumpHosts` are machines to save first.
 * CONTRACT_PART=files runs only that file.
 */
function contractSuite(title, start, ownParts = ALL_PARTS) {
  const parts = process.env.CONTRACT_PART?.split(',') ?? ownParts
  describe(title, () => {
    let service, server
    const open = (conversation) => service.environment.open(server.config.name, conversation)
    const fixture = {
      get environment() { return service.environment },
      get config() { return server.config },
      fresh: async () => reset(await open('first')),
      other: () => open('second'),
      async restart() {
        await service.reload()
        return open('first')
      },
    }

    before(async () => {
      server = await start()
      service = await startService()
      for (const config of [...server.jumpHosts ?? [], server.config]) await service.environment.save(config)
    })

    after(async () => {
      try {
        await service?.environment.remove(server.config.name)
      } finally {
        await service?.stop()
        await server?.stop?.()
      }
    })

    for (const part of parts) describe(part, () => require(`./${part}`)(fixture))
  })
}

module.exports = { contractSuite }
