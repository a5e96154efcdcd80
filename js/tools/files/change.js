// The tools that change what is in a file.
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { counted, showSize } = require('../../text/amounts')
const { binaryType } = require('../../text/file-type')
const { showPath } = require('../../text/names')
const { MAX_EDIT_BYTES, replaceText } = require('../../text/replace')
const parameters = require('../parameters')
const { forecastEdit, forecastWrite } = require('../previews/files')
const { withChanges } = require('../undo/changes')
const { encodingParameter, readWhole } = require('./common')
const { replaceEffects, withEffects, writeEffects } = require('./effects')
const { changeInTurn } = require('./turns')

/** @import { FileOptions, Machine, WriteOptions } from '../../..' */
/** @import { Edit } from '../../text/replace' */

const MAX_CONTENT_CHARS = 16 * 1024 * 1024
const EDIT_ATTEMPTS = 3

/**
 * Makes the edit in memory.
 * @param {Machine} machine
 * @param {string} path
 * @param {Edit} edit
 * @param {FileOptions} options
 */
async function tryEdit(machine, path, edit, options) {
  const { bytes, version } = await readWhole(machine, path, MAX_EDIT_BYTES, options)
  const type = binaryType(bytes, edit.encoding)
  if (type) throw environmentError('INVALID', `${showPath(path)} is not text (${type.name}), so it was not changed.`)
  return { ...replaceText(bytes, { ...edit, legacyEncoding: machine.legacyEncoding }), version }
}

/**
 * Starts again if something else changes the file between the read and the write, unless `ifVersion` is given.
 * @param {Machine} machine
 * @param {string} path
 * @param {Edit} edit
 * @param {WriteOptions} options
 */
async function editFile(machine, path, edit, options) {
  for (let attempt = 1; ; attempt++) {
    const edited = await tryEdit(machine, path, edit, options)
    try {
      const written = await withEffects(machine, (reported) => (
        machine.write(path, edited.bytes, { ifVersion: edited.version, ...options, ...reported })
      ))
      return { ...edited, ...written }
    } catch (error) {
      const mayRetry = !options.ifVersion && attempt < EDIT_ATTEMPTS
      if (!isEnvironmentError(error) || error.reason !== 'file.changed' || !mayRetry) throw error
    }
  }
}

const write = parameters.defineTool({
  name: 'machine_write',
  description: 'Create or replace a file, making its folders.',
  parameters: { path: parameters.path(), content: parameters.text(MAX_CONTENT_CHARS) },
  async run({ path, content }, call) {
    const { changes, effects } = await changeInTurn(call, path, (machine, options) => (
      withEffects(machine, (reported) => machine.write(path, content, { ...options, ...reported }))
    ), forecastWrite(path, content))
    const result = `Wrote ${showSize(Buffer.byteLength(content))} to ${showPath(path)}.`
    return withChanges([result, ...replaceEffects(effects, content)].join(' '), changes)
  },
})

const edit = parameters.defineTool({
  name: 'machine_edit',
  description: 'Replace exact text. old_text must match once, unless replace_all.',
  parameters: {
    path: parameters.path(),
    old_text: parameters.filledText(MAX_EDIT_BYTES),
    new_text: parameters.text(MAX_EDIT_BYTES),
    replace_all: z.boolean().optional(),
    encoding: encodingParameter(),
  },
  async run({ path, old_text: oldText, new_text: newText, replace_all: replaceAll, encoding }, call) {
    const wanted = { oldText, newText, replaceAll, encoding }
    const { count, line, changes, effects, encoding: used } = await changeInTurn(
      call,
      path,
      (machine, options) => editFile(machine, path, wanted, options),
      forecastEdit(path, (machine, options) => tryEdit(machine, path, wanted, options)),
    )
    const where = `${count > 1 ? 'from' : 'at'} line ${line}${used === 'UTF-8' ? '' : `, in ${used}`}`
    const result = `Edited ${showPath(path)}: ${counted(count, 'replacement')}, ${where}.`
    return withChanges([result, ...writeEffects(effects)].join(' '), changes)
  },
})

module.exports = { edit, write }
