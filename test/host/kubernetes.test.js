// A bot on a real cluster: what the model is told of a sleep and a full disk, and the three sources of credentials.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, describe, test } = require('node:test')
const { ownPod } = require('../../js/service/kinds/kubernetes/source')
const { ChatPlatform } = require('../support/chat-platform')
const { startKubernetes } = require('../support/cluster')
const { startHost } = require('../support/host')
const { jobIdIn, offerInGroup } = require('../support/machine-kinds')
const { temporaryFolder, until } = require('../support/service')

const platform = new ChatPlatform()
let host, cluster

/** With the network on, there is no isolation to prove first. */
const configOf = (name, settings) => ({ ...cluster.config, name, network: true, cpus: 0.2, ...settings })
const infoOf = async (wanted) => (await host.environment.list()).find(({ name }) => name === wanted)

async function groupWith(name, settings) {
  await offerInGroup(host.environment, configOf(name, settings), name)
  return (await host.user('alice', 4)).in(name)
}

describe('a Kubernetes machine', () => {
  before(async () => {
    cluster = await startKubernetes()
    host = await startHost({ plugins: platform.install })
  })
  after(async () => {
    await host?.stop()
    await cluster?.stop()
  })

  test('the model and the chat are told what a sleep ended, and new credentials keep the sandbox', async () => {
    const group = await groupWith('sleepy')
    const first = await group.call('machine_exec', { command: 'echo a | tee kept ~/kept /tmp/lost' })
    assert.doesNotMatch(first, /slept/)
    assert.match(host.prompt, /- sleepy .* ends its jobs and keeps only \/sandbox/)
    const id = jobIdIn(await group.call('machine_exec', { command: 'sleep 300', background: true }))
    assert.match(await group.call('machine_job', { action: 'release', id }), /ends when this sandbox sleeps/)
    await group.call('machine_exec', { command: 'sleep 301', background: true })

    await assert.rejects(host.environment.save(configOf('sleepy', { namespace: 'other' })), {
      reason: 'machine.has-sandboxes',
    })
    const kubeconfig = cluster.kubeconfig({ user: { token: await cluster.newToken() } })
    await host.environment.save(configOf('sleepy', { kubeconfig, idleMs: 500, maxJobMs: 500 }))
    await until(async () => !(await host.watches()).length, 'the watches to end')
    assert.match(platform.noticesIn(group).at(-1), /^Job \w+ on sleepy was ended, because its sandbox went to sleep/)
    const [{ state, outdated }] = await host.environment.sandboxes('sleepy')
    assert.deepEqual([state, outdated], ['paused', false])

    await host.environment.save(configOf('sleepy', { kubeconfig: undefined }))
    await host.reload()
    const woken = await group.call('machine_exec', { command: 'cat kept ~/kept /tmp/lost' })
    assert.match(woken, /^Note: [^\n]* slept or was restarted before this call\. Only \/sandbox was kept.*a\na\n.*\/tmp\/lost/s)
    assert.match(host.prompt, /was ended, since its sandbox went to sleep/)
    assert.doesNotMatch(await group.call('machine_exec', { command: 'true' }), /slept/)

    const [{ metadata: { name } }] = await cluster.list('pods')
    await cluster.api('DELETE', `${cluster.base}/pods/${name}`)
    await until(async () => !(await infoOf('sleepy')).connected, 'the link to end')
    assert.match(await group.call('machine_read', { path: 'kept' }), /^Note: [^\n]* was restarted before this call/)
  })

  test('over its disk limit, what the model removes is not held for undo', async () => {
    const group = await groupWith('full', { diskMb: 16 })
    const fill = 'for name in a b; do head -c 10000000 /dev/urandom > $name; done; sleep 300'
    assert.match(await group.call('machine_exec', { command: fill }), /over its limit of 16\.0 MB/)
    assert.doesNotMatch(await group.call('machine_exec', { command: 'rm a b' }), /over its limit/)
    assert.match(await group.call('machine_write', { path: 'note', content: 'a' }), /^Wrote 1 byte/)
  })

  test('a kubeconfig on disk is followed, protected, and cannot move its machine, which copies both ways', async () => {
    const { environment } = host
    const root = temporaryFolder()
    const [kubeconfigPath, tokenFile] = ['config', 'token'].map((name) => path.join(root, name))
    const write = (user, namespace = cluster.name) => {
      fs.writeFileSync(kubeconfigPath, cluster.kubeconfig({ user, namespace }))
    }
    fs.writeFileSync(tokenFile, cluster.token)
    write({ token: cluster.token })
    await environment.save({ kind: 'local', name: 'local', root })
    await environment.save(configOf('file', { kubeconfig: undefined, namespace: undefined, kubeconfigPath }))
    const local = await environment.open('local', 'chat')
    await assert.rejects(local.read('config'), { zone: 'protected' })
    await local.read('token')

    write({ token: cluster.token }, 'other')
    await until(async () => (await infoOf('file')).warnings.some(({ reason }) => reason === 'kubernetes.moved'))
    write({ tokenFile: 'token' })
    await until(async () => (await infoOf('file')).warnings.length === 0)
    await assert.rejects(local.read('token'), { zone: 'protected' })
    const pod = await environment.open('file', 'chat')
    assert.equal(pod.root, '/sandbox/work')

    const bytes = randomBytes(3_000_000)
    fs.mkdirSync(path.join(root, 'tree'))
    fs.writeFileSync(path.join(root, 'tree/data'), bytes, { mode: 0o700 })
    fs.symlinkSync('data', path.join(root, 'tree/link'))
    await pod.copy('tree', 'in/tree', { source: { machine: local } })
    await local.copy('in/tree', 'back', { source: { machine: pod } })
    assert.ok(fs.readFileSync(path.join(root, 'back/link')).equals(bytes))
    assert.equal(fs.statSync(path.join(root, 'back/data')).mode & 0o777, 0o700)
  })

  test('a bot in a pod uses that pod\'s account', async (t) => {
    const outside = { ...ownPod }
    t.after(() => Object.assign(ownPod, outside))
    ownPod.env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(cluster.port) }
    ownPod.accountFolder = temporaryFolder()
    fs.writeFileSync(path.join(ownPod.accountFolder, 'ca.crt'), cluster.ca)
    fs.writeFileSync(path.join(ownPod.accountFolder, 'token'), cluster.token)
    const group = await groupWith('inside', { kubeconfig: undefined, namespace: undefined })
    assert.match(await group.call('machine_exec', { command: 'id -u' }), /^1000$/m)
  })
})
