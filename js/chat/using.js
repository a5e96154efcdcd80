// The commands of those who use machines.
/** @import { JobInfo, MachineVerdict } from '../..' */
/** @import { Place } from '../chatluna/choices' */
/** @import { Ending } from '../store/audit-entries' */
/** @import { Handler, Invocation } from '.' */
const { messageOf } = require('../errors')
const { MANAGER_AUTHORITY, UNMETERED_AUTHORITY, whoAndWhere } = require('../policy/people')
const { failureOf, shortfallOf } = require('../store/audit-entries')
const { showCopies } = require('./copying')
const { participantOf } = require('./identity')
const { toMessages, translator, visible } = require('./text')

const MAX_JOBS_SHOWN = 20
const MAX_COMMAND_SHOWN = 60

/**
 * @param {Invocation} invocation
 * @param {Place} place
 */
function currentMachine({ conversations, explanation }, place) {
  return conversations.choice(place) ?? explanation.defaultMachine?.value
}

/**
 * @param {Invocation} invocation
 * @param {MachineVerdict} verdict
 */
function whyNot({ explanation: { authority }, t }, { rule, machine, scene, neededAuthority }) {
  return t(`unusable.${rule}`, { machine, scene, neededAuthority, authority })
}

/**
 * Why this user cannot use a machine here, if they cannot.
 * @param {Invocation} invocation
 * @param {string} machine
 * @returns {{ rule: string, text: string } | undefined}
 */
function objectionTo(invocation, machine) {
  const verdict = invocation.explanation.machines.find((candidate) => candidate.machine === machine)
  if (!verdict) return { rule: 'unknown-machine', text: invocation.t('no-such-machine', { machine: visible(machine) }) }
  return verdict.usable ? undefined : { rule: verdict.rule, text: whyNot(invocation, verdict) }
}

/**
 * Makes a change to a conversation if this user may, and writes either result to the audit log.
 * @param {Invocation} invocation
 * @param {{ tool: string, machine: string | undefined, shared: boolean }} change
 * @param {() => Promise<{ reply: string, ending?: Ending, rule?: string }>} perform `ending` is why it did not wholly
 *   succeed, and `rule` why it was not tried.
 */
async function manage(invocation, { tool, machine, shared }, perform) {
  const { explanation, policy, session, t } = invocation
  const entry = { tool, machine: machine ?? '', detail: '', ...whoAndWhere(participantOf(session)) }
  const tooLow = shared && explanation.authority < MANAGER_AUTHORITY
    ? { rule: 'shared-conversation', text: t('not-manager', { authority: MANAGER_AUTHORITY }) }
    : undefined
  const objection = (machine === undefined ? undefined : objectionTo(invocation, machine)) ?? tooLow
  if (objection) {
    policy.record({ ...entry, verdict: 'refused', rule: objection.rule })
    return [objection.text]
  }
  const { reply, ending, rule } = await perform().catch((error) => {
    policy.record({ ...entry, verdict: 'allowed', ...failureOf(error) })
    throw error
  })
  policy.record({ ...entry, verdict: rule ? 'refused' : 'allowed', rule, ...ending })
  return [reply]
}

/** @type {Handler} */
async function list(invocation) {
  const { conversations, explanation, machines, session, t } = invocation
  const current = currentMachine(invocation, await conversations.locate(session))
  const usable = explanation.machines.filter((verdict) => verdict.usable)
  const lines = usable.map(({ machine }) => (
    t(machine === current ? 'current-machine' : 'machine', { machine, kind: machines.summary(machine)?.config.kind })
  ))
  const problem = current === undefined ? t('no-default') : objectionTo(invocation, current)?.text
  return [t(usable.length ? 'machines' : 'no-machines'), ...lines, ...problem ? [problem] : []]
}

/** @type {Handler} */
async function use(invocation, machine) {
  const { conversations, session, t } = invocation
  const place = await conversations.locate(session)
  return manage(invocation, { tool: 'machine.use', machine, shared: place.shared }, async () => {
    await conversations.choose(place, machine)
    return { reply: machine === undefined ? t('using-default') : t('using', { machine }) }
  })
}

