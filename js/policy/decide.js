// The whole access decision, as pure functions of the rules and the people who spoke.
/** @import { Action, Explanation, MachineVerdict, Mode, Ruling, Scene, Speaker } from '../..' */
/** @import { Decision, Denial, ModeField, Need, Person, Request, Rules } from './types' */

const GLOBAL_SCENE = 'global'

/** Most significant first: where outranks who. */
const MATCH_KEYS = /** @type {const} */ (['channelId', 'guildId', 'direct', 'userId', 'platform'])

const STRICTNESS = ['allow', 'ask', 'deny']

/** @type {(one: Mode, other: Mode) => boolean} */
const isStricter = (one, other) => STRICTNESS.indexOf(one) > STRICTNESS.indexOf(other)

/** @type {Record<Action, { fields: ModeField[], alwaysAsks?: true }>} */
const ACTIONS = {
  read: { fields: [] },
  killJob: { fields: [] },
  readOutside: { fields: ['readOutside'] },
  write: { fields: ['write'] },
  writeOutside: { fields: ['write'] },
  writeIrreversible: { fields: ['write'], alwaysAsks: true },
  writeAutorun: { fields: ['write'], alwaysAsks: true },
  protected: { fields: ['readOutside'], alwaysAsks: true },
  execIsolated: { fields: ['execIsolated'] },
  execShared: { fields: ['execShared'] },
  execReadOnly: { fields: ['execReadOnly'] },
  execUnconfined: { fields: ['execShared'], alwaysAsks: true },
  reachHosts: { fields: [], alwaysAsks: true },
  releaseJob: { fields: ['execShared'], alwaysAsks: true },
}

/**
 * @param {Scene} scene
 * @param {Speaker} speaker
 * @param {number} authority
 */
function matches({ match = {} }, speaker, authority) {
  if (authority > (match.maxAuthority ?? Infinity)) return false
  return MATCH_KEYS.every((key) => match[key] === undefined || match[key] === speaker[key])
}

/**
 * Orders scenes from the most specific to the global one. Equal conditions are ordered by id.
 * @param {Scene} a
 * @param {Scene} b
 */
function bySpecificity(a, b) {
  for (const key of MATCH_KEYS) {
    const difference = Number(b.match?.[key] !== undefined) - Number(a.match?.[key] !== undefined)
    if (difference) return difference
  }
  const [ceilingA, ceilingB] = [a, b].map(({ match }) => match?.maxAuthority ?? Infinity)
  if (ceilingA !== ceilingB) return ceilingA - ceilingB
  return Number(a.id === GLOBAL_SCENE) - Number(b.id === GLOBAL_SCENE) || (a.id < b.id ? -1 : 1)
}

/**
 * The setting of the first scene that has one.
 * @template {keyof Scene} Field
 * @param {Scene[]} scenes
 * @param {Field} field
 * @returns {Ruling<NonNullable<Scene[Field]>> | undefined}
 */
function ruling(scenes, field) {
  for (const scene of scenes) {
    const value = scene[field]
    if (value !== undefined) return { value, scene: scene.id }
  }
}

/**
 * `execReadOnly` can spare a question only for someone who may read outside unasked. Where `execShared` decides, the
 * command is judged as any other, so a scene from before this setting is no wider.
 * @param {Scene[]} scenes The most specific first.
 * @param {Omit<Explanation['modes'], 'execReadOnly'>} modes
 * @returns {Explanation['modes']['execReadOnly']}
 */
function readOnlyRuling(scenes, { readOutside, execShared, changeShared }) {
  const ordinary = changeShared && isStricter(changeShared.value, execShared.value)
    ? { ...changeShared, field: /** @type {const} */ ('changeShared') }
    : { ...execShared, field: /** @type {const} */ ('execShared') }
  const scene = scenes.find((each) => each.execReadOnly ?? each.execShared)
  if (!scene?.execReadOnly || execShared.value === 'deny') return ordinary
  if (readOutside.value !== 'allow' && isStricter(ordinary.value, scene.execReadOnly)) return ordinary
  return { value: scene.execReadOnly, scene: scene.id, field: 'execReadOnly' }
}

/**
 * What holds for one person in one chat.
 * @param {Rules} rules
 * @param {Person} person
 * @returns {Explanation}
 */
function explain(rules, person) {
  const authority = person.authority ?? 0
  const scenes = rules.scenes.filter((scene) => matches(scene, person.speaker, authority)).sort(bySpecificity)
  /** @type {(field: ModeField, unset?: Mode) => Ruling<Mode>} */
  const mode = (field, unset = 'deny') => ruling(scenes, field) ?? { value: unset, scene: GLOBAL_SCENE }
  const whitelist = ruling(scenes, 'allowedMachines') ?? { value: [], scene: GLOBAL_SCENE }
  const changeShared = ruling(scenes, 'changeShared')
  const modes = {
    readOutside: mode('readOutside'),
    write: mode('write'),
    writeOutsideIsolated: mode('writeOutsideIsolated', 'ask'),
    execShared: mode('execShared'),
    execIsolated: mode('execIsolated'),
    ...changeShared && { changeShared },
  }
  return {
    authority,
    defaultMachine: ruling(scenes, 'defaultMachine'),
    modes: { execReadOnly: readOnlyRuling(scenes, modes), ...modes },
    machines: rules.machines.map(({ name, authority: neededAuthority }) => {
      const rule = machineRule(person, name, whitelist.value)
      return { machine: name, usable: rule === 'allowed', rule, scene: whitelist.scene, neededAuthority }
    }),
  }
}

