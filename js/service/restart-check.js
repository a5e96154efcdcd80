// The part of a connection test that asks whether a sandbox keeps its files when it is stopped.
const { randomUUID } = require('node:crypto')
const { fileMethods } = require('./machine/files')

/**
 * Writes, restarts and reads. Gives a warning if the file is gone, as it is under gVisor's default settings.
 * It cannot be cancelled, since that would leave the file in a workspace that is a mount.
 * @param {import('./live-machine').LiveMachine} machine
 * @param {string} conversation
 * @returns {Promise<import('../..').Warning | undefined>}
 */
async function checkRestart(machine, conversation) {
  const files = fileMethods(machine.client(conversation))
  const name = `.chatluna-test-${randomUUID()}`
  await files.write(name, '', { exclusive: true })
  await machine.stop(conversation)
  if (!await files.stat(name)) {
    return { reason: 'sandbox.loses-files', message: 'a file was lost when the sandbox was restarted' }
  }
  await files.remove(name)
  return undefined
}

module.exports = { checkRestart }
