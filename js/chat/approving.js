// The approvers' commands.
/** @import { Approval, Grant } from '../..' */
/** @import { Handler, Invocation } from '.' */
const { showChat } = require('../policy/people')
const { sendWholeQuestion } = require('./question')
const { translator, visible } = require('./text')

const HOUR_WORDS = ['hour', '一小时']

/**
 * @param {Invocation} invocation
 * @param {string} code In either case, since phones capitalise.
 */
async function findQuestion({ policy }, code) {
  return (await policy.approvals()).find((question) => question.code === code.toLowerCase())
}

/**
 * @param {Invocation} invocation
 * @param {string | undefined} code
 * @param {'once' | 'hour' | 'deny'} wanted
 */
async function answer(invocation, code, wanted) {
  const { policy, session, t } = invocation
  if (!code) return [t('code-missing')]
  const question = await findQuestion(invocation, code)
  if (!question) return [t('no-such-question', { code: visible(code) })]
  await policy.answer(question.code, wanted, session.uid)
  const outcome = wanted === 'hour' && !question.grantable ? 'only-once' : wanted
  return [t(`answered.${outcome}`, { code: question.code })]
}

/** @type {Handler} */
async function approve(invocation, code, duration) {
  if (duration === undefined) return answer(invocation, code, 'once')
  if (!HOUR_WORDS.includes(duration.toLowerCase())) return [invocation.t('bad-duration')]
  return answer(invocation, code, 'hour')
}

/** @type {Handler} */
const deny = (invocation, code) => answer(invocation, code, 'deny')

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
  const { config, policy, session, t } = invocation
  if (code) {
    const question = await findQuestion(invocation, code)
    if (!question) return [t('no-such-question', { code: visible(code) })]
    await sendWholeQuestion(session, question, config)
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
    const { id, approver, expiresAt, folders = [] } = grant
    const minutes = Math.ceil((expiresAt - Date.now()) / 60_000)
    const heading = t('grant', { ...describe(invocation, grant), id, approver: visible(approver), minutes })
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

module.exports = { approve, deny, grants, pending, revoke }
