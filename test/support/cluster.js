// @ts-nocheck: the benchmarks import it, and tests have no annotations
// A real Kubernetes cluster. cluster.sh outlives the test, however that ends, and removes all of it.
const { execFile, spawn } = require('node:child_process')
const { createHash } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const https = require('node:https')
const os = require('node:os')
const path = require('node:path')
const { text } = require('node:stream/consumers')
const { setTimeout: sleep } = require('node:timers/promises')
const { promisify } = require('node:util')
const { kubernetesPrefix } = require('../../scripts/setup')
const { startFirewall } = require('./cluster-firewall')
const { packRootFolder } = require('./dockerd')

const run = promisify(execFile)
const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' }
const IMAGE = 'busybox:test'
const MANIFEST = path.join(__dirname, '../../js/service/kinds/kubernetes/manifest.yaml')
const MANIFEST_NAMESPACE = 'chatluna-sandboxes'
const ACCOUNT = 'chatluna-environment'
const WAIT_MS = 120_000
/** The API server closes a connection that was idle for 90 s, and a request sent just then would fail. */
const IDLE_MS = 20_000
/** The kubelet starts each pod with the second. */
const STANDARD_IMAGES = { [IMAGE]: {}, 'pause:test': { config: { Cmd: ['sleep', '2147483647'] } } }

/** Writes images.tar, in the format of `docker save`. */
async function packImages(folder, images) {
  const staging = fs.mkdtempSync(path.join(folder, 'images-'))
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch
  const manifest = await Promise.all(Object.entries(images).map(async ([name, { files = {}, config }], index) => {
    const layer = await packRootFolder(staging, files)
    const digest = `sha256:${createHash('sha256').update(fs.readFileSync(layer)).digest('hex')}`
    const rootfs = { type: 'layers', diff_ids: [digest] }
    const description = { architecture, os: 'linux', config: { Env: ['PATH=/bin'], Cmd: ['sh'], ...config }, rootfs }
    fs.writeFileSync(path.join(staging, `${index}.json`), JSON.stringify(description))
    return { Config: `${index}.json`, RepoTags: [name], Layers: [path.basename(layer)] }
  }))
  fs.writeFileSync(path.join(staging, 'manifest.json'), JSON.stringify(manifest))
  const members = ['manifest.json', ...manifest.flatMap(({ Config, Layers }) => [Config, ...Layers])]
  await run('tar', ['-cf', `${staging}.tar`, '-C', staging, ...members])
  fs.renameSync(`${staging}.tar`, path.join(folder, 'images.tar'))
}

/** Gives `stop` at once, and the promise of the API server's port. */
function startScript(folder, nodes, prefix) {
  const options = { env: { ...env, NODES: nodes, K8S_TOOLS: prefix }, detached: true }
  const script = spawn('bash', [path.join(__dirname, 'cluster.sh'), folder], options)
  const log = text(script.stderr)
  const exited = once(script, 'exit')
  return {
    started: Promise.race([once(script.stdout, 'data'), once(script.stdout, 'end')]).then(async ([port]) => {
      if (!port) throw new Error(`The cluster did not start:\n${await log}`)
      return Number(port)
    }),
    async stop() {
      script.stdin.end()
      await exited
    },
  }
}

async function feed(program, args, input) {
  const running = run(program, args, { env })
  running.child.stdin.end(input)
  return (await running).stdout
}

