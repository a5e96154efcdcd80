// One cluster for a file, and a namespace and a bot for each of its tests.
const assert = require('node:assert/strict')
const { after, before } = require('node:test')
const { startCluster } = require('../../support/cluster')
const { startService, until } = require('../../support/service')

/** A proof starts three pods, and many tests run at once. */
const PATIENCE_MS = 180_000

/** Polls gently, since each look is a request. */
const eventually = (condition, what) => until(async () => {
  return await condition() || new Promise((resolve) => setTimeout(resolve, 200))
}, what, PATIENCE_MS)

function useNamespaces() {
  let cluster
  let count = 0
  before(async () => cluster = await startCluster())
  after(() => cluster?.stop())

  return async function newNamespace(t, options) {
    const namespace = await cluster.makeNamespace(`test-${process.pid}-${++count}`, options)
    const { name, base, list } = namespace
    const bot = await startService()
    t.after(async () => {
      await bot.stop()
      await cluster.api('DELETE', `${base}/pods?gracePeriodSeconds=0`)
    })
    const namesOf = async (resource) => (await list(resource)).map(({ metadata }) => metadata.name)
    const policies = `/apis/networking.k8s.io/v1/namespaces/${name}/networkpolicies`
    const { spec: denyAll } = await cluster.api('GET', `${policies}/deny-all`)
    return {
      ...namespace,
      cluster,
      bot,
      namesOf,
      /** Changes the manifest's policy, or with nothing puts it back. */
      setPolicy: (spec) => cluster.api('PATCH', `${policies}/deny-all`, { spec: { ...denyAll, ...spec } }),
      /** Admission follows a quota only once its controller has counted. */
      async setQuota(hard) {
        await cluster.api('POST', `${base}/resourcequotas`, { metadata: { name: 'quota' }, spec: { hard } })
        await eventually(async () => (await list('resourcequotas'))[0].status.used, 'the quota to count')
      },
      /** By the scheduler's events, which outlast the pods. */
      async countProofs() {
        const events = await list('events')
        return events.filter((it) => it.reason === 'Scheduled' && it.involvedObject.name.endsWith('-listener')).length
      },
      /** The loader's ConfigMap stays, since all machines of a bot share it. */
      async assertEmpty() {
        const isOwn = (object) => object !== 'kube-root-ca.crt' && !object.includes('loader')
        const look = async () => (await Promise.all(['pods', 'persistentvolumeclaims', 'configmaps'].map(namesOf)))
          .flat().filter(isOwn)
        await eventually(async () => (await look()).length === 0).catch(async () => assert.deepEqual(await look(), []))
      },
    }
  }
}

module.exports = { eventually, useNamespaces }