/**
 * @param {Person} person
 * @param {string} machine
 * @param {string[]} whitelist
 * @returns {MachineVerdict['rule']}
 */
function machineRule(person, machine, whitelist) {
  if (person.authority === undefined) return 'unknown-user'
  if (!whitelist.includes(machine)) return 'whitelist'
  return person.permitted.includes(machine) ? 'allowed' : 'permission'
}

/**
 * The modes that have a say.
 * @param {Need} need
 * @param {boolean | undefined} isolated
 * @returns {ModeField[]}
 */
function fieldsOf({ action, changes, isPrivate }, isolated) {
  const fields = [...ACTIONS[action].fields]
  if (action === 'protected' && changes) fields.unshift('write')
  if (action === 'writeOutside' && isPrivate) fields.push('writeOutsideIsolated')
  if (fields.includes('execShared') || (fields.includes('write') && !isolated)) fields.push('changeShared')
  return fields
}

/**
 * @param {Person} person
 * @param {Explanation} explanation
 * @param {string | undefined} machine
 * @param {ModeField[]} fields
 * @returns {Omit<Denial, 'verdict' | 'person' | 'machine'> | undefined}
 */
function objection(person, { machines, modes }, machine, fields) {
  if (person.authority === undefined) return { rule: 'unknown-user' }
  if (machine === undefined) return { rule: 'no-default' }
  const verdict = machines.find((candidate) => candidate.machine === machine)
  if (!verdict) return { rule: 'unknown-machine' }
  if (verdict.rule === 'whitelist') return { rule: 'whitelist', scene: verdict.scene }
  if (verdict.rule !== 'allowed') return { rule: verdict.rule, neededAuthority: verdict.neededAuthority }
  const denied = fields.find((field) => modes[field]?.value === 'deny')
  return denied && { rule: denied === 'execReadOnly' ? modes[denied].field : denied, scene: modes[denied]?.scene }
}

/**
 * Where every other command asks, only `execReadOnly` itself spares the question, and only with `readOutside: allow`.
 * @param {Need} need
 * @param {Explanation['modes']} modes
 */
function asksEvenIfAllowed({ action, cannotConfine, isPrivate }, { execReadOnly, readOutside }) {
  if (action === 'writeOutside') return !isPrivate
  if (action !== 'execReadOnly' || !cannotConfine) return ACTIONS[action].alwaysAsks
  return execReadOnly.field !== 'execReadOnly' || readOutside.value !== 'allow'
}

/**
 * Judges a call for everyone who spoke in the turn. The strictest answer holds.
 * @param {Rules} rules
 * @param {Request} request It has at least one person.
 * @returns {Decision}
 */
function decide(rules, { people, machine: requested, need = { action: 'read' } }) {
  const explanations = people.map((person) => explain(rules, person))
  const machine = requested ?? explanations[0].defaultMachine?.value
  const fields = fieldsOf(need, rules.machines.find(({ name }) => name === machine)?.isolated)
  for (const [index, person] of people.entries()) {
    const found = objection(person, explanations[index], machine, fields)
    if (found) return { verdict: 'deny', person, machine, ...found }
  }
  const askers = people.filter((_, index) => {
    const { modes } = explanations[index]
    return asksEvenIfAllowed(need, modes) || fields.some((field) => modes[field]?.value === 'ask')
  })
  const guardOutside = explanations.some(({ modes }) => modes.readOutside.value !== 'allow')
  return { verdict: askers.length ? 'ask' : 'allow', machine: /** @type {string} */ (machine), askers, guardOutside }
}

/**
 * The machines that all of these people may use.
 * @param {Rules} rules
 * @param {Person[]} people
 */
function usableBy(rules, people) {
  const verdicts = people.map((person) => explain(rules, person).machines)
  return rules.machines.filter((_, index) => verdicts.every((each) => each[index].usable)).map(({ name }) => name)
}

/**
 * Whether a read-only command would run unasked on a shared machine, where another would not.
 * @param {Rules} rules
 * @param {Person[]} people
 * @param {string} machine
 * @param {boolean} cannotConfine Then every other command asks.
 */
function readOnlySpares(rules, people, machine, cannotConfine) {
  const judge = (/** @type {Action} */ action) => decide(rules, { people, machine, need: { action, cannotConfine } })
  const readOnly = judge('execReadOnly')
  if (readOnly.verdict !== 'allow' || readOnly.guardOutside) return false
  return cannotConfine || judge('execShared').verdict !== 'allow'
}

/**
 * A scene without a machine. A whitelist that it empties stays, so that no wider one shows through.
 * @param {Scene} scene
 * @param {string} machine
 * @returns {Scene}
 */
function withoutMachine(scene, machine) {
  const result = { ...scene }
  if (result.defaultMachine === machine) delete result.defaultMachine
  if (result.allowedMachines) result.allowedMachines = result.allowedMachines.filter((name) => name !== machine)
  return result
}

module.exports = { GLOBAL_SCENE, bySpecificity, decide, explain, readOnlySpares, usableBy, withoutMachine }