async function waitFor(probe, what) {
  const deadline = Date.now() + WAIT_MS
  while (!await probe()) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`)
    await sleep(100)
  }
}

/** Gives the parsed answer. A refusal is thrown, with its HTTP `status`. A PATCH is a JSON merge patch. */
async function callApi(server, agent, method, resource, body) {
  const content = body === undefined ? '' : JSON.stringify(body)
  const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'
  const headers = { 'Content-Type': type, 'Content-Length': Buffer.byteLength(content) }
  const [response] = await once(https.request(server + resource, { method, agent, headers }).end(content), 'response')
  const { statusCode: status } = response
  const answer = await text(response)
  if (status >= 300) throw Object.assign(new Error(`${method} ${resource}: ${status} ${answer}`), { status })
  return response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer
}

/** What a test can do with the cluster that is in `folder`. */
function controlsOf(folder, port) {
  const server = `https://127.0.0.1:${port}`
  const [ca, cert, key] = ['ca.crt', 'admin.crt', 'admin.key']
    .map((name) => fs.readFileSync(path.join(folder, 'pki', name), 'utf8'))
  const agent = new https.Agent({ ca, cert, key, keepAlive: true, timeout: IDLE_MS })
  const base64 = (pem) => Buffer.from(pem).toString('base64')
  const api = (method, resource, body) => callApi(server, agent, method, resource, body)
  const namespaces = `/proc/${fs.readFileSync(path.join(folder, 'namespaces'), 'utf8').trim()}/ns`
  /** Runs a program in the cluster's network namespace, and gives its output. */
  const inNetwork = (command, input) => feed('nsenter', [`--net=${namespaces}/net`, ...command], input)
  const adminUser = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) }
  const adminFile = path.join(folder, 'kubeconfig')

  /** The text of a kubeconfig. `user` is such as `{ token }`, and `cluster` such as `{ server }`. */
  const kubeconfig = ({ user = adminUser, namespace = 'default', cluster } = {}) => JSON.stringify({
    'apiVersion': 'v1',
    'kind': 'Config',
    'current-context': 'test',
    'clusters': [{ name: 'test', cluster: { server, 'certificate-authority-data': base64(ca), ...cluster } }],
    'users': [{ name: 'test', user }],
    'contexts': [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
  }, null, 2)
  fs.writeFileSync(adminFile, kubeconfig(), { mode: 0o600 })

  /** Runs kubectl as the administrator, and gives its output. */
  function kubectl(args, input) {
    const own = ['--kubeconfig', adminFile, '--cache-dir', path.join(folder, 'kubectl')]
    return feed(path.join(kubernetesPrefix(), 'bin/kubectl'), [...own, ...args], input)
  }

  /** Makes a namespace from the plugin's manifest. `podSecurity` is the level that it enforces. */
  async function makeNamespace(name, { podSecurity = 'restricted' } = {}) {
    const base = `/api/v1/namespaces/${name}`
    await kubectl(['create', '-f', '-'], fs.readFileSync(MANIFEST, 'utf8').replaceAll(MANIFEST_NAMESPACE, name))
    await api('PATCH', base, { metadata: { labels: { 'pod-security.kubernetes.io/enforce': podSecurity } } })
    const list = async (resource) => (await api('GET', `${base}/${resource}`)).items
    const hasDefaultAccount = async () => (await list('serviceaccounts')).some((it) => it.metadata.name === 'default')
    await waitFor(hasDefaultAccount, 'the default account')
    const newToken = async (spec) => (await api('POST', `${base}/serviceaccounts/${ACCOUNT}/token`, {
      spec: { expirationSeconds: 86_400, ...spec },
    })).status.token
    const token = await newToken()
    const limited = kubeconfig({ user: { token }, namespace: name })
    return {
      name,
      /** The start of its resources' paths, for `api`. */
      base,
      /** The objects of a core resource, such as `pods`. */
      list,
      /** A token of the manifest's account, and a way to more: `spec` is that of a TokenRequest. */
      token,
      newToken,
      /** A MachineConfig with that account. */
      config: { name: 'cluster', kind: 'kubernetes', image: IMAGE, namespace: name, kubeconfig: limited },
    }
  }

  /** Kills the API server, awaits `meanwhile`, and starts it again. Pods run on. */
  async function restartApiServer(meanwhile = () => {}) {
    const [held, killed] = ['api-held', 'api-killed'].map((name) => path.join(folder, name))
    const enter = [`--mount=${namespaces}/mnt`, `--pid=${namespaces}/pid_for_children`]
    fs.rmSync(killed, { force: true })
    fs.writeFileSync(held, '')
    try {
      await run('nsenter', [...enter, 'sh', '-c', 'kill -KILL $(cat /run/apiserver.pid)'], { env })
      await waitFor(() => fs.existsSync(killed), 'the API server to end')
      await meanwhile()
    } finally {
      fs.rmSync(held)
      await waitFor(() => api('GET', '/readyz').catch(() => false), 'the API server to start')
    }
  }

  return { folder, server, port, ca, agent, api, kubeconfig, kubectl, makeNamespace, inNetwork, restartApiServer }
}

/**
 * The nodes are node-1 and node-2. Pods reach each other, and the API server at 10.96.0.1:443, unless the cluster is
 * `enforcing` and a NetworkPolicy forbids it.
 * `images` are more BusyBox images, by name: `{ files }` as in dockerd.js, and a `config` such as `{ User: 'app' }`.
 * @param {{ nodes?: 1 | 2, enforcing?: boolean, images?: object, parent?: string }} [options]
 */
async function startCluster({ nodes = 1, enforcing = true, images = {}, parent = os.tmpdir() } = {}) {
  const prefix = kubernetesPrefix()
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(parent, 'cluster-')))
  const { started, stop } = startScript(folder, nodes, prefix)
  let firewall
  const stopAll = async () => {
    await firewall?.stop()
    await stop()
  }
  try {
    const [port] = await Promise.all([started, packImages(folder, { ...STANDARD_IMAGES, ...images })])
    const controls = controlsOf(folder, port)
    const restore = (rules) => controls.inNetwork(['iptables-restore'], rules)
    firewall = startFirewall(controls.server, controls.agent, restore)
    await firewall.setEnforcing(enforcing)
    return { ...controls, setEnforcing: firewall.setEnforcing, stop: stopAll }
  } catch (error) {
    await stopAll()
    throw error
  }
}

/** A cluster with one namespace, as a server of a kind: `{ config, stop }`, beside the members of both. */
async function startKubernetes(options) {
  const cluster = await startCluster(options)
  try {
    return { ...cluster, ...await cluster.makeNamespace(MANIFEST_NAMESPACE) }
  } catch (error) {
    await cluster.stop()
    throw error
  }
}

module.exports = { controlsOf, startCluster, startKubernetes }
