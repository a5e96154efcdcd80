// From a kubeconfig to the backend's settings. Nothing here connects.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const yaml = require('js-yaml')
const { stampOf } = require('../../js/service/addon-settings')
const kind = require('../../js/service/kinds/kubernetes')
const { ownPod } = require('../../js/service/kinds/kubernetes/source')
const { completeConfig, parseConfig } = require('../../js/service/machine-config')
const { makeCertificate } = require('../support/certificate')
const { temporaryFolder } = require('../support/service')

const pemOf = ({ tls }) => [tls.cert, tls.key].map((bytes) => String(bytes).trim())
const [[CA, OTHER_KEY], [CERT, KEY]] = [1, 2].map(() => pemOf(makeCertificate('IP:127.0.0.1')))
const TOKEN = 'very-secret-token'
const SERVER = 'https://127.0.0.1:6443'
const host = { baseDir: temporaryFolder() }
const base64 = (text) => Buffer.from(text).toString('base64')
ownPod.env = {}

const objectOf = ({ cluster, user = { token: TOKEN }, context, ...top } = {}) => ({
  'apiVersion': 'v1',
  'clusters': [{ name: 'c', cluster: { 'server': SERVER, 'certificate-authority-data': base64(CA), ...cluster } }],
  'contexts': [{ name: 'main', context: { cluster: 'c', user: 'u', ...context } }],
  'current-context': 'main',
  'users': [{ name: 'u', user }],
  ...top,
})
const textOf = (parts) => yaml.dump(objectOf(parts), { lineWidth: -1, skipInvalid: true })

function write(name, content) {
  const file = path.join(host.baseDir, name)
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, content)
  return file
}

/** As a save leaves it. */
function saved(fields) {
  return kind.resolve(completeConfig(parseConfig({ kind: 'kubernetes', name: 'k', image: 'alpine', ...fields })), host)
}

const backendOf = async (fields) => JSON.parse(JSON.stringify((await kind.settings(saved(fields), host)).backend))

const USUAL = {
  server: SERVER, authorities: CA, token: TOKEN, namespace: 'chatluna-sandboxes', image: 'alpine',
  root: '/sandbox/work', arch: 'x64', uid: 1000, gid: 1000, network: false, memoryMb: 1024, cpus: 1, volumeMb: 2048,
}

test('a kubeconfig means the same however it was pasted or saved', async () => {
  const text = textOf()
  for (const kubeconfig of [
    text, `\uFEFF${text}`, text.replaceAll('\n', '\r\n'), text.replace(/^/gm, '    '), `---\n${text}\n---\n`,
    `\`\`\`yaml\n${text}\`\`\``, text.replaceAll(' ', '\u00A0'), JSON.stringify(objectOf(), null, '\t'),
    yaml.dump(objectOf(), { lineWidth: 60 }), textOf({ 'current-context': '' }), text.replaceAll('main', '0123'),
    textOf({ cluster: { 'server': '127.0.0.1:6443/', 'insecure-skip-tls-verify': false } }),
    textOf({ user: { token: `${TOKEN}\n`, exec: null } }), text.replace(/token: .*/, '<<: {$&}'),
  ]) {
    assert.deepEqual(await backendOf({ kubeconfig }), USUAL, kubeconfig)
  }
  const utf16 = Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le')
  for (const bytes of [text, `\uFEFF${text}`, utf16, Buffer.from(utf16).swap16()]) {
    assert.deepEqual(await backendOf({ kubeconfigPath: write('config', bytes), kubeconfig: ' \n' }), USUAL)
  }
})

