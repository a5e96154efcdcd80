const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { startDockerProxy } = require('../../support/docker-proxy')
const { temporaryFolder, until } = require('../../support/service')
const { sh, useEngine } = require('./setup')

const engine = useEngine()

/** A folder as for DOCKER_CERT_PATH, and the options of a server that asks for its certificate. */
function makeCertificates(serverName = 'IP:127.0.0.1') {
  const folder = temporaryFolder()
  const issue = (certificate, key, ...options) => execFileSync('openssl', [
    'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', `/CN=${certificate}`,
    '-out', certificate, '-keyout', key, ...options,
  ], { cwd: folder, stdio: 'pipe' })
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key']
  issue('ca.pem', 'ca.key')
  issue('cert.pem', 'key.pem', ...signed)
  issue('server.pem', 'server.key', ...signed, '-addext', `subjectAltName=${serverName}`)
  const [ca, cert, key] = ['ca.pem', 'server.pem', 'server.key'].map((name) => fs.readFileSync(path.join(folder, name)))
  return { folder, tls: { ca, cert, key, requestCert: true } }
}

const TRANSPORTS = {
  'TCP': () => [],
  'TLS': () => {
    const { folder, tls } = makeCertificates()
    for (const file of ['ca.pem', 'cert.pem', 'key.pem'].map((name) => path.join(folder, name))) {
      fs.writeFileSync(file, `\ufeff${fs.readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`) // as Notepad saves it
    }
    return [{ certPath: folder }, { tls }]
  },
  // On Linux, libuv's named pipe is a unix socket.
  'a named pipe': () => {
    const pipe = path.join(temporaryFolder(), 'pipe')
    return [{ host: `npipe://${pipe}` }, { path: pipe }]
  },
}

for (const [transport, arrange] of Object.entries(TRANSPORTS)) {
  test(`${transport} carries commands and large files, survives a cut, and is closed at the end`, async (t) => {
    const [settings, proxyOptions] = arrange()
    const { bot, proxy } = await engine.startProxiedBot(t, settings, proxyOptions)
    const machine = await bot.open('a')
    const bytes = randomBytes(16 << 20)
    await machine.write('large', bytes)
    assert.ok(bytes.equals(await machine.read('large')))

    proxy.cutAll()
    await bot.disconnected()
    assert.equal(await sh(machine, 'wc -c < large'), String(bytes.length))
    await bot.restart(() => until(() => proxy.openConnections() === 0, 'every connection to close'))
  })
}

test('each way in which TLS fails is named', async (t) => {
  const { environment } = await engine.startBot(t)
  const [ours, foreign, misnamed] = [makeCertificates(), makeCertificates(), makeCertificates('DNS:other.test')]
  const cases = [
    ['net.untrusted', foreign.tls, ours.folder],
    ['net.untrusted', misnamed.tls, misnamed.folder],
    ['net.tls', { ...ours.tls, ca: foreign.tls.ca, maxVersion: 'TLSv1.2' }, ours.folder],
    ['net.tls', undefined, ours.folder],
  ]
  for (const [reason, tls, certPath] of cases) {
    const proxy = await startDockerProxy(engine.socket, { tls })
    t.after(() => proxy.stop())
    await assert.rejects(environment.test({ ...engine.config, host: proxy.host, certPath }), { reason, step: 'engine' })
    assert.deepEqual(proxy.requests, [])
  }
})

test('a certificate folder that cannot be used is refused by file', async (t) => {
  const { bot, config } = await engine.startProxiedBot(t)
  const { folder } = makeCertificates()
  const refused = (message) => assert.rejects(
    bot.environment.test({ ...config, certPath: folder }),
    { field: 'certPath', reason: 'docker.bad-certificates', message },
  )
  fs.copyFileSync(path.join(folder, 'ca.key'), path.join(folder, 'key.pem'))
  await refused(/key\.pem: it is not the key/)
  fs.rmSync(path.join(folder, 'cert.pem'))
  await refused(/cert\.pem: ENOENT/)
  fs.writeFileSync(path.join(folder, 'ca.pem'), Buffer.alloc(2 ** 20 + 1))
  await refused(/ca\.pem: .* at most 1 MiB/)
})

test('an engine that is not there is named, for each kind of address', async (t) => {
  const { environment } = await engine.startBot(t)
  const missing = path.join(temporaryFolder(), 'missing')
  const closed = await startDockerProxy(engine.socket)
  await closed.stop()
  const cases = {
    [`unix://${missing}`]: 'net.no-socket',
    [`npipe://${missing}`]: 'net.no-socket',
    [closed.host]: 'net.refused',
  }
  for (const [host, reason] of Object.entries(cases)) {
    await assert.rejects(environment.test({ ...engine.config, host }), { code: 'UNREACHABLE', reason })
  }
})

test('a host name is resolved', async (t) => {
  const { bot, config } = await engine.startProxiedBot(t)
  await bot.save({ host: config.host.replace('tcp://127.0.0.1', 'localhost') })
  assert.equal(await sh(await bot.open('a'), 'echo ok'), 'ok')
})
