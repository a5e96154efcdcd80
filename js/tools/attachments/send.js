const { environmentError } = require('../../errors')
const { counted, showSize } = require('../../text/amounts')
const { cleanName, showPath } = require('../../text/names')
const { assertFile } = require('../files/common')
const parameters = require('../parameters')
const { checkDeliverable, deliver } = require('./deliver')
const { limited, maxTransferBytes } = require('./limit')
const { FolderZip } = require('./zip')

/** @import { Machine } from '../../..' */
/** @import { Call } from '../types' */

/** A folder's files may be this many times the size that its zip may have. */
const MAX_COMPRESSION = 10

/**
 * @param {Call} call
 * @param {Machine} machine
 * @param {string} path
 * @param {AbortSignal} signal
 */
async function sendFolder(call, machine, path, signal) {
  const { path: root, zone } = await machine.resolve(path)
  if (zone === 'protected') {
    throw environmentError('INVALID', `${showPath(path)} is a protected folder, so it was not sent. Send single files.`)
  }
  const maxBytes = maxTransferBytes(call.config)
  const zip = new FolderZip(machine, root, maxBytes * MAX_COMPRESSION)
  const size = Math.min(await zip.scan(signal), maxBytes)
  const top = cleanName(root) || 'folder'
  const chunks = limited(zip.pack(top, signal), maxBytes, () => (
    environmentError('LIMIT', `The zip of ${showPath(path)} is over this tool's limit of ${showSize(maxBytes)}.`)
  ))
  const result = await deliver(call, { name: `${top}.zip`, size, chunks }, signal)
  return `${result}\nThe zip holds ${counted(zip.fileCount, 'file')}.${zip.describeLeftOut()}`
}

module.exports = parameters.defineTool({
  name: 'machine_send_file',
  description: 'Send a file, image or folder (zipped) to this chat.',
  parameters: { path: parameters.path() },
  run: ({ path }, call) => call.permit.read(path, async (machine, options) => {
    const stat = await machine.stat(path, options)
    if (stat?.type === 'directory') return sendFolder(call, machine, path, options.signal)
    assertFile(path, stat)
    if (!stat.size) throw environmentError('INVALID', `${showPath(path)} is empty, so it was not sent.`)
    const maxBytes = maxTransferBytes(call.config)
    const tooLarge = () => environmentError('LIMIT', stat.size > maxBytes
      ? `${showPath(path)} is ${showSize(stat.size)}, over this tool's limit of ${showSize(maxBytes)}.`
      : `${showPath(path)} grew past this tool's limit of ${showSize(maxBytes)}.`)
    if (stat.size > maxBytes) throw tooLarge()
    await checkDeliverable(call, stat.size)
    const chunks = limited(machine.readStream(path, options), maxBytes, tooLarge)
    return deliver(call, { name: cleanName(path) || 'file', size: stat.size, chunks }, options.signal)
  }),
})