test('the context gives the route, the login and the namespace, and settings outrank it', async () => {
  const kubeconfig = textOf({
    cluster: { 'server': `${SERVER}/k8s/c-1`, 'tls-server-name': 'kubernetes', 'proxy-url': 'socks5://me:p%40ss@gate:1' },
    user: { 'client-certificate-data': base64(CERT), 'client-key-data': base64(KEY), 'token': TOKEN },
    contexts: [
      { name: 'main', context: { cluster: 'gone' } },
      { name: '集群（备用）', context: { cluster: 'c', user: 'u', namespace: 'bots' } },
    ],
  })
  const given = { kubeconfig, context: '集群（备用）', arch: 'aarch64', user: '0:5', diskMb: 100 }
  assert.deepEqual(await backendOf(given), {
    ...USUAL, server: `${SERVER}/k8s/c-1`, serverName: 'kubernetes', proxy: 'socks5h://me@gate:1', proxyPassword: 'p@ss',
    certificate: CERT, key: KEY, namespace: 'bots', arch: 'arm64', uid: 0, gid: 5, volumeMb: 100,
  })
  assert.equal((await backendOf({ ...given, namespace: 'other' })).namespace, 'other')
  const isPublic = textOf({ cluster: { 'certificate-authority-data': undefined, 'proxy-url': 'http://gate' } })
  const { authorities, proxy } = await backendOf({ kubeconfig: isPublic })
  assert.deepEqual([authorities.includes(require('node:tls').rootCertificates[0]), proxy], [true, 'http://gate:80'])
})

test('a kubeconfig that cannot be used says why, and quotes no secret', () => {
  const two = [...objectOf().contexts, { name: 'second' }]
  const pair = (key) => ({ user: { 'client-certificate-data': base64(CERT), 'client-key-data': key } })
  for (const [kubeconfig, reason, message, field = 'kubeconfig'] of [
    [undefined, 'no-kubeconfig', /does not run in a pod/],
    [TOKEN, 'bad-kubeconfig', /the text has the wrong form/],
    [`a: b\ntoken: *${TOKEN}`, 'bad-kubeconfig', /not valid YAML at line 2$/],
    [`${textOf()}---\n${textOf()}`, 'bad-kubeconfig', /2 YAML documents/],
    [textOf({ contexts: null }), 'bad-kubeconfig', /no contexts/],
    [textOf({ users: undefined }), 'bad-kubeconfig', /lacks the user of the context "main"/],
    [textOf({ users: [{ name: 'u' }, { name: 'u' }] }), 'bad-kubeconfig', /two entries are named "u"/],
    [textOf({ user: { token: [TOKEN] } }), 'bad-kubeconfig', /token has the wrong form/],
    [textOf({ 'contexts': two, 'current-context': '' }), 'no-context', /it has "main", "second"/, 'context'],
    [textOf({ 'current-context': 'old' }), 'no-context', /no context "old"/, 'context'],
    [textOf({ context: { namespace: '../x' } }), 'bad-name', /namespace/],
    [textOf({ user: { token: TOKEN, exec: { command: 'aws' } } }), 'unsupported-login', /"exec".*manifest/],
    [textOf({ user: { 'auth-provider': { name: 'oidc' } } }), 'unsupported-login', /"auth-provider".*manifest/],
    [textOf({ user: { token: TOKEN, as: 'weaker' } }), 'unsupported-login', /"as"/],
    [textOf({ user: { username: 'me', password: TOKEN } }), 'unsupported-login', /neither a token nor/],
    [textOf({ cluster: { 'insecure-skip-tls-verify': true } }), 'insecure', /certificate-authority-data/],
    [textOf({ cluster: { server: 'http://127.0.0.1:8001' } }), 'bad-server', /https/],
    [textOf({ cluster: { server: `https://me:${TOKEN}@127.0.0.1` } }), 'bad-server', /user name/],
    [textOf({ cluster: { 'proxy-url': `ftp://me:${TOKEN}@gate` } }), 'bad-server', /proxy-url/],
    [textOf({ cluster: { 'tls-server-name': 'a\r\nb' } }), 'bad-server', /tls-server-name/],
    [textOf({ cluster: { 'certificate-authority-data': 'DATA+OMITTED' } }), 'redacted', /--flatten/],
    [textOf({ user: { token: 'REDACTED' } }), 'redacted', /--flatten/],
    [textOf({ user: { token: `${TOKEN}\r\nHost: x` } }), 'bad-token', /line break/],
    [textOf(pair(base64(KEY).slice(0, 99))), 'bad-certificate', /client-key-data is damaged/],
    [textOf(pair(base64(OTHER_KEY))), 'bad-certificate', /be a pair/],
    [textOf(pair(undefined)), 'bad-certificate', /both be there/],
  ]) {
    assert.throws(() => saved({ kubeconfig }), { code: 'INVALID', reason: `kubernetes.${reason}`, message, field })
    assert.throws(() => saved({ kubeconfig }), ({ stack }) => !stack.includes(TOKEN) && !/[\w+]{60}/.test(stack))
  }
  const both = { kubeconfig: textOf(), kubeconfigPath: 'config' }
  assert.throws(() => saved(both), { reason: 'kubernetes.two-kubeconfigs' })
  for (const kubeconfigPath of ['missing', '.']) {
    assert.throws(() => saved({ kubeconfigPath }), { reason: 'kubernetes.unreadable', field: 'kubeconfigPath' })
  }
})

