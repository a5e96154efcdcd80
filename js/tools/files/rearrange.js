// The tools that change where files are.
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { showPath } = require('../../text/names')
const parameters = require('../parameters')
const { withChanges } = require('../undo/changes')

const move = parameters.defineTool({
  name: 'machine_move',
  description: 'Move or rename a file or folder. `to` is its full new path, which must not exist.',
  parameters: { from: parameters.path(), to: parameters.path() },
  async run({ from, to }, { permit }) {
    try {
      const changes = await permit.rearrange([from, to], (machine, options) => machine.move(from, to, options))
      return withChanges(`Moved ${showPath(from)} to ${showPath(to)}.`, changes)
    } catch (error) {
      if (!isEnvironmentError(error) || error.reason !== 'file.exists') throw error
      const advice = 'To move into a folder, add the name to `to`. To replace a file, remove it first.'
      throw environmentError(error.code, `${showPath(to)} already exists, so nothing was moved. ${advice}`)
    }
  },
})

const remove = parameters.defineTool({
  name: 'machine_remove',
  description: 'Delete a file, link or folder. A folder with contents needs recursive.',
  parameters: { path: parameters.path(), recursive: z.boolean().optional() },
  async run({ path, recursive }, { permit }) {
    const changes = await permit.rearrange([path], (machine, options) => (
      machine.remove(path, { ...options, recursive })
    ))
    return withChanges(`Removed ${showPath(path)}.`, changes)
  },
})

module.exports = { move, remove }
