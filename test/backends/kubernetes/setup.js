// @ts-nocheck: the benchmarks import it, and tests have no annotations
const { createHash } = require('node:crypto')
const { setTimeout: sleep } = require('node:timers/promises')
const { startCluster } = require('../../support/cluster')
const { until } = require('../../support/service')

const CLAIMS = 'persistentvolumeclaims'
const PREFIX = 'chatluna-environment/'
const CONVERSATION = `${PREFIX}conversation`
/** Tests poll, and many run at once. */
const LIST_INTERVAL_MS = 150

const idOf = ({ metadata }) => `${metadata.name}_${metadata.uid}`
/** The name of a sandbox's claim and pod. */
const nameOf = (id) => id.split('_')[0]

function ignoreMissing(error) {
  if (error.status !== 404) throw error
}

/** The adapter of test/lifecycle, for one namespace. A sandbox counts as running for as long as it has a pod. */
function adapterFor({ api, kubectl }, { base, list, config }) {
  let listedAt = 0
  async function listClaims() {
    const waitMs = listedAt + LIST_INTERVAL_MS - performance.now()
    if (waitMs > 0) await sleep(waitMs)
    listedAt = performance.now()
    return list(CLAIMS)
  }

  async function remove(resource, id) {
    const path = `${base}/${resource}/${nameOf(id)}`
    const uidNow = async () => (await api('GET', path).catch(ignoreMissing))?.metadata.uid
    const uid = (await api('DELETE', path).catch(ignoreMissing))?.metadata.uid
    if (resource === CLAIMS) await remove('pods', id)
    await until(async () => !uid || await uidNow() !== uid, `${path} to go`)
  }

  return {
    config,
    canStop: false,
    pauseEndsJobs: true,
    otherRoot: '/sandbox/other',
    async sandboxes() {
      const claims = await listClaims()
      const owners = new Set((await list('pods')).map(({ metadata }) => metadata.ownerReferences?.[0].uid))
      return claims.map((claim) => ({ id: idOf(claim), state: owners.has(claim.metadata.uid) ? 'running' : 'paused' }))
    },
    pause: (id) => remove('pods', id),
    remove: (id) => remove(CLAIMS, id),
    spares: async () => (await listClaims())
      .filter(({ metadata }) => metadata.annotations[CONVERSATION].startsWith('spare.')).map(idOf),
    // The command may end with the pod, so its status says nothing.
    kill: (id) => kubectl(['exec', '-n', config.namespace, nameOf(id), '--', 'kill', '1']).catch(() => {}),
  }
}

/** Each test gets a namespace. Its machine has a network unless it says otherwise, which spares it the proof. */
async function startAdapter() {
  const cluster = await startCluster()
  let count = 0
  return {
    canStop: false,
    async forTest() {
      const namespace = await cluster.makeNamespace(`test-${++count}`)
      return adapterFor(cluster, { ...namespace, config: { ...namespace.config, network: true } })
    },
    stop: cluster.stop,
  }
}

/** Adds sleeping sandboxes like the one with `id`, for the conversations `copy-N`. Their claims have no volume yet. */
async function copySandbox({ api }, { base }, id, count) {
  const { metadata: { labels, annotations }, spec } = await api('GET', `${base}/${CLAIMS}/${nameOf(id)}`)
  const own = Object.fromEntries(Object.entries(annotations).filter(([key]) => key.startsWith(PREFIX)))
  const conversations = Array.from({ length: count }, (_, index) => `copy-${index}`).values()
  await Promise.all(Array.from({ length: 8 }, async () => {
    for (const conversation of conversations) {
      const key = [labels[`${PREFIX}installation`], labels[`${PREFIX}machine`], conversation].join('/')
      const name = `chatluna-${createHash('sha256').update(key).digest('hex').slice(0, 32)}`
      const metadata = { name, labels, annotations: { ...own, [CONVERSATION]: conversation } }
      await api('POST', `${base}/${CLAIMS}`, { metadata, spec: { ...spec, volumeName: undefined } })
    }
  }))
}

/** How many requests for a list of a namespace's claims the API server has answered, by its own metrics. */
async function countClaimPages({ api }) {
  const labels = ['code="200"', `resource="${CLAIMS}"`, 'scope="namespace"', 'verb="LIST"']
  const line = (await api('GET', '/metrics')).split('\n')
    .find((text) => text.startsWith('apiserver_request_total{') && labels.every((label) => text.includes(label)))
  return Number(line?.split(' ').at(-1) ?? 0)
}

module.exports = { adapterFor, copySandbox, countClaimPages, nameOf, startAdapter }
