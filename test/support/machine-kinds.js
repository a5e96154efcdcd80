// A real server for each kind of machine (for E2B, the stand-in). Each entry resolves to `{ config, stop? }`.
const { startKubernetes } = require('./cluster')
const { startDockerd } = require('./dockerd')
const { startE2b } = require('./e2b')
const { temporaryFolder } = require('./service')
const { startSshd } = require('./sshd')

const MACHINE_KINDS = {
  local: async () => ({ config: { name: 'here', kind: 'local', root: temporaryFolder() } }),
  ssh: startSshd,
  docker: startDockerd,
  e2b: startE2b,
  kubernetes: startKubernetes,
}

/** Saves the machine, and makes it the only one in a group, where commands then run unasked. */
async function offerInGroup(environment, config, channelId) {
  await environment.save(config)
  await environment.saveScene({
    id: channelId,
    match: { channelId },
    defaultMachine: config.name,
    allowedMachines: [config.name],
    ...config.kind === 'local' || config.kind === 'ssh' ? { execShared: 'allow' } : {},
  })
}

const jobIdIn = (result) => /as job (\w+)\./.exec(result)[1]

module.exports = { MACHINE_KINDS, jobIdIn, offerInGroup }
