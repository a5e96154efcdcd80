// What each recipe wants its machine and its scene to be.
/** @import { Scene } from '../../..' */
/** @import { Kind } from '../../service/kinds/types' */
/** @import { MachineRow, RecipeChoices, RecipeRow } from '../api' */
/**
 * @typedef {object} Situation
 * @property {RecipeChoices} choices
 * @property {MachineRow} machine The chosen one.
 * @property {MachineRow[]} allowed Those that the global scene allows now.
 */
/**
 * @typedef {object} Recipe
 * @property {RecipeRow['kinds']} kinds
 * @property {RecipeRow['asks']} asks
 * @property {boolean} [offersReadOnly]
 * @property {(situation: Situation) => { machine: Record<string, unknown>, scene: Partial<Scene> }} goal
 */
const { environmentError } = require('../../errors')
const { kindOf, kinds } = require('../../service/kinds')
const { STRANGER_AUTHORITY } = require('../strangers')

const TRUSTED_AUTHORITY = 3

/** @param {MachineRow[]} machines */
const namesOf = (machines) => [...new Set(machines.map(({ name }) => name))]

/** @param {(kind: Kind) => unknown} suits */
const kindsThat = (suits) => Object.keys(kinds).filter((name) => suits(kinds[name]))

/** @type {Record<RecipeChoices['recipe'], Recipe>} */
const RECIPES = {
  personal: {
    kinds: kindsThat(({ isBotHost }) => isBotHost),
    asks: ['root', 'owner'],
    offersReadOnly: true,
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
    kinds: kindsThat(({ isolated, isBotHost }) => !isolated && !isBotHost),
    asks: ['owner', 'members'],
    offersReadOnly: true,
    goal: ({ machine, allowed }) => ({
      machine: {},
      scene: { allowedMachines: namesOf([...allowed.filter((other) => !kindOf(other).isBotHost), machine]) },
    }),
  },
  public: {
    kinds: kindsThat(({ isolated }) => isolated),
    asks: ['guildId'],
    goal: ({ machine: { name, config } }) => ({
      machine: { authority: STRANGER_AUTHORITY, ...kindOf(config).unshare?.(config) },
      scene: { allowedMachines: [name], write: 'allow', execIsolated: 'allow' },
    }),
  },
  parallel: {
    kinds: [...kindsThat(({ isolated }) => isolated), ...kindsThat(({ isolated }) => !isolated)],
    asks: ['owner', 'members'],
    goal: ({ machine, allowed }) => ({
      machine: kindOf(machine).isolated ? {} : { workspacePerConversation: true },
      scene: { allowedMachines: namesOf([...allowed, machine]) },
    }),
  },
}

module.exports = { RECIPES }
