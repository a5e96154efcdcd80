// @ts-nocheck: the benchmarks import it, and tests have no annotations
// Stands in for a network plugin: enforces a cluster's NetworkPolicy objects with iptables.
// A pod is closed until it is known to be open. A policy with any rule for a direction allows all of that direction.
const { once } = require('node:events')
const https = require('node:https')
const { createInterface } = require('node:readline')
const { json } = require('node:stream/consumers')
const { setTimeout: sleep } = require('node:timers/promises')

const OPERATORS = {
  In: (value, values) => values.includes(value),
  NotIn: (value, values) => !values.includes(value),
  Exists: (value) => value !== undefined,
  DoesNotExist: (value) => value === undefined,
}

function selects(policy, { metadata: { namespace, labels = {} } }) {
  const { matchLabels = {}, matchExpressions = [] } = policy.spec.podSelector ?? {}
  return policy.metadata.namespace === namespace
    && Object.entries(matchLabels).every(([key, value]) => labels[key] === value)
    && matchExpressions.every(({ key, operator, values }) => OPERATORS[operator](labels[key], values))
}

/** The input of iptables-restore. */
function rulesFor(pods, policies) {
  const allowed = (type, option) => pods.filter((pod) => {
    const own = policies.filter((policy) => policy.spec.policyTypes.includes(type) && selects(policy, pod))
    return pod.status.podIP && (own.length === 0 || own.some(({ spec }) => spec[type.toLowerCase()]?.length))
  }).map((pod) => `-A ${type} ${option} ${pod.status.podIP} -j RETURN`)
  return [
    '*filter', ':Ingress -', ':Egress -',
    ...['INPUT', 'FORWARD'].flatMap((chain) => [
      `-A ${chain} -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT`,
      `-A ${chain} -i pods+ -j Egress`,
    ]),
    '-A FORWARD -o pods+ -j Ingress',
    ...allowed('Egress', '-s'), '-A Egress -j DROP',
    ...allowed('Ingress', '-d'), '-A Ingress -j DROP',
    'COMMIT\n',
  ].join('\n')
}

async function get(url, options) {
  const [response] = await once(https.get(url, options).on('error', () => {}), 'response')
  return response
}

/**
 * Keeps `objects` as the server has them, by uid, also after the server's restart. They are replaced all at once, since
 * a moment without the policies would open every pod.
 */
async function mirror(url, options, objects, onChange) {
  while (!options.signal.aborted) {
    try {
      const { items, metadata: { resourceVersion } } = await json(await get(url, options))
      const listed = items.map((object) => [object.metadata.uid, object])
      objects.clear()
      for (const entry of listed) objects.set(...entry)
      onChange()
      const input = await get(`${url}?watch=1&resourceVersion=${resourceVersion}`, options)
      for await (const line of createInterface({ input })) {
        const { type, object } = JSON.parse(line)
        if (type === 'DELETED') objects.delete(object.metadata.uid)
        else if (object.metadata.uid) objects.set(object.metadata.uid, object)
        onChange()
      }
    } catch {
      // The server is down, or the cluster is being stopped.
    }
    await sleep(200)
  }
}

/** `restore` runs iptables-restore on its argument. Nothing is enforced at first. */
function startFirewall(server, agent, restore) {
  const stopping = new AbortController()
  const [pods, policies] = [new Map(), new Map()]
  let isEnforcing = false
  let applied = '*filter\nCOMMIT\n'
  const open = applied
  let queue = Promise.resolve()
  const update = () => queue = queue.then(async () => {
    const rules = isEnforcing ? rulesFor([...pods.values()], [...policies.values()]) : open
    if (rules !== applied && !stopping.signal.aborted) await restore(applied = rules)
  })
  const options = { agent, signal: stopping.signal }
  mirror(`${server}/api/v1/pods`, options, pods, update)
  mirror(`${server}/apis/networking.k8s.io/v1/networkpolicies`, options, policies, update)
  return {
    setEnforcing(value) {
      isEnforcing = value
      return update()
    },
    stop() {
      stopping.abort()
      return queue
    },
  }
}

module.exports = { startFirewall }
