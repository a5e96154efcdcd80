// What the tests of undo in a chat share. Change sets outlast a test, so each test has users of its own.
const fs = require('node:fs')
const path = require('node:path')
const { usePolicyHost } = require('./policy-host')

function useUndoHost(options) {
  const world = usePolicyHost(options)
  let count = 0
  return Object.assign(world, {
    newUser: (authority, data) => world.host.user(`user${++count}`, authority, data),
    newGroup: () => `group${++count}`,
    names: (folder = '') => fs.readdirSync(path.join(world.workspace, folder)).sort(),
    read: (name) => fs.readFileSync(path.join(world.workspace, name), 'utf8'),

    /** Each file holds its own name. */
    put(...names) {
      for (const name of names) {
        fs.mkdirSync(path.dirname(path.join(world.workspace, name)), { recursive: true })
        fs.writeFileSync(path.join(world.workspace, name), name)
      }
    },
  })
}

const write = (name, content = 'new') => ['machine_write', { path: name, content }]
const remove = (name) => ['machine_remove', { path: name, recursive: true }]
const undo = (args = {}) => ['machine_undo', args]
const idIn = (result) => /\(change set (\w+)\)/.exec(result)[1]

module.exports = { idIn, remove, undo, useUndoHost, write }
