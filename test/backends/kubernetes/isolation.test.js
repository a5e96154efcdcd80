// "No network" is proved before a sandbox is used, or else the machine refuses.
const assert = require('node:assert/strict')
const { after, before, describe, mock, test } = require('node:test')
const kind = require('../../../js/service/kinds/kubernetes')
const { eventually, useNamespaces } = require('./namespaces')

const newNamespace = useNamespaces()
const NOT_ISOLATED = { reason: 'kubernetes.not-isolated' }
/** A machine of this name proves again after 3 seconds, and trusts a proof for 18. */
const HASTY = 'hasty'
const SELECTS_NO_POD = { podSelector: { matchExpressions: [{ key: 'none', operator: 'Exists' }] } }

const { settings } = kind
mock.method(kind, 'settings', async (config, host) => {
  const own = await settings(config, host)
  return config.name === HASTY ? { ...own, backend: { ...own.backend, verifyMs: 3000 } } : own
})

const infoOf = async ({ environment }) => (await environment.list()).find((it) => it.kind === 'kubernetes')
const warningOf = async (bot, reason) => (await infoOf(bot)).warnings.find((it) => it.reason === reason)
const failureOf = (promise) => promise.then(() => undefined, (error) => error)

async function reachesApi(machine) {
  const { stdout } = await machine.exec({ command: 'nc -w 2 $KUBERNETES_SERVICE_HOST 443 -e true; echo $?' })
  assert.match(stdout, /^[01]\n$/)
  return stdout === '0\n'
}

const runningSubject = (place) => eventually(async () => {
  return (await place.list('pods')).find(({ metadata, status }) => metadata.name.endsWith('-subject') && status.podIP)
}, 'the subject pod')

describe('a cluster that enforces its policies', { concurrency: 5 }, () => {
  test('a policy that is removed later ends the jobs and the calls, until it is back', async (t) => {
    const place = await newNamespace(t)
    await place.bot.environment.save({ ...place.config, name: HASTY })
    const machine = await place.bot.environment.open(HASTY, 'a')
    await machine.write('kept', '')
    const job = await machine.startJob({ command: 'sleep 600' })
    await place.setPolicy(SELECTS_NO_POD)
    await eventually(() => failureOf(machine.stat('kept')), 'a refusal')
    await assert.rejects(machine.stat('kept'), NOT_ISOLATED)
    assert.match((await warningOf(place.bot, 'sandbox.unverified')).message, /reached another pod/)
    await eventually(async () => (await place.namesOf('pods')).length === 0, 'the sandbox to stop')

    await place.setPolicy()
    await eventually(() => machine.stat('kept').catch(() => false), 'the machine to work again')
    assert.equal(await warningOf(place.bot, 'sandbox.unverified'), undefined)
    assert.equal((await machine.waitJob(job.id)).state, 'lost')
  })

  test('callers share one proof, an edit takes another, and a machine with a network needs none', async (t) => {
    const place = await newNamespace(t)
    const { environment } = place.bot
    await environment.save({ ...place.config, network: true })
    assert.equal(await reachesApi(await environment.open('cluster', 'open')), true)
    assert.equal(await place.countProofs(), 0)

    await environment.save(place.config)
    const machines = await Promise.all(['a', 'a', 'b'].map((id) => environment.open('cluster', id)))
    assert.equal(await reachesApi(machines[0]), false)
    assert.equal(await place.countProofs(), 1)

    await place.setPolicy(SELECTS_NO_POD)
    await environment.save({ ...place.config, memoryMb: 300 })
    await assert.rejects(machines[0].exec({ command: 'true' }), NOT_ISOLATED)
    await assert.rejects(environment.open('cluster', 'c'), NOT_ISOLATED)
    assert.equal(await place.countProofs(), 2, 'the second caller got the remembered failure')
  })

  test('a proof that cannot be repeated is a warning first, and a refusal once the last is too old', async (t) => {
    const place = await newNamespace(t)
    await place.bot.environment.save({ ...place.config, name: HASTY })
    const machine = await place.bot.environment.open(HASTY, 'a')
    await eventually(async () => {
      await machine.stat('.')
      return await place.countProofs() > 1 && (await place.namesOf('pods')).length === 1
    }, 'a fresh proof')
    await place.setQuota({ pods: '2' })
    await eventually(async () => {
      await machine.stat('.')
      return warningOf(place.bot, 'sandbox.unverified')
    }, 'the warning')
    await machine.stat('.')
    assert.equal((await eventually(() => failureOf(machine.stat('.')))).reason, 'kubernetes.no-probe-room')
  })

  test('the next proof removes the pods that an earlier one could not delete', async (t) => {
    const place = await newNamespace(t)
    const { cluster, config, bot: { environment } } = place
    await environment.save(config)
    const role = `/apis/rbac.authorization.k8s.io/v1/namespaces/${place.name}/roles/chatluna-environment`
    const { rules } = await cluster.api('GET', role)
    const opening = environment.open('cluster', 'a')
    await eventually(async () => (await place.namesOf('pods')).length > 0, 'a probe pod')
    const lesser = rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => verb !== 'delete') }))
    await cluster.api('PATCH', role, { rules: lesser })
    await opening
    assert.ok(await warningOf(place.bot, 'kubernetes.probes-left'))
    await cluster.api('PATCH', role, { rules })

    await environment.test(config)
    assert.deepEqual((await place.namesOf('pods')).filter((name) => name.includes('probe')), [])
  })

  test('it passes the test, also under a LimitRange and a quota of three pods', async (t) => {
    const place = await newNamespace(t)
    const limits = [{ type: 'Container', min: { memory: '32Mi' } }]
    await place.cluster.api('POST', `${place.base}/limitranges`, { metadata: { name: 'range' }, spec: { limits } })
    await place.setQuota({ pods: '3' })
    const steps = new Set()
    const { warnings } = await place.bot.environment.test(place.config, { onStep: ({ step }) => steps.add(step) })
    const own = ['address', 'credentials', 'rights', 'admission', 'probes', 'isolation', 'sandbox', 'cleanup']
    assert.deepEqual([...steps].filter((step) => own.includes(step)), own)
    assert.deepEqual(warnings, [])
    await place.assertEmpty()
  })

  test('rules that reach a new pod late give a warning, and each new pod waits for them', async (t) => {
    const place = await newNamespace(t)
    await place.setPolicy(SELECTS_NO_POD)
    await place.bot.environment.save(place.config)
    const opening = place.bot.environment.open('cluster', 'a')
    const { status: { podIP } } = await runningSubject(place)
    // The rule only counts the packets of connections that were made.
    const mangle = (...args) => place.cluster.inNetwork(['iptables', '-t', 'mangle', ...args])
    await mangle('-A', 'FORWARD', '-s', podIP, '-p', 'tcp', '--tcp-flags', 'SYN', 'NONE')
    await eventually(async () => /^ *[1-9]/m.test(await mangle('-nvL', 'FORWARD')), 'the subject to connect')
    await place.setPolicy()
    await opening
    const { message } = await warningOf(place.bot, 'kubernetes.late-isolation')
    const [{ status }] = await place.list('pods')
    const ageMs = Date.now() - Date.parse(status.containerStatuses[0].state.running.startedAt)
    assert.ok(ageMs >= 1000 * Number(/waits ([\d.]+) s/.exec(message)[1]), `${message}, but it is ${ageMs} ms old`)
  })

  const policies = [
    ['blocks only ingress', { policyTypes: ['Ingress'] }, 'kubernetes.not-isolated'],
    ['blocks only egress', { policyTypes: ['Egress'] }, 'kubernetes.ingress-open'],
    ['blocks only ingress, but for the listener too',
      { policyTypes: ['Ingress'], podSelector: { matchExpressions: null } }, 'kubernetes.probe-blocked'],
  ]
  for (const [name, policy, reason] of policies) {
    test(`a policy that ${name} is refused`, async (t) => {
      const place = await newNamespace(t)
      await place.setPolicy(policy)
      await assert.rejects(place.bot.environment.test(place.config), { step: 'isolation', reason })
      await place.assertEmpty()
    })
  }

  test('a quota without room for the probe pods is refused', async (t) => {
    const place = await newNamespace(t)
    await place.setQuota({ pods: '1' })
    const expected = { step: 'admission', reason: 'kubernetes.no-probe-room' }
    await assert.rejects(place.bot.environment.test(place.config), expected)
    await place.assertEmpty()
  })
})

