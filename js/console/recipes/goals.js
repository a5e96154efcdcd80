// What each recipe wants its machine and its scene to be.
/** @import { MachineConfig, Scene } from '../../..' */
/** @import { Kind } from '../../service/kinds/types' */
/** @import { MachineRow, RecipeChoices, RecipeRow } from '../api' */
/**
 * @typedef {object} Situation
 * @property {RecipeChoices} choices
 * @property {MachineRow} machine The chosen one.
 * @property {MachineRow[]} allowed Those that the global scene allows now.
 * @property {Scene[]} scenes The one that it sets, and the global one.
 */
/**
 * @typedef {object} Recipe
 * @property {RecipeRow['kinds']} kinds
 * @property {RecipeRow['asks']} asks
 * @property {boolean} [offersReadOnly]
 * @property {boolean} [isExclusive] Whether it takes the machine from everyone who is not named.
 * @property {(situation: Situation) => { machine: Record<string, unknown>, scene: Partial<Scene> }} goal
 */
const { environmentError } = require('../../errors')
const { lifecycleOf } = require('../../service/addon-settings')
const { kindOf, kinds } = require('../../service/kinds')
const { fieldsOf } = require('../../service/machine-config')
const { STRANGER_AUTHORITY } = require('../strangers')

const TRUSTED_AUTHORITY = 3
/** The expiry outlasts a long holiday. */
const PUBLIC = { diskMb: 2048, expireAfterMs: 30 * 86_400_000, spares: 2 }

/** @param {MachineRow[]} machines */
const namesOf = (machines) => [...new Set(machines.map(({ name }) => name))]

/** @param {(kind: Kind) => unknown} suits */
const kindsThat = (suits) => Object.keys(kinds).filter((name) => suits(kinds[name]))

/**
 * The limits for strangers, as far as the kind has them. A lower limit stays, and so does a chosen number of spares.
 * @param {MachineConfig} config
 */
function publicLimits(config) {
  // A limit of 0 is none.
  const atMost = (/** @type {keyof PUBLIC} */ field) => Math.min(Reflect.get(config, field) || Infinity, PUBLIC[field])
  const limits = {
    diskMb: atMost('diskMb'),
    expireAfterMs: atMost('expireAfterMs'),
    spares: Reflect.get(config, 'spares') ?? Math.min(PUBLIC.spares, lifecycleOf(config).maxRunning - 1),
  }
  return Object.fromEntries(Object.entries(limits).filter(([field]) => field in fieldsOf(kindOf(config))))
}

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
        machine: {
          root,
          authority: Math.max(machine.neededAuthority, TRUSTED_AUTHORITY),
          ...Reflect.get(machine.config, 'workspacePerConversation') && { workspacePerConversation: false },
        },
        scene: { allowedMachines: [machine.name], write: 'allow', execShared: 'ask' },
      }
    },
  },
  home: {
    kinds: kindsThat(({ isolated, isBotHost }) => !isolated && !isBotHost),
    asks: ['owner', 'members'],
    offersReadOnly: true,
    isExclusive: true,
    goal: ({ machine, allowed }) => ({
      machine: { authority: Math.max(machine.neededAuthority, TRUSTED_AUTHORITY) },
      scene: { allowedMachines: namesOf([...allowed.filter((other) => !kindOf(other).isBotHost), machine]) },
    }),
  },
  public: {
    kinds: kindsThat(({ isolated }) => isolated),
    asks: ['guildId'],
    goal: ({ machine: { name, config }, scenes }) => ({
      machine: { authority: STRANGER_AUTHORITY, ...kindOf(config).unshare?.(config), ...publicLimits(config) },
      scene: {
        allowedMachines: [name],
        write: 'allow',
        execIsolated: 'allow',
        ...!scenes.some((scene) => scene.writeOutsideIsolated) && { writeOutsideIsolated: 'allow' },
      },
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
