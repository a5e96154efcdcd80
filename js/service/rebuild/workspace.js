// What a rebuild does inside the two sandboxes: it ends the old one's jobs, and copies its files.
const path = require('node:path').posix
const { environmentError, isEnvironmentError } = require('../../errors')
const { stampOf } = require('../addon-settings')
const { kindOf } = require('../kinds')
const { diskQuotaOf, rootOf } = require('../machine-config')
const { GRACE_MS } = require('../machine/commands')
const { fileMethods } = require('../machine/files')
const { copyTree } = require('../machine/tree')

/** @import { MachineConfig } from '../../..' */
/** @import { RunnerClient, SandboxRecord } from '../types' */
/** @import { Layout } from './types' */

/** A sandbox may be over its soft quota, but a sparse file must not grow without bound on its way. */
const MAX_TIMES_QUOTA = 2

/**
 * @param {string} place
 * @param {string} folder
 */
const isWithin = (place, folder) => `${place}/`.startsWith(path.join(folder, '/'))

/** @param {MachineConfig} config */
const mountsOf = (config) => kindOf(config).mountPoints?.(config) ?? []

/**
 * A sandbox's layout, with what these settings add to it.
 * @param {Pick<SandboxRecord, 'stamp' | 'layout'>} record
 * @param {MachineConfig} config
 * @returns {Layout}
 */
function layoutOf({ stamp, layout }, config) {
  const roots = [...new Set(layout?.roots).add(rootOf(config))]
  return { roots, mounts: stamp === stampOf(config) ? mountsOf(config) : layout?.mounts }
}

/**
 * Released jobs and the operator's terminals too, since nothing may write during the copy.
 * @param {RunnerClient} client
 */
const endJobs = (client) => client.call('job.killAll', { all: true, released: true }, { timeoutMs: GRACE_MS })

/**
 * The folders of the old sandbox that have files of its own, today's workspace first and then the latest.
 * @param {{ client: RunnerClient, home: string | undefined, layout: Layout }} old
 * @param {string} root
 */
async function findSources({ client, home = '/', layout: { roots = [], mounts = [] } }, root) {
  const places = [root, ...roots.toReversed()].map((each) => path.resolve(home, each.replace(/^~(?=\/|$)/, '.')))
  /** @type {string[]} */
  const sources = []
  for (const place of places) {
    if ([...mounts, ...sources].some((folder) => isWithin(place, folder))) continue
    const listing = await fileMethods(client).listPage(place, { limit: 1 }).catch((error) => {
      if (!isEnvironmentError(error, 'NOT_FOUND') || error.reason === 'sandbox.gone') throw error
    })
    if (listing?.total) sources.push(place)
  }
  return sources
}

/**
 * @param {RunnerClient} client
 * @returns {Promise<string>} A free name in the workspace.
 */
async function nameForEarlierWorkspace(client) {
  for (let number = 1; ; number++) {
    const name = number === 1 ? 'earlier-workspace' : `earlier-workspace-${number}`
    if (!await fileMethods(client).stat(name)) return name
  }
}

/**
 * What lies on a mount stays where it is. A change of `root` leaves the files in the earlier workspace, so those move
 * to the new one, or into a folder there if it has files too.
 * @param {Parameters<typeof findSources>[0]} old
 * @param {RunnerClient} client The new sandbox's.
 * @param {MachineConfig} config
 * @param {(bytes: number) => void} onProgress
 */
async function copyWorkspace(old, client, config, onProgress) {
  const root = rootOf(config)
  const sources = await findSources(old, root)
  if (sources.length > 0 && mountsOf(config).some((mount) => isWithin(root, mount))) {
    throw environmentError('INVALID', `copy the workspace: ${root} is now on a mount, which others may share`, {
      reason: 'rebuild.root-on-mount',
    })
  }
  const maxBytes = MAX_TIMES_QUOTA * (diskQuotaOf(config) ?? Infinity)
  let copied = 0
  for (const [index, source] of sources.entries()) {
    const before = copied
    const destination = index === 0 ? '.' : await nameForEarlierWorkspace(client)
    await copyTree({ client: old.client, path: source }, { client, path: destination }, {
      merge: index === 0,
      keepsOutwardLinks: true,
      maxBytes: maxBytes - before,
      onProgress: (bytes) => onProgress(copied = before + bytes),
    })
  }
}

module.exports = { copyWorkspace, endJobs, layoutOf }