/** @type {Handler} */
async function reset(invocation, name) {
  const { conversations, machines, session, t } = invocation
  const place = await conversations.locate(session)
  const machine = name ?? currentMachine(invocation, place)
  if (machine === undefined) return [t('no-default')]
  return manage(invocation, { tool: 'machine.reset', machine, shared: place.shared }, async () => {
    if (!place.conversationId) return { reply: t('no-conversation') }
    await conversations.waker.cancel(place.conversationId, machine)
    const { warnings } = await machines.close(machine, place.conversationId)
    const isolated = machines.summary(machine)?.isolated
    const left = isolated || warnings.length ? [] : await machines.jobs(machine, place.conversationId)
    const count = left.filter(({ state, released }) => released && state === 'running').length
    const done = isolated ? 'reset-sandbox' : count ? 'reset-but-released' : 'reset-shared'
    const explain = translator(session, 'reasons')
    // The messages are left out: they may name the machine's address.
    const explained = warnings.map(({ reason }) => explain(reason))
    const reply = [t(warnings.length ? 'reset-partly' : done, { machine, count }), ...explained].join('\n')
    return { reply, ending: shortfallOf(warnings) }
  })
}

/** @type {Handler} */
async function rebuild(invocation, name) {
  const { conversations, explanation, machines, rebuilders, session, t } = invocation
  const place = await conversations.locate(session)
  const machine = name ?? currentMachine(invocation, place)
  if (machine === undefined) return [t('no-default')]
  return manage(invocation, { tool: 'machine.rebuild', machine, shared: place.shared }, async () => {
    const { conversationId } = place
    if (!machines.summary(machine)?.isolated) return { reply: t('rebuild.shared', { machine }) }
    const sandbox = (await machines.sandboxes(machine)).find((each) => each.conversationId === conversationId)
    if (!sandbox) return { reply: t('rebuild.no-sandbox', { machine }) }
    if (sandbox.rebuilding) return { reply: t('rebuild.already', { machine }) }
    const isTooSoon = explanation.authority < UNMETERED_AUTHORITY && rebuilders.isWaiting(session.uid)
    if (isTooSoon) return { reply: t('rebuild.too-soon'), rule: 'rebuild-too-soon' }
    const outcome = machines.rebuild(machine, sandbox.conversationId).then(() => undefined, (error) => error)
      .finally(rebuilders.begin(session.uid))
    await session.send(toMessages(session.bot, t('rebuild.begun', { machine })))
    const error = await outcome
    if (!error) return { reply: t('rebuild.done', { machine }) }
    // A message that names the conversation's own file is worth more than its reason. Others may name an address.
    const isAboutFile = !error.reason || error.reason.startsWith('file.')
    const cause = visible(isAboutFile ? messageOf(error) : translator(session, 'reasons')(error.reason))
    return { reply: t('rebuild.failed', { machine, cause }), ending: failureOf(error) }
  })
}

/**
 * A sandbox is neither made nor woken just to list its jobs.
 * @param {Invocation} invocation
 * @param {string} machine
 * @param {string} conversationId
 * @returns {Promise<JobInfo[]>}
 */
async function jobsOf({ machines }, machine, conversationId) {
  if (machines.summary(machine)?.isolated) {
    const sandbox = (await machines.sandboxes(machine)).find((each) => each.conversationId === conversationId)
    if (sandbox?.state !== 'running') return []
  }
  return (await machines.open(machine, conversationId)).jobs()
}

/** @param {string} command */
function abbreviate(command) {
  const characters = [...command]
  return visible(characters.slice(0, MAX_COMMAND_SHOWN).join('')) + (characters.length > MAX_COMMAND_SHOWN ? '…' : '')
}

/** @type {Handler} */
async function jobs(invocation, name) {
  const { conversations, policy, session, t } = invocation
  const place = await conversations.locate(session)
  const machine = name ?? currentMachine(invocation, place)
  if (machine === undefined) return [t('no-default')]
  const objection = objectionTo(invocation, machine)
  if (objection) return [objection.text]
  const found = place.conversationId ? await jobsOf(invocation, machine, place.conversationId) : []
  const here = policy.copies.of(place.conversationId).filter(({ machines }) => machines.includes(machine))
  const copies = showCopies(invocation, here)
  if (!found.length) return copies.length ? copies : [t('no-jobs', { machine })]
  const shown = found
    .toSorted((a, b) => Number(b.state === 'running') - Number(a.state === 'running') || b.startedAt - a.startedAt)
    .slice(0, MAX_JOBS_SHOWN)
  const lines = shown.map(({ id, state, exitCode, signal, command, released }) => t('job', {
    id: visible(id),
    state: t(`job-states.${released && state === 'running' ? 'released' : state}`, {
      status: visible(String(exitCode ?? signal)),
    }),
    command: abbreviate(command),
  }))
  return [t('jobs', { machine, shown: shown.length, total: found.length }), ...lines, ...copies]
}

module.exports = { jobs, list, rebuild, reset, use }
