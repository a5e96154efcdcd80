// Credentials in files that others renew: a change counts as an edit of their machine.
const { isEnvironmentError } = require('../errors')

/** The key of a warning whose reason varies. */
const WARNING = 'files'

/**
 * While the files are unusable, the machine has a warning and keeps its old settings.
 * @param {import('./live-machine').LiveMachine} machine
 * @param {Map<string, import('./live-machine').LiveMachine>} machines All of them.
 * @returns {Promise<boolean>} Whether anything changed.
 */
async function followFiles(machine, machines) {
  const { kind, config, warnings } = machine
  if (!kind.followsFiles?.(config)) return false
  let isStale
  try {
    isStale = await machine.isStale()
  } catch (error) {
    if (!isEnvironmentError(error) || !error.reason) throw error
    const isNews = warnings.get(WARNING)?.message !== error.message
    warnings.set(WARNING, { reason: error.reason, message: error.message })
    return isNews
  }
  const wereUnusable = warnings.delete(WARNING)
  if (!isStale && !wereUnusable) return false
  // They may name other files now, which become protected paths.
  for (const each of machines.values()) each.invalidate({ reconnect: isStale && each === machine })
  await machine.attach()
  return true
}

module.exports = { followFiles }
