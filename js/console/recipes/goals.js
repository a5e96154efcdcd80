// What each recipe wants its machine and its scene to be.
/** @import { MachineConfig, Scene } from '../../..' */
/** @import { MachineRow, RecipeChoices } from '../api' */
/**
 * @typedef {object} Situation
 * @property {RecipeChoices} choices
 * @property {MachineRow} machine The chosen one.
 * @property {MachineRow[]} allowed Those that the global scene allows now.
 */
/**
 * @typedef {object} Recipe
 * @property {MachineConfig['kind'][]} kinds
 * @property {(situation: Situation) => { machine: Record<string, unknown>, scene: Partial<Scene> }} goal
 */
const { environmentError } = require('../../errors')

/** Koishi gives authority 1 to any stranger. */
const PUBLIC_AUTHORITY = 1
const TRUSTED_AUTHORITY = 3

/** @param {MachineRow[]} machines */
const namesOf = (machines) => [...new Set(machines.map(({ name }) => name))]

/** @type {Record<RecipeChoices['recipe'], Recipe>} */
const RECIPES = {
  personal: {
    kinds: ['local'],
    goal({ choices: { root }, machine }) {
      if (!root) throw environmentError('INVALID', 'root is required', { field: 'root', reason: 'console.no-folder' })
      return {
        // Writes are not asked about, so strangers must not reach the operator's own files.
        machine: { root, authority: Math.max(machine.neededAuthority, TRUSTED_AUTHORITY) },
        scene: { allowedMachines: [machine.name], write: 'allow', execShared: 'ask' },
      }
    },
  },
  home: {
    kinds: ['ssh'],
    goal: ({ machine, allowed }) => ({
      machine: {},
      scene: { allowedMachines: namesOf([...allowed.filter(({ kind }) => kind !== 'local'), machine]) },
    }),
  },
  public: {
    kinds: ['docker', 'e2b'],
    goal: ({ machine: { name, config } }) => ({
      machine: { authority: PUBLIC_AUTHORITY, ...'mounts' in config && { mounts: [] } },
      scene: { allowedMachines: [name], write: 'allow', execIsolated: 'allow' },
    }),
  },
  parallel: {
    kinds: ['docker', 'e2b', 'local', 'ssh'],
    goal: ({ machine, allowed }) => ({
      machine: machine.kind === 'local' || machine.kind === 'ssh' ? { workspacePerConversation: true } : {},
      scene: { allowedMachines: namesOf([...allowed, machine]) },
    }),
  },
}

module.exports = { RECIPES }
