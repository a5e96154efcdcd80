// What the model is told when a call does not run: the step that refused, and what could change that.
/** @import { AuditEntry, EnvironmentError } from '../..' */
/** @import { Denial, ModeField } from './types' */
const { environmentError } = require('../errors')
const { endingOf } = require('../store/audit-entries')
const { MANAGER_AUTHORITY, uidOf } = require('./people')

/** @typedef {Pick<AuditEntry, 'verdict' | 'rule' | 'approver' | 'reason' | 'outcome' | 'result'>} Grounds */

/** @type {Record<ModeField, string>} */
const FORBIDDEN = {
  readOutside: 'reading outside the workspace',
  write: 'changing files',
  writeOutsideIsolated: 'changing files outside a sandbox\'s workspace',
  execShared: 'running commands on a shared machine',
  execReadOnly: 'read-only commands (one without read_only is judged by execShared)',
  execIsolated: 'running commands in a sandbox',
  changeShared: 'any change on a shared machine',
}

const REFUSALS = {
  'permission-removed': 'Refused (machine): an operator took the permission for this machine away while the question '
    + 'waited. Nothing was done.',
  'no-user': 'Refused (who): this call does not come from an identified chat user, so it cannot use any machine.',
  'filter': 'Refused (who): the plugin\'s filter leaves out this chat, or someone who spoke in this turn.',
  'no-conversation': 'Refused (who): this call belongs to no conversation, so it cannot use any machine.',
  'another-persons-turn': 'Refused (who): that change set is from another person\'s turn. Only they, or someone with '
    + `authority ${MANAGER_AUTHORITY}, can undo or release it. Nothing was changed.`,
  'too-many-questions': 'Refused (approval): this user already has as much waiting for approval as one may, so nobody '
    + 'was asked. Tell them that those requests must be answered first, or cancelled with chatluna.chat.stop.',
  'too-many-questions-in-all': 'Refused (approval): too much is waiting for approval on this bot, so nobody was asked. '
    + 'Tell the user to try again in a few minutes.',
  'too-many-host-requests': 'Refused (approval): this user has asked for hosts too often in the last hour without '
    + 'getting them, so nobody was asked and nothing ran. Tell them to wait, or to speak to an operator.',
  'machine-changed': 'Refused (approval): the machine\'s settings changed while the question waited, so the '
    + 'approval no longer holds. Nothing was done.',
  'rules-changed': 'Refused (approval): this came to need approval while it waited for its turn. Nothing was done. '
    + 'A new call asks for it.',
  'terminal-changed': 'Refused (approval): the terminal\'s line changed while the question waited, so nothing was '
    + 'typed. Look at its output before you write again.',
  'preview-changed': 'Refused (approval): the file, folder or script changed after the approver was shown it, so the '
    + 'approval no longer holds. Nothing was done. Look at it again; a new call asks anew.',
  'paths-changed': 'Refused (approval): the paths no longer lead where they did when they were approved. '
    + 'Nothing was changed.',
}

const UNAPPROVED = {
  denied: 'Denied: a person with the right to approve said no. Nothing was done. Do not try another way around '
    + 'it; tell the user.',
  expired: 'Denied: nobody approved this in time. Nothing was done. Tell the user that it needs an approver; '
    + 'do not retry unless they ask.',
  cancelled: 'Denied: the call was stopped before it was approved. Nothing was done.',
}

/** @type {WeakMap<object, Grounds>} */
const groundsByError = new WeakMap()

/**
 * @param {string} message
 * @param {Grounds} grounds
 */
function refusalError(message, grounds) {
  const error = environmentError('DENIED', message)
  groundsByError.set(error, grounds)
  return error
}

/**
 * What the audit log says of a refusal. Other errors have no grounds.
 * @param {unknown} error
 */
function groundsOf(error) {
  return error instanceof Error ? groundsByError.get(error) : undefined
}

/** @param {keyof REFUSALS} rule */
function refusal(rule) {
  return refusalError(REFUSALS[rule], { verdict: 'refused', rule })
}

/**
 * @param {keyof UNAPPROVED} verdict
 * @param {Pick<AuditEntry, 'approver' | 'reason'>} [answer]
 */
function unapproved(verdict, { approver, reason } = {}) {
  const explained = 'Denied: a person with the right to approve said no. Nothing was done. Their reason, in their own '
    + `words: ${JSON.stringify(reason)}\nTake it into account, and try no way around it that they did not suggest.`
  return refusalError(reason ? explained : UNAPPROVED[verdict], { verdict, approver, reason })
}

/**
 * @param {Denial} denial
 * @returns {string}
 */
function describeRule({ rule, person, machine, scene, neededAuthority }) {
  const user = `the user ${uidOf(person.speaker)}`
  const name = JSON.stringify(machine)
  switch (rule) {
    case 'unknown-user':
      return `Refused (who): ${user} has no account in the bot's database. An operator can give them an authority.`
    case 'no-default':
      return 'Refused (machine): this chat has no default machine. An operator can set one in its scene.'
    case 'unknown-machine':
      return `Refused (machine): there is no machine named ${name}.`
    case 'whitelist':
      return `Refused (machine): ${name} is not in the whitelist of the scene "${scene}", which applies to ${user} `
        + 'here. An operator can add it to that scene\'s allowedMachines.'
    case 'permission':
      return `Refused (machine): ${name} needs the permission machine:${machine} (authority ${neededAuthority}), and `
        + `${user} has authority ${person.authority}. An operator can grant the permission or raise the authority.`
    default:
      return `Refused (action): the scene "${scene}" forbids ${FORBIDDEN[rule]} for ${user} here. `
        + `An operator can change that scene's ${rule}.`
  }
}

/** @param {Denial} denial */
function describeDenial(denial) {
  const remedy = ' This conversation chose it with machine.use. Tell the user: machine.use alone undoes that.'
  return describeRule(denial) + (denial.isChosen ? remedy : '')
}

/**
 * @param {Denial} denial
 * @param {string[]} [usable] The machines to suggest instead.
 * @returns {EnvironmentError}
 */
function denialError(denial, usable = []) {
  const suggestion = usable.length ? ` Machines that can be used here: ${usable.join(', ')}.` : ''
  const ending = denial.scene ? endingOf('scene', denial.scene) : {}
  return refusalError(describeDenial(denial) + suggestion, { verdict: 'refused', rule: denial.rule, ...ending })
}

module.exports = { denialError, describeDenial, groundsOf, refusal, unapproved }