describe('a cluster that does not', { concurrency: 5 }, () => {
  const cleanUps = []
  let adopted
  before(async () => {
    adopted = await newNamespace({ after: (cleanUp) => cleanUps.push(cleanUp) })
    await adopted.bot.environment.save(adopted.config)
    await adopted.bot.environment.open('cluster', 'a')
    await adopted.cluster.setEnforcing(false)
  })
  after(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())))

  test('after a restart, a sandbox that still runs is refused and stopped, and keeps its volume', async () => {
    assert.equal((await adopted.namesOf('pods')).length, 1)
    await adopted.bot.reload()
    await assert.rejects(adopted.bot.environment.open('cluster', 'a'), NOT_ISOLATED)
    await eventually(async () => (await adopted.namesOf('pods')).length === 0, 'the sandbox to stop')
    const claims = await adopted.list('persistentvolumeclaims')
    assert.deepEqual(claims.map(({ metadata }) => metadata.deletionTimestamp), [undefined])
  })

  test('it fails the test', async (t) => {
    const place = await newNamespace(t)
    await assert.rejects(place.bot.environment.test(place.config), { step: 'isolation', ...NOT_ISOLATED })
    await place.assertEmpty()
  })

  test('it gets no spare', async (t) => {
    const place = await newNamespace(t)
    await place.bot.environment.save({ ...place.config, spares: 1 })
    const { message } = await eventually(() => warningOf(place.bot, 'sandbox.spares-failed'), 'the warning')
    assert.match(message, /reached another pod/)
    assert.deepEqual(await place.namesOf('persistentvolumeclaims'), [])
  })

  test('blocking other pods is not enough while the API server is open', async (t) => {
    const place = await newNamespace(t)
    const failure = failureOf(place.bot.environment.test(place.config))
    const { status } = await runningSubject(place)
    await place.cluster.inNetwork(['iptables', '-A', 'FORWARD', '-s', status.podIP, '-j', 'DROP'])
    assert.equal((await failure).reason, 'kubernetes.api-reachable')
  })
})
