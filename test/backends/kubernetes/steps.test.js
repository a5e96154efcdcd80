// The connection test names the step that failed, and leaves nothing behind.
const assert = require('node:assert/strict')
const { fork } = require('node:child_process')
const { once } = require('node:events')
const net = require('node:net')
const { describe, test } = require('node:test')
const { startService, temporaryFolder } = require('../../support/service')
const { eventually, useNamespaces } = require('./namespaces')

const newNamespace = useNamespaces()
const roleOf = ({ name }) => `/apis/rbac.authorization.k8s.io/v1/namespaces/${name}/roles/chatluna-environment`

/** With a network, unless `changes` says otherwise, so that no proof comes first. */
async function assertFails(place, changes, expected) {
  const steps = []
  const config = { ...place.config, network: true, ...changes }
  await assert.rejects(place.bot.environment.test(config, { onStep: ({ step }) => steps.push(step) }), expected)
  assert.ok(steps.includes(expected.step), `the page has no row for ${expected.step}: ${steps}`)
  await place.assertEmpty()
}

async function closedPort() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

describe('the connection test', { concurrency: 6 }, () => {
  test('scheduling: no node has the room', async (t) => {
    const expected = { step: 'scheduling', reason: 'kubernetes.scheduling', message: /Insufficient memory/ }
    await assertFails(await newNamespace(t), { memoryMb: 1_000_000 }, expected)
  })

  test('after a kill during the proof, the next test removes the probe pods, and no other bot\'s', async (t) => {
    const place = await newNamespace(t)
    const baseDir = temporaryFolder()
    await (await startService({ baseDir })).stop()
    const deed = JSON.stringify({ baseDir, deed: 'test', config: place.config })
    const child = fork(require.resolve('../../lifecycle/doomed-bot'), [deed], { execArgv: [] })
    t.after(() => child.kill('SIGKILL'))
    await eventually(async () => (await place.namesOf('pods')).length >= 2, 'the probe pods')
    child.kill('SIGKILL')
    await once(child, 'exit')

    await place.bot.environment.save(place.config)
    assert.ok((await place.namesOf('pods')).length >= 2)
    const revived = await startService({ baseDir })
    t.after(() => revived.stop())
    await revived.environment.test({ ...place.config, network: true })
    await place.assertEmpty()
  })

  test('a cancel at any step leaves nothing', async (t) => {
    const place = await newNamespace(t)
    for (const [last, network] of [['rights', false], ['probes', false], ['isolation', false], ['sandbox', true]]) {
      const controller = new AbortController()
      const onStep = async ({ step }) => {
        if (step !== last) return
        if (step === 'probes') await eventually(async () => (await place.namesOf('pods')).length > 0, 'a probe pod')
        controller.abort()
      }
      const testing = place.bot.environment.test({ ...place.config, network }, { onStep, signal: controller.signal })
      await assert.rejects(testing, { code: 'CANCELLED' })
      await place.assertEmpty()
    }
  })

  test('image: it cannot be pulled, for a probe pod or for the sandbox', async (t) => {
    const place = await newNamespace(t)
    const expected = { step: 'image', reason: 'kubernetes.image', message: /missing/ }
    for (const network of [false, true]) await assertFails(place, { image: '127.0.0.1:1/missing:1', network }, expected)
  })

  test('volume: the storage class does not exist', async (t) => {
    const expected = { step: 'volume', reason: 'kubernetes.volume', message: /"missing" not found/ }
    await assertFails(await newNamespace(t), { storageClass: 'missing' }, expected)
  })

  test('address: nothing listens, the certificate names another host, or the path is wrong', async (t) => {
    const place = await newNamespace(t)
    const cases = {
      'kubernetes.loopback': { server: `https://127.0.0.1:${await closedPort()}` },
      'kubernetes.untrusted': { 'tls-server-name': 'other.invalid' },
      'kubernetes.not-an-api': { server: `${place.cluster.server}/wrong` },
    }
    for (const [reason, cluster] of Object.entries(cases)) {
      await assertFails(place, { kubeconfig: place.cluster.kubeconfig({ cluster }) }, { step: 'address', reason })
    }
  })

  test('credentials: the token is not the cluster\'s', async (t) => {
    const place = await newNamespace(t)
    const kubeconfig = place.cluster.kubeconfig({ user: { token: 'wrong' } })
    await assertFails(place, { kubeconfig }, { step: 'credentials', code: 'AUTH', reason: 'kubernetes.unauthorized' })
  })

  test('rights: it lists those that are missing, and asks for exactly the manifest\'s', async (t) => {
    const place = await newNamespace(t)
    const { rules } = await place.cluster.api('GET', roleOf(place))
    const expected = { step: 'rights', reason: 'kubernetes.missing-rights' }
    const all = rules.flatMap(({ resources, verbs }) => verbs.flatMap((verb) => resources.map((it) => `${verb} ${it}`)))
    const elsewhere = await place.bot.environment.test({ ...place.config, namespace: 'default' }).catch((it) => it)
    assert.deepEqual(elsewhere.message.split('may not ')[1].split(', ').sort(), all.sort())

    const fewer = rules.filter(({ resources }) => !resources.includes('pods/exec'))
    await place.cluster.api('PATCH', roleOf(place), { rules: fewer })
    await assertFails(place, {}, { ...expected, message: /may not get pods\/exec, create pods\/exec$/ })
  })

  test('admission: Pod Security, a RuntimeClass or a missing namespace', async (t) => {
    const place = await newNamespace(t)
    const step = 'admission'
    await assertFails(place, { user: '0' }, { step, reason: 'kubernetes.pod-security', message: /runAsNonRoot/ })
    await assertFails(place, { runtime: 'missing' }, { step, reason: 'kubernetes.runtime-class' })
    const kubeconfig = place.cluster.kubeconfig()
    await assertFails(place, { kubeconfig, namespace: 'missing' }, { step, reason: 'kubernetes.no-namespace' })
  })

  test('admission: a full quota fails the test, but not a save', async (t) => {
    for (const resource of ['pods', 'persistentvolumeclaims']) {
      const place = await newNamespace(t)
      await place.setQuota({ [resource]: '0' })
      await assertFails(place, {}, { step: 'admission', reason: 'kubernetes.quota', message: RegExp(`${resource}=1`) })
      await place.bot.environment.save(place.config)
    }
  })
})
