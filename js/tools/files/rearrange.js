// The tools that change where files are.
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { showPath } = require('../../text/names')
const parameters = require('../parameters')
const { forecastMove, forecastRemove } = require('../previews/files')
const { withChanges } = require('../undo/changes')
const { moveEffects, removeEffects, withEffects } = require('./effects')

const move = parameters.defineTool({
  name: 'machine_move',
  description: 'Move or rename. `to` is the full new path, and must not exist.',
  parameters: { from: parameters.path(), to: parameters.path() },
  async run({ from, to }, { permit }) {
    try {
      const { changes, effects } = await permit.rearrange([from, to], (machine, options) => (
        withEffects(machine, (reported) => machine.move(from, to, { ...options, ...reported }))
      ), forecastMove(from, to))
      return withChanges([`Moved ${showPath(from)} to ${showPath(to)}.`, ...moveEffects(effects)].join(' '), changes)
    } catch (error) {
      if (!isEnvironmentError(error) || error.reason !== 'file.exists') throw error
      const advice = 'To move into a folder, add the name to `to`. To replace a file, remove it first.'
      throw environmentError(error.code, `${showPath(to)} already exists, so nothing was moved. ${advice}`)
    }
  },
})

const remove = parameters.defineTool({
  name: 'machine_remove',
  description: 'Delete a file, link or folder.',
  parameters: { path: parameters.path(), recursive: z.boolean().optional() },
  async run({ path, recursive }, { permit }) {
    const { changes, effects } = await permit.rearrange([path], (machine, options) => (
      withEffects(machine, (reported) => machine.remove(path, { ...options, ...reported, recursive }))
    ), forecastRemove(path, recursive))
    return withChanges([`Removed ${showPath(path)}.`, ...removeEffects(effects)].join(' '), changes)
  },
})

module.exports = { move, remove }
