// The approvers' commands.
/** @import { Approval, Choice, Grant } from '../..' */
/** @import { Handler, Invocation } from '.' */
const { isEnvironmentError } = require('../errors')
const { showChat } = require('../policy/people')
const { isOwnChat, wholeQuestion } = require('./question')
const { translator, visible } = require('./text')
const { normalize, readDuration } = require('./words')

/**
 * @param {Invocation} invocation
 * @param {string} code In either case, since phones capitalise, and perhaps with the brackets that it is shown in.
 */
async function findQuestion({ policy }, code) {
  return (await policy.approvals()).find((question) => question.code === normalize(code))
}

/**
 * These answers last, so each gets a receipt.
 * @param {Pick<Invocation, 'policy' | 'session'>} invocation
 * @param {Approval} question
 * @param {Choice} wanted
 */
async function allowHosts({ policy, session }, { code, machine, hosts = [] }, wanted) {
  const t = translator(session, 'chat')
  try {
    await policy.answer(code, wanted, session.uid)
  } catch (error) {
    if (!isEnvironmentError(error) || !error.reason) throw error
    return [t('answered.not-taken', { code, cause: translator(session, 'reasons')(error.reason) })]
  }
  return [t(`answered.${wanted === 'always' ? wanted : 'conversation'}`, { code, machine, hosts: hosts.join(', ') })]
}

/**
 * Answers for an approver, and gives the receipt. In their own chat, the model's next message is receipt enough.
 * @param {Pick<Invocation, 'conversations' | 'policy' | 'session'>} invocation
 * @param {Approval} question
 * @param {Choice} wanted
 * @param {string} [reason]
 */
async function giveAnswer({ conversations, policy, session }, question, wanted, reason) {
  conversations.names.note(session)
  if (question.hosts && wanted !== 'deny') return allowHosts({ policy, session }, question, wanted)
  await policy.answer(question.code, wanted, session.uid, { reason })
  const isOffered = ['once', 'deny', question.offersTurn && 'turn', question.grantable && 'hour'].includes(wanted)
  if (isOffered && isOwnChat(session, question)) return []
  return [translator(session, 'chat')(`answered.${isOffered ? wanted : 'only-once'}`, { code: question.code })]
}

/**
 * @param {Invocation} invocation
 * @param {string | undefined} code
 * @param {Choice} wanted
 * @param {string} [reason]
 */
async function answer(invocation, code, wanted, reason) {
  const { t } = invocation
  if (!code) return [t('code-missing')]
  const question = await findQuestion(invocation, code)
  return question ? giveAnswer(invocation, question, wanted, reason) : [t('no-such-question', { code: visible(code) })]
}

/** @type {Handler} */
async function approve(invocation, code, duration = 'once') {
  const wanted = readDuration(duration)
  return wanted ? answer(invocation, code, wanted) : [invocation.t('bad-duration')]
}

/** @type {Handler} */
const deny = (invocation, code, reason) => answer(invocation, code, 'deny', reason)

/**
 * @param {Invocation} invocation
 * @param {Approval | Grant} asked
 */
function describe({ session }, asked) {
  const { requester, machine } = asked
  const action = translator(session, 'actions')(asked.action)
  return { requester: visible(requester), chat: visible(showChat(asked)), machine, action }
}

/** @type {Handler} */
async function pending(invocation, code) {
  const { config, policy, posted, session, t } = invocation
  if (code) {
    const question = await findQuestion(invocation, code)
    if (!question) return [t('no-such-question', { code: visible(code) })]
    const { messages, isShown } = wholeQuestion(session, question, { ...config, isPrivate: Boolean(session.isDirect) })
    // It throws if a part fails, rather than leave a gap.
    await posted.send(session, question, messages, { isReminder: !isShown })
    return []
  }
  const questions = await policy.approvals()
  if (!questions.length) return [t('no-questions')]
  const lines = questions.map((question) => t('question', { ...describe(invocation, question), code: question.code }))
  return [...lines, t('questions-hint')]
}

/** @type {Handler} */
async function grants(invocation) {
  const { policy, t } = invocation
  const lines = (await policy.grants()).flatMap((grant) => {
    const { id, approver, expiresAt, folders = [], hosts, conversationId = '' } = grant
    const minutes = Math.ceil((expiresAt - Date.now()) / 60_000)
    const facts = { ...describe(invocation, grant), id, approver: visible(approver), minutes }
    if (hosts) return t('host-grant', { ...facts, conversation: visible(conversationId), hosts: hosts.join(', ') })
    const heading = t(grant.forTurn ? 'turn-grant' : 'grant', facts)
    return [heading, ...folders.map((folder) => `  ${visible(folder)}`)]
  })
  return lines.length ? lines : [t('no-grants')]
}

/** @type {Handler} */
async function revoke({ policy, session, t }, id) {
  const grant = (await policy.grants()).find((candidate) => candidate.id === id?.toLowerCase())
  if (!grant) return [t('no-such-grant')]
  await policy.revokeGrant(grant.id, session.uid)
  return [t('revoked', { id: grant.id })]
}

module.exports = { approve, deny, giveAnswer, grants, pending, revoke }
