// What the contract and lifecycle suites do not show of a pod and its claim. Each test has a namespace.
const { setNames } = require('../../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const fs = require('node:fs')
const http = require('node:http')
const { after, before, describe, test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { listen } = require('../../egress/support')
const { listenHttpProxy } = require('../../egress/upstreams')
const { readText, startBot } = require('../../lifecycle')
const { startCluster } = require('../../support/cluster')
const { startService, temporaryFolder, until } = require('../../support/service')
const { startTerminal } = require('../../support/terminal')
const { sh } = require('../docker/setup')
const { startFront } = require('./front')
const { adapterFor, copySandbox, nameOf } = require('./setup')

const MB = 2 ** 20
const CLAIMS = 'persistentvolumeclaims'
const PREFIX = 'chatluna-environment/'
const status = (code, more) => JSON.stringify({ kind: 'Status', code, message: 'injected', ...more })

let cluster
let namespaces = 0
before(async () => cluster = await startCluster({ images: { 'named:test': { config: { User: 'app' } } } }))
after(() => cluster?.stop())

/** The bot reaches its namespace through a front. A network spares it the proof of having none. */
async function start(t, settings, options) {
  const namespace = await cluster.makeNamespace(`test-${++namespaces}`, options)
  const front = await startFront(cluster, namespace)
  const config = { ...front.config, network: true, ...settings }
  const adapter = adapterFor(cluster, { ...namespace, config })
  t.after(() => front.heal())
  try {
    const bot = await startBot(t, adapter)
    const podOf = (id) => cluster.api('GET', `${namespace.base}/pods/${nameOf(id)}`)
    return { bot, front, config, adapter, namespace, podOf }
  } finally {
    t.after(() => front.stop())
  }
}

/** A second bot, on a copy of the first one's database, that has already listed its sandboxes. */
async function startTwin(t, bot) {
  const baseDir = temporaryFolder()
  await bot.restart(() => fs.cpSync(bot.baseDir, baseDir, { recursive: true }))
  const twin = await startService({ baseDir })
  t.after(() => twin.stop())
  await twin.environment.close(bot.name)
  return (conversation) => twin.environment.open(bot.name, conversation)
}

function podTests() {
  test('under "restricted" a pod has its user, limits, home and time zone, and no token', async (t) => {
    const settings = { image: 'named:test', user: '1234:2345', memoryMb: 256, cpus: 0.5, timeZone: 'Asia/Shanghai' }
    const { bot, podOf } = await start(t, settings)
    const machine = await bot.open('a')
    const facts = await sh(machine, `id -u; id -g; date +%z; touch ~/note && echo $HOME; ls /var/run/secrets 2>&1
      df -m /dev/shm | awk 'END { print $2 }'; awk '/^(CapBnd|NoNewPrivs|Seccomp):/ { print $2 }' /proc/self/status`)
    const noToken = 'ls: /var/run/secrets: No such file or directory'
    assert.deepEqual(facts.split('\n'), ['1234', '2345', '+0800', '/sandbox', noToken, '128', '0'.repeat(16), '1', '2'])
    const { metadata, spec } = await podOf(machine.id)
    const [{ resources }] = spec.containers
    assert.deepEqual(resources.limits, { 'cpu': '500m', 'memory': '256Mi', 'ephemeral-storage': '2Gi' })
    assert.equal(metadata.ownerReferences.map(({ name, uid }) => `${name}_${uid}`).join(), machine.id)
    assert.equal((await machine.exec({ command: 'tail /dev/zero' })).limitHit, 'memory')
  })

  test('root works under "baseline", in a runtime class, and cannot change the loader', async (t) => {
    const runtime = { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', metadata: { name: 'own' }, handler: 'runc' }
    await cluster.api('POST', '/apis/node.k8s.io/v1/runtimeclasses', runtime)
    const { bot, podOf } = await start(t, { user: '0', runtime: 'own' }, { podSecurity: 'baseline' })
    const machine = await bot.open('a')
    assert.equal(await sh(machine, 'touch f /bin/new && chown 7:8 f && stat -c %u:%g f'), '7:8')
    assert.equal((await podOf(machine.id)).spec.runtimeClassName, 'own')
    await assert.rejects(sh(machine, 'cd /.chatluna-environment; rm loader || echo > loader'), /Read-only/)
  })

  test('modes, job records and change sets survive a sleep, and other files do not', async (t) => {
    const { bot, adapter } = await start(t)
    const machine = await bot.open('a')
    const inode = await sh(machine, 'echo old > gone; mkdir -m 700 own; touch own/f /dev/shm/f; stat -c %i gone')
    await machine.remove('gone', { record: { id: 'removal' } })
    const ended = await machine.startJob({ command: 'echo result; exit 3' })
    await machine.waitJob(ended.id)
    const shell = await startTerminal(t, machine, 'PS1="ready> " sh -i')
    await shell.expect(/ready> /)
    shell.ended.catch(() => {})
    const modes = await sh(machine, 'stat -c "%a %n" own own/f')

    await adapter.pause(machine.id)
    await bot.disconnected()
    assert.equal(await sh(machine, 'ls -A . /dev/shm; stat -c "%a %n" own own/f'), `.:\nown\n\n/dev/shm:\n${modes}`)
    const jobs = Object.fromEntries((await machine.jobs()).map(({ id, state, exitCode }) => [id, [state, exitCode]]))
    assert.deepEqual(jobs, { [ended.id]: ['exited', 3], [shell.id]: ['lost', null] })
    assert.equal((await machine.jobOutput(ended.id)).output, 'result\n')
    assert.equal((await machine.undo('removal')).restored, 1)
    // It was moved there and back, so the store is on the workspace's mount.
    assert.equal(await sh(machine, 'stat -c %i gone; cat gone'), `${inode}\nold`)
  })

  test('a new pod has the settings that its sandbox was made from, until a rebuild', async (t) => {
    const { bot, adapter, namespace, podOf } = await start(t, { memoryMb: 128 })
    const id = await bot.mark('a')
    await bot.save({ memoryMb: 200, user: '2000' })
    const earlier = await podOf(id)
    await adapter.pause(id)
    // As an earlier release may leave it: waiting for a loader that has been removed.
    earlier.spec.volumes.find(({ configMap }) => configMap).configMap.name = 'chatluna-loader-earlier'
    delete earlier.metadata.resourceVersion
    await cluster.api('POST', `${namespace.base}/pods`, earlier)
    await bot.assertKept('a', id)
    const { metadata, spec } = await podOf(id)
    assert.deepEqual([spec.securityContext.runAsUser, spec.containers[0].resources.limits.memory], [1000, '128Mi'])
    assert.equal(metadata.labels[`${PREFIX}network`], 'open')
    await bot.environment.rebuild(bot.name)
    assert.equal(await sh(await bot.open('a'), 'id -u; stat -c %u mark'), '2000\n2000')
  })

  test('a pod without a network reaches only its allowed hosts, and its silent restart is told', async (t) => {
    setNames({ 'a.mirror.test': '127.0.0.2', 'other.test': '127.0.0.2' })
    await listen(t, http.createServer(({ headers }, reply) => reply.end(`from ${headers.host}`)), 80)
    const hosts = { network: false, allowHosts: ['*.mirror.test'], allowAddresses: ['127.0.0.2/32'] }
    const { bot, front, adapter, podOf } = await start(t, hosts)
    // The proof's first pod is asked for twice, as after a lost reply.
    front.intercept(/^POST .*pods$/, async ({ perform, pass }) => await perform() && pass())
    const machine = await bot.open('a')
    assert.equal((await podOf(machine.id)).metadata.labels[`${PREFIX}network`], undefined)
    assert.equal(await sh(machine, 'wget -qO- http://a.mirror.test/'), 'from a.mirror.test')
    await assert.rejects(sh(machine, 'wget -qO- http://other.test/'), /403 other.test:80 is not among/)

    // The bot reconnects by itself, since jobs would need the hosts.
    assert.equal(machine.takeSleepNotice(), false)
    await adapter.kill(machine.id)
    await until(() => machine.takeSleepNotice(), 'the notice', 120_000)
  })

  test('diskMb holds on storage that ignores sizes, in a closed folder too, and through a sleep', async (t) => {
    const { bot, adapter, namespace } = await start(t, { diskMb: 32 })
    const machine = await bot.open('a')
    const over = { code: 'LIMIT', reason: 'sandbox.over-quota' }
    assert.equal((await namespace.list(CLAIMS))[0].spec.resources.requests.storage, '32Mi')
    const fill = (name) => `head -c ${20 * MB} /dev/zero > ${name}`
    await sh(machine, `mkdir closed; ${fill('closed/one')}; ln closed/one closed/link; chmod 0 closed`)
    await until(() => machine.disk.usedBytes > 20 * MB, 'a measurement')
    assert.equal(machine.disk.state, 'within')
    const job = await machine.startJob({ command: `${fill('~/two')}; sleep 300` })
    assert.equal((await machine.waitJob(job.id)).state, 'killed')
    await assert.rejects(machine.write('note', ''), over)

    await adapter.pause(machine.id)
    await bot.reload()
    const woken = await bot.open('a')
    await assert.rejects(woken.write('note', ''), over)
    await sh(woken, 'rm ~/two')
    await woken.write('note', '')
    await until(async () => (await woken.stat('closed')).mode % 0o1000 === 0, 'the folder to be closed again')
    assert.deepEqual((await bot.info()).warnings.map(({ reason }) => reason), [])
  })

  test('a wake that is refused leaves no pod, and the sandbox on record as asleep', async (t) => {
    const { bot, front, adapter } = await start(t)
    const id = await bot.mark('a')
    await adapter.pause(id)
    await bot.disconnected()
    front.intercept(/^POST .*pods$/, async ({ perform, reply }) => await perform() && reply(500, status(500)))
    await assert.rejects(bot.open('a'), { reason: 'kubernetes.api-error' })
    assert.equal(await bot.stateOf(id), 'paused')
    await until(async () => (await bot.records())[0].state === 'paused', 'the record to say paused')
    await bot.assertKept('a', id)
  })

  test('a restored claim that still waits for its volume outlives a failed start', async (t) => {
    const { bot, front, namespace } = await start(t)
    const id = await bot.mark('a')
    await copySandbox(cluster, namespace, id, 1)
    const restored = async () => (await namespace.list(CLAIMS)).find(({ metadata }) => metadata.name !== nameOf(id))
    const { metadata: { name, uid } } = await restored()
    await cluster.api('PATCH', `${namespace.base}/${CLAIMS}/${name}`, { spec: { volumeName: 'from-a-backup' } })
    front.intercept(/^POST .*pods$/, ({ reply }) => reply(500, status(500)))
    await assert.rejects(bot.open('copy-0'), { reason: 'kubernetes.api-error' })
    assert.equal((await restored())?.metadata.uid, uid)
  })

  test('a claim that is being deleted counts as lost, and its pod does not hold up the next', async (t) => {
    const { bot, namespace } = await start(t)
    const id = await bot.mark('a')
    await cluster.api('DELETE', `${namespace.base}/${CLAIMS}/${nameOf(id)}`)
    await bot.reload()
    const machine = await bot.open('a')
    assert.deepEqual([await machine.stat('mark'), machine.takeLossNotice()], [undefined, true])
    assert.deepEqual(await bot.sandboxes(), [{ id: machine.id, state: 'running' }])
  })
}

function sharingTests() {
  test('another bot in the namespace has its own sandboxes, and its close spares ours', async (t) => {
    const { bot, config } = await start(t)
    const other = await startService()
    t.after(() => other.stop())
    await other.environment.save(config)
    const [id, theirs] = await Promise.all([bot.mark('a'), other.environment.open(bot.name, 'a')])
    assert.equal(await theirs.stat('mark'), undefined)
    await other.environment.remove(bot.name)
    assert.deepEqual(await bot.sandboxes(), [{ id, state: 'running' }])
  })

  test('a spare and a second bot\'s new claim never both become a conversation\'s', async (t) => {
    const { bot, front } = await start(t)
    const openInTwin = await startTwin(t, bot)
    await bot.save({ spares: 1 })
    const [first] = await bot.readySpares(1)
    assert.equal(await bot.mark('spare-first'), first)
    assert.equal(await readText(await openInTwin('spare-first'), 'mark'), 'spare-first')

    await bot.readySpares(1)
    let opening
    front.intercept(/^PATCH /, async ({ pass }) => {
      opening = openInTwin('twin-first')
      await new Promise((resolve) => front.intercept(/^POST .*configmaps/, (lock) => lock.pass().then(resolve)))
      await pass()
    })
    const second = await bot.mark('twin-first')
    assert.equal((await opening).id, second)
    await bot.save({ spares: 0 })
    await until(async () => (await bot.sandboxes()).length === 2, 'the spares to go')
    assert.deepEqual((await bot.sandboxes()).map(({ id }) => id).sort(), [first, second].sort())
  })

  test('a patch that is sent twice binds a spare, and one that comes second leaves it to the winner', async (t) => {
    const { bot, front, namespace } = await start(t, { spares: 1 })
    const [first] = await bot.readySpares(1)
    front.intercept(/^PATCH /, async ({ perform, pass }) => await perform() && pass())
    assert.equal(await bot.mark('a'), first)

    const [second] = await bot.readySpares(1)
    const annotations = { [`${PREFIX}conversation`]: 'theirs', [`${PREFIX}binding`]: 'theirs' }
    front.intercept(/^PATCH /, async ({ pass }) => {
      await cluster.api('PATCH', `${namespace.base}/${CLAIMS}/${nameOf(second)}`, { metadata: { annotations } })
      await pass()
    })
    assert.notEqual(await bot.mark('b'), second)
    assert.equal(await bot.stateOf(second), 'running')
  })
}

function clientTests() {
  test('a server name, a path and a proxy apply to requests and to the exec', async (t) => {
    const { asked } = await listenHttpProxy(t, 3128, { login: 'me:p@ss' })
    const { bot, front } = await start(t)
    const id = await bot.mark('a')
    await bot.save(front.configWith({ 'proxy-url': 'http://me:p%40ss@127.0.0.1:3128' }))
    await bot.assertKept('a', id)
    assert.deepEqual([[...new Set(asked)], [...front.hosts]], [[front.address], [front.address]])
    const elsewhere = front.configWith({ 'tls-server-name': 'other.test' })
    await assert.rejects(bot.save(elsewhere).then(() => bot.open('a')), { reason: 'net.untrusted' })
    await bot.save()
  })

  test('only the API server\'s own word loses a sandbox, and a busy server is asked again', async (t) => {
    const { bot, front } = await start(t)
    const id = await bot.mark('a')
    const readClaim = /^GET .*claims\/chatluna/
    await bot.reload()
    for (const [reason, ...answer] of [
      ['kubernetes.not-an-api', 404, '<html>Not found</html>'],
      ['kubernetes.not-an-api', 200, '{}'],
      ['kubernetes.no-namespace', 404, status(404, { details: { kind: 'namespaces' } })],
      ['kubernetes.api-error', 404, status(404)],
      ['kubernetes.api-error', 502, 'Bad Gateway'],
      ['kubernetes.unauthorized', 401, status(401)],
      ['net.too-large', 200, ' '.repeat(9 * MB)],
    ]) {
      front.intercept(readClaim, ({ reply }) => reply(...answer))
      await assert.rejects(bot.open('a'), { reason }, String(answer[0]))
    }
    const wasAskedAgain = front.intercept(readClaim, ({ reply }) => reply(429, 'Too many', { 'Retry-After': '1' }), 2)
    await bot.assertKept('a', id)
    assert.ok(wasAskedAgain())
  })

  test('a list that expires begins again, and a close of many keeps to 16 requests at once', async (t) => {
    const { bot, front, namespace } = await start(t)
    const id = await bot.mark('a')
    await bot.restart(async () => {
      await copySandbox(cluster, namespace, id, 104)
      front.intercept(/continue=/, ({ reply }) => reply(410, status(410)))
    })
    await until(async () => (await bot.records()).length === 105, 'the list')
    // None is answered until the limit has been reached, and a further request has had time to come.
    const filled = until(() => front.load.now >= 16, 'the requests to gather').then(() => sleep(500))
    front.intercept(/^GET .*pods\//, ({ pass }) => filled.then(pass), 105)
    await bot.environment.close(bot.name)
    assert.equal(front.load.most, 16)
  })
}

describe('a cluster', { concurrency: 4 }, () => {
  sharingTests()
  podTests()
  clientTests()
})
