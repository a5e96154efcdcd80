// A bot for a test to kill. It does one of these deeds, and reports when it is ready to die.
const fs = require('node:fs')
const path = require('node:path')
const { LiveMachine } = require('../../js/service/live-machine')
const { startService, until } = require('../support/service')
const { rebuildAndAct } = require('./rebuild-steps')

const DEEDS = {
  /** Leaves a file and a running job in the sandbox of the conversation `a`. */
  async work({ environment }, { name }) {
    const machine = await environment.open(name, 'a')
    await machine.write('mark', 'a')
    const job = await machine.startJob({ command: 'while [ ! -e done ]; do sleep 0.05; done; exit 3' })
    return { id: machine.id, jobId: job.id }
  },

  /** Takes a spare for the conversation `a`. The test kills it on the way. */
  async takeSpare({ environment }, { name }) {
    await until(async () => (await environment.list()).some(({ readySpares }) => readySpares))
    return { id: (await environment.open(name, 'a')).id }
  },

  /** Kills itself at a point of the rebuild of `a`, or else as soon as that has ended. */
  async rebuild({ environment }, { name, point }) {
    const die = () => process.kill(process.pid, 'SIGKILL')
    await environment.open(name, 'a')
    const { error } = await rebuildAndAct(environment, name, point, die)
    if (error) throw error
    die()
  },

  /** Runs a connection test that never gets to remove its sandbox. */
  async test({ environment, app, baseDir }, config) {
    LiveMachine.prototype.disconnect = () => new Promise(() => {})
    void environment.test(config)
    const { id } = await until(async () => (await app.database.get('chatluna_environment_sandbox', {}))[0])
    await until(() => fs.readFileSync(path.join(baseDir, 'koishi.db')).includes(id), 'the record to reach the disk')
    return { id }
  },
}

async function main({ baseDir, deed, config }) {
  process.send(await DEEDS[deed](await startService({ baseDir }), config))
}

process.on('disconnect', () => process.exit(1))
void main(JSON.parse(process.argv[2]))
