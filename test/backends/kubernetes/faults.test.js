// What a real cluster does to its sandboxes. Each fault ends in the truth for the caller, and no file is lost.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const https = require('node:https')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { readText, startBot } = require('../../lifecycle')
const { startCluster } = require('../../support/cluster')
const { temporaryFolder, until } = require('../../support/service')
const { adapterFor, copySandbox, countClaimPages, nameOf } = require('./setup')

const WAITING = 'while [ ! -e done ]; do sleep 0.05; done'

let cluster
let namespaces = 0

/** A bot in a namespace of its own. `settingsFor` is given that namespace. */
async function start(t, settingsFor = () => ({})) {
  const namespace = await cluster.makeNamespace(`test-${++namespaces}`)
  const bot = await startBot(t, adapterFor(cluster, namespace), { network: true, ...await settingsFor(namespace) })
  const podOf = (id) => cluster.api('GET', `${namespace.base}/pods/${nameOf(id)}`)
  return { bot, namespace, podOf }
}

async function isRefused(token) {
  const options = { ca: cluster.ca, headers: { Authorization: `Bearer ${token}` } }
  const [response] = await once(https.get(`${cluster.server}/api`, options), 'response')
  return response.resume().statusCode === 401
}

/** Gives the conversation `a` a file, a job and a command in flight, whose caller must learn that it was cut off. */
async function beginWork(bot) {
  const id = await bot.mark('a')
  const machine = await bot.open('a')
  const job = await machine.startJob({ command: `${WAITING}; exit 3` })
  const cut = machine.exec({ command: 'printf x >> ran; sleep 300' }).catch((error) => error)
  await until(() => machine.stat('ran'), 'the command to begin')

  /** Gives the state in which the job ends. */
  async function assertSurvived() {
    assert.equal((await cut).code, 'OUTCOME_UNKNOWN')
    await bot.assertKept('a', id)
    assert.equal(await readText(machine, 'ran'), 'x')
    await machine.write('done', '')
    return (await machine.waitJob(job.id)).state
  }
  return { id, machine, assertSurvived }
}

describe('a cluster of two nodes', () => {
  before(async () => {
    cluster = await startCluster({ nodes: 2 })
  })
  after(() => cluster?.stop())

  describe('faults of one sandbox or account', { concurrency: true }, () => {
    for (const [how, options] of [['deleted', undefined], ['deleted by force', { gracePeriodSeconds: 0 }]]) {
      test(`a pod that is ${how} takes its processes with it, and leaves the files`, async (t) => {
        const { bot, namespace, podOf } = await start(t)
        const { id, machine, assertSurvived } = await beginWork(bot)
        await machine.exec({ command: 'touch /tmp/outside' })
        const { metadata: { uid } } = await podOf(id)
        await cluster.api('DELETE', `${namespace.base}/pods/${nameOf(id)}`, options)
        assert.equal(await assertSurvived(), 'lost')
        assert.notEqual((await podOf(id)).metadata.uid, uid)
        assert.equal(await machine.stat('/tmp/outside'), undefined)
      })
    }

    test('a revoked token is named as the cause, and its successor in the file is used at once', async (t) => {
      const folder = temporaryFolder()
      const [tokenFile, kubeconfigPath] = ['token', 'config'].map((name) => path.join(folder, name))
      const { bot, namespace } = await start(t, async ({ name, base, newToken }) => {
        const { metadata: { uid } } = await cluster.api('POST', `${base}/secrets`, { metadata: { name: 'bound' } })
        const boundObjectRef = { apiVersion: 'v1', kind: 'Secret', name: 'bound', uid }
        fs.writeFileSync(tokenFile, await newToken({ boundObjectRef }))
        fs.writeFileSync(kubeconfigPath, cluster.kubeconfig({ user: { tokenFile }, namespace: name }))
        return { kubeconfig: undefined, kubeconfigPath }
      })
      const [awake, asleep] = await Promise.all([bot.mark('awake'), bot.mark('asleep')])
      await bot.adapter.pause(asleep)

      await cluster.api('DELETE', `${namespace.base}/secrets/bound`)
      await until(() => isRefused(fs.readFileSync(tokenFile, 'utf8')), 'the API server to forget the token')
      await assert.rejects(bot.mark('asleep'), { code: 'AUTH', reason: 'kubernetes.unauthorized' })
      await bot.assertKept('awake', awake) // an open stream outlives its credential

      fs.writeFileSync(tokenFile, `${await namespace.newToken()}\n`)
      await bot.assertKept('asleep', asleep)
    })
  })

  test('a sandbox waits for the drained node that has its volume, and new ones start elsewhere', async (t) => {
    const { bot, namespace, podOf } = await start(t)
    const { id, assertSurvived } = await beginWork(bot)
    const { spec: { nodeName } } = await podOf(id)
    await cluster.kubectl(['drain', nodeName, '--delete-emptydir-data'])
    try {
      assert.deepEqual(await namespace.list('pods'), [])
      const [other] = await Promise.all([
        bot.mark('b'),
        assert.rejects(bot.mark('a'), { reason: 'kubernetes.scheduling', message: /unschedulable/ }),
      ])
      assert.notEqual((await podOf(other)).spec.nodeName, nodeName)
      assert.deepEqual((await bot.records()).map((record) => record.id).sort(), [id, other].sort())
    } finally {
      await cluster.kubectl(['uncordon', nodeName])
    }
    assert.equal(await assertSurvived(), 'lost')
  })

  test('while the API server is down calls fail, and afterwards all is as it was, jobs too', async (t) => {
    const [{ bot }, { bot: sleepy }] = await Promise.all([start(t), start(t)])
    const [{ id, assertSurvived }, kept, idle] = await Promise.all([beginWork(bot), bot.mark('kept'), sleepy.mark('a')])
    const halfMade = assert.rejects(bot.mark('half-made'), { code: 'UNREACHABLE' })
    await until(async () => (await bot.sandboxes()).length === 3, 'the third claim')

    await cluster.restartApiServer(async () => {
      await bot.disconnected()
      await sleepy.save({ idleMs: 300 })
      const attempts = [bot.mark('a'), bot.mark('new'), bot.environment.close(bot.name, 'kept')]
      await Promise.all([halfMade, ...attempts.map((attempt) => assert.rejects(attempt, { code: 'UNREACHABLE' }))])
      await until(async () => (await sleepy.info()).warnings.length > 0, 'the warning that the pause failed')
    })

    assert.equal(await assertSurvived(), 'exited')
    await bot.assertKept('kept', kept)
    const ids = [id, kept, ...await Promise.all([bot.mark('half-made'), bot.mark('new')])]
    assert.deepEqual((await bot.sandboxes()).map((sandbox) => sandbox.id).sort(), ids.sort())
    await sleepy.reaches(idle, 'paused')
    await sleepy.assertKept('a', idle)
  })

  test('a bot that starts lists its sandboxes a hundred at a time, and wakes none', async (t) => {
    const copies = 200
    const { bot, namespace } = await start(t)
    const id = await bot.mark('a')
    let pages
    await bot.restart(async () => {
      await copySandbox(cluster, namespace, id, copies)
      pages = await countClaimPages(cluster)
    })
    await until(async () => (await bot.records()).length === copies + 1, 'all of them to be on record')
    assert.equal(await countClaimPages(cluster) - pages, 3)
    assert.deepEqual((await bot.records()).filter(({ state }) => state !== 'paused').map((record) => record.id), [id])
    assert.equal((await namespace.list('pods')).length, 1)
  })
})
