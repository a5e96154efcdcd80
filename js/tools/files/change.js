// The tools that change what is in a file.
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { counted, showSize } = require('../../text/amounts')
const { binaryType } = require('../../text/file-type')
const { showPath } = require('../../text/names')
const { MAX_EDIT_BYTES, replaceText } = require('../../text/replace')
const parameters = require('../parameters')
const { withChanges } = require('../undo/changes')
const { encodingParameter, readWhole } = require('./common')

/** @import { FileOptions, Machine } from '../../..' */
/** @import { FileWork } from '../../policy/types' */
/** @import { Edit } from '../../text/replace' */
/** @import { Call } from '../types' */

const MAX_CONTENT_CHARS = 16 * 1024 * 1024
const EDIT_ATTEMPTS = 3

/**
 * The calls of one model turn run in parallel. Those that name the same path keep their order, questions
 * included, and no two touch files at once, since different paths may lead to one file.
 * @template T
 * @param {Call} call
 * @param {string} path
 * @param {FileWork<T>} work
 */
function changeInTurn({ permit, inTurn }, path, work) {
  const workspace = [permit.summary.config.name, permit.conversationId]
  const change = () => permit.change(path, (machine, options) => inTurn(() => work(machine, options), workspace))
  return inTurn(change, [...workspace, path])
}

/**
 * Starts again if something else changes the file between the read and the write.
 * @param {Machine} machine
 * @param {string} path
 * @param {Edit} edit
 * @param {FileOptions} options
 */
async function editFile(machine, path, edit, options) {
  for (let attempt = 1; ; attempt++) {
    const { bytes, version } = await readWhole(machine, path, MAX_EDIT_BYTES, options)
    const type = binaryType(bytes, edit.encoding)
    if (type) throw environmentError('INVALID', `${showPath(path)} is not text (${type.name}), so it was not changed.`)
    const edited = replaceText(bytes, { ...edit, legacyEncoding: machine.legacyEncoding })
    try {
      return { ...edited, changes: await machine.write(path, edited.bytes, { ...options, ifVersion: version }) }
    } catch (error) {
      if (!isEnvironmentError(error) || error.reason !== 'file.changed' || attempt === EDIT_ATTEMPTS) throw error
    }
  }
}

const write = parameters.defineTool({
  name: 'machine_write',
  description: 'Create or replace a file, as UTF-8. Missing folders are made.',
  parameters: { path: parameters.path(), content: parameters.text(MAX_CONTENT_CHARS) },
  async run({ path, content }, call) {
    const changes = await changeInTurn(call, path, (machine, options) => machine.write(path, content, options))
    return withChanges(`Wrote ${showSize(Buffer.byteLength(content))} to ${showPath(path)}.`, changes)
  },
})

const edit = parameters.defineTool({
  name: 'machine_edit',
  description: 'Replace exact text in a file, keeping its encoding and line ends. '
    + 'old_text must match once, unless replace_all.',
  parameters: {
    path: parameters.path(),
    old_text: parameters.filledText(MAX_EDIT_BYTES),
    new_text: parameters.text(MAX_EDIT_BYTES),
    replace_all: z.boolean().optional(),
    encoding: encodingParameter(),
  },
  async run({ path, old_text: oldText, new_text: newText, replace_all: replaceAll, encoding }, call) {
    const { count, line, changes, encoding: used } = await changeInTurn(call, path, (machine, options) =>
      editFile(machine, path, { oldText, newText, replaceAll, encoding }, options))
    const where = `${count > 1 ? 'from' : 'at'} line ${line}${used === 'UTF-8' ? '' : `, in ${used}`}`
    return withChanges(`Edited ${showPath(path)}: ${counted(count, 'replacement')}, ${where}.`, changes)
  },
})

module.exports = { edit, write }