test('a file may name others, which are protected with it; a pasted kubeconfig may name none', async () => {
  const [ca, cert, key, tokenFile] = Object.entries({ ca: CA, cert: CERT, key: KEY, token: `${TOKEN}\n` })
    .map(([name, content]) => write(`keys/${name}`, content))
  const parts = {
    cluster: { 'certificate-authority-data': undefined, 'certificate-authority': '../keys/ca' },
    user: { 'client-certificate': cert, 'client-key': '../keys/key', 'tokenFile': '../keys/token', 'token': 'old' },
  }
  const file = write('kube/config', textOf(parts))
  const backend = await backendOf({ kubeconfigPath: 'kube/config' })
  assert.deepEqual({ token: TOKEN, ...backend }, { ...USUAL, certificate: CERT, key: KEY, tokenFile })
  const paths = kind.credentialPaths(saved({ kubeconfigPath: 'kube/config' }), host)
  assert.deepEqual(paths, [file, ca, cert, key, tokenFile])
  for (const pasted of [
    { cluster: { 'certificate-authority-data': '', 'certificate-authority': ca } },
    { user: { tokenFile } },
    { user: { 'client-certificate': cert, 'client-key-data': base64(KEY) } },
    { user: { 'client-certificate-data': base64(CERT), 'client-key': key } },
  ]) {
    assert.throws(() => saved({ kubeconfig: textOf(pasted) }), { reason: 'kubernetes.names-file' })
  }
})

test('in a pod, a machine without a kubeconfig has the pod\'s account, but not its namespace', async (t) => {
  const before = { ...ownPod }
  t.after(() => Object.assign(ownPod, before))
  const [, , tokenFile] = Object.entries({ 'ca.crt': CA, 'namespace': 'koishi', 'token': TOKEN })
    .map(([name, content]) => write(`account/${name}`, content))
  ownPod.accountFolder = path.dirname(tokenFile)
  ownPod.env = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' }
  assert.deepEqual({ token: TOKEN, ...await backendOf({}) }, { ...USUAL, server: 'https://[::1]:6443', tokenFile })
  assert.deepEqual(kind.credentialPaths(saved({}), host), [ownPod.accountFolder])
})

test('only the server and the namespace are a machine\'s place, and a file cannot move it', async () => {
  const first = saved({ kubeconfig: textOf() })
  const renewed = saved({ kubeconfig: textOf({ user: { token: 'new' } }), cluster: { server: 'https://other' } })
  assert.deepEqual([kind.location(renewed), stampOf(renewed)], [kind.location(first), stampOf(first)])
  assert.equal(kind.describe(first).address, 'alpine · chatluna-sandboxes · 127.0.0.1:6443')

  const config = saved({ kubeconfigPath: write('edited', textOf()) })
  write('edited', textOf({ 'current-context': 'another', 'user': { token: 'new' } }))
  assert.equal((await kind.settings(config, host)).backend.token, 'new')
  for (const parts of [{ cluster: { server: 'https://127.0.0.1:7443' } }, { context: { namespace: 'other' } }]) {
    assert.notEqual(kind.location(saved({ kubeconfig: textOf(parts) })), kind.location(first))
    write('edited', textOf(parts))
    await assert.rejects(kind.settings(config, host), { reason: 'kubernetes.moved' })
  }
})

test('the workspace is on the volume', () => {
  const rootOf = (root) => saved({ kubeconfig: textOf(), root }).root
  assert.equal(rootOf('/sandbox//a/b/'), '/sandbox/a/b')
  for (const root of ['/work', '/sandbox', '/sandbox/', '/sandbox/../work', '/sandboxes/a', '/sandbox/.a', 'work']) {
    assert.throws(() => rootOf(root), { field: 'root', reason: 'kubernetes.bad-root' }, root)
  }
})
