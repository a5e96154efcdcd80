// Seeds of kubernetes_replies. The sandbox is the claim "s" with the uid "u1", of the conversation "c".
const PREFIX = 'chatluna-environment/'

/** @param {(head: string | number, body?: unknown) => string} reply */
module.exports = (reply) => {
  const labels = { [`${PREFIX}installation`]: 'i', [`${PREFIX}machine`]: 'm' }
  const claimOf = (conversation, more, phase = 'Bound') => {
    const annotations = { [`${PREFIX}conversation`]: conversation, [`${PREFIX}settings`]: '{"cpus":0.5,"uid":0}' }
    const metadata = { name: 's', uid: 'u1', resourceVersion: '1', labels, annotations, ...more }
    return { metadata, status: { phase } }
  }
  const podOf = (status, spec = { nodeName: 'n' }, more = {}) => (
    { metadata: { name: 's', uid: 'p', ownerReferences: [{ uid: 'u1' }], ...more }, spec, status }
  )
  const container = (state) => reply(200, podOf({ containerStatuses: [{ name: 'sandbox', state }] }))
  const missing = (kind) => reply(404, { kind: 'Status', details: { kind } })
  const refusal = (code, message) => reply(code, { kind: 'Status', message })
  const event = (uid, reason, message) => reply(200, { items: [{ involvedObject: { uid }, reason, message }] })
  const ending = { deletionTimestamp: 't' }
  const [claim, running, creating] = [reply(200, claimOf('c')), container({ running: {} }), container({ waiting: {} })]
  const [noClaim, noPod, conflict] = [missing('persistentvolumeclaims'), missing('pods'), refusal(409, 'exists')]
  const lock = (sandbox) => reply(200, { metadata: { name: 'l', uid: 'l' }, data: { sandbox } })
  const metadata = { name: 'chatluna-loader-i-4567', uid: 'l' }
  const loader = reply(200, { metadata, items: [{ metadata }] })
  const untilCreate = [claim, noPod, loader]
  /** Events are read once a start has taken three seconds. */
  const late = [reply('429 retry-after: 4')]
  const verdict = (message) => podOf({ conditions: [{ type: 'PodScheduled', reason: 'Unschedulable', message }] }, {})
  return [
    ['b', noClaim, claim, conflict, claim, reply(200, claimOf('d')), lock('s_u1')],
    ['c', claim, conflict, lock('t_u2'), reply(200, claimOf('c', { name: 't', uid: 'u2' })), noPod, noClaim],
    ['c', conflict, reply(200, claimOf('c', ending)), noPod, noClaim, claim, conflict, lock('t_u2'), noClaim, lock('')],
    ['d', running, running, noPod, claim, conflict, noClaim],
    ['l', reply(200, { items: [claimOf('c')], metadata: { continue: 'a b' } }), refusal(410, 'expired')],
    ['l', reply(200, { items: [claimOf('c')] }), reply(200, { items: [podOf({})] })],
    ['p', reply('503 retry-after: 1'), refusal(401, 'no'), refusal(403, 'User "u" cannot get')],
    ['r', claim, reply(200, podOf({ phase: 'Failed', reason: 'Evicted' })), noPod, ...untilCreate, conflict, running],
    ['r', ...untilCreate, creating, container({ waiting: { reason: 'ErrImagePull' } }), noPod],
    ['r', ...untilCreate, creating, container({ terminated: { message: 'exec format error' } }), noPod],
    ['r', ...untilCreate, ...late, creating, creating, event('p', 'FailedCreatePodSandBox', 'no runtime for')],
    ['r', ...untilCreate, ...late, conflict, reply(200, verdict('unbound')), event('u1', 'ProvisioningFailed', 'm')],
    ['r', ...untilCreate, ...late, conflict, reply(200, verdict('full')), event('p', 'TriggeredScaleUp', 'm')],
    ['r', ...untilCreate, refusal(403, 'violates PodSecurity, exceeded quota, RuntimeClass')],
    ['r', reply(200, claimOf('c', ending)), reply(200, podOf({}, {}, ending)), noPod],
  ]
}
