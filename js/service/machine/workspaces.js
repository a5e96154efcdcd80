/** @import { LiveMachine } from '../live-machine' */
const { OPERATOR, conversationIdOf, isKey } = require('../conversation-key')
const { fileMethods } = require('./files')

const MAX_FOLDERS = 10_000

/**
 * The conversations that have a folder in the root. One whose name no conversation would get is somebody else's.
 * @param {LiveMachine} live
 * @param {AbortSignal} [signal]
 */
async function listWorkspaces(live, signal) {
  const client = live.client(OPERATOR)
  const { listPage, resolve } = fileMethods({
    ...client, call: (method, params, options) => client.call(method, params, { ...options, passive: true, signal }),
  })
  const { path } = await resolve('.')
  const { entries } = await listPage(path, { limit: MAX_FOLDERS, foldersFirst: true, approved: [path] })
  return entries.filter(({ name, type }) => type === 'directory' && isKey(name))
    .map(({ name, mtimeMs }) => ({ conversationId: conversationIdOf(name), lastUsedAt: mtimeMs }))
}

module.exports = { listWorkspaces }
