const assert = require('node:assert/strict')
const path = require('node:path')
const { beforeEach, test } = require('node:test')
const { makeCertificate } = require('../../support/certificate')
const { startHttpProxy, startSocksProxy } = require('../../support/e2b/proxies')
const { temporaryFolder } = require('../../support/service')
const { setUp } = require('./setup')

/** Only the tests' own proxies know it, and they connect to loopback alone. */
const DOMAIN = 'e2b.test'

const { file, tls } = makeCertificate(`IP:127.0.0.1,DNS:*.${DOMAIN},DNS:*.boxes.${DOMAIN}`)
beforeEach(() => process.env.NODE_EXTRA_CA_CERTS = file)

async function startProxy(t, start, e2b, options) {
  const proxy = await start(e2b, options)
  t.after(() => proxy.stop())
  return proxy
}

test('a certificate is trusted through NODE_EXTRA_CA_CERTS, and the key waits for that', async (t) => {
  const { e2b, tryOut } = await setUp(t, { service: { tls } })
  assert.equal((await tryOut()).os, 'linux')
  const calls = e2b.calls.length
  for (const extra of ['', path.join(temporaryFolder(), 'missing.pem')]) {
    process.env.NODE_EXTRA_CA_CERTS = extra
    await assert.rejects(tryOut({ apiKey: 'e2b_second' }), { code: 'UNREACHABLE', reason: 'net.untrusted' })
  }
  assert.ok(e2b.calls.slice(calls).every(({ headers }) => headers['x-api-key'] !== 'e2b_second'))
})

test('a trusted certificate for another name is refused', async (t) => {
  const other = makeCertificate('DNS:elsewhere.test')
  process.env.NODE_EXTRA_CA_CERTS = other.file
  const { e2b, tryOut } = await setUp(t, { service: { tls: other.tls } })
  await assert.rejects(tryOut(), { reason: 'net.untrusted' })
  assert.deepEqual(e2b.calls, [])
})

const PROXIES = [
  ['http', startHttpProxy, {}],
  ['https', startHttpProxy, { tls }],
  ['socks5', startSocksProxy, {}],
  ['socks5h', startSocksProxy, {}],
]

for (const [scheme, start, options] of PROXIES) {
  test(`a proxy at ${scheme}:// carries everything, with its login`, async (t) => {
    const { e2b, tryOut } = await setUp(t, { service: { tls } })
    const { address, hosts } = await startProxy(t, start, e2b, { ...options, login: 'me:p@ss:w/d' })
    const proxy = `${scheme}://me@${address}`
    await assert.rejects(tryOut({ proxy, proxyPassword: 'wrong' }), (error) => {
      return error.reason === 'net.proxy' && !error.message.includes('wrong')
    })
    // socks5:// resolves names itself. For the others, nothing but the proxy can find these.
    const named = scheme !== 'socks5' && { apiUrl: `https://api.${DOMAIN}`, sandboxUrl: `https://sandbox.${DOMAIN}` }
    assert.equal((await tryOut({ ...named, proxy, proxyPassword: 'p@ss:w/d' })).os, 'linux')
    assert.deepEqual([...hosts], scheme === 'socks5' ? ['127.0.0.1'] : [`api.${DOMAIN}`, `sandbox.${DOMAIN}`])
  })
}

test('a self-hosted domain gives each sandbox its own host, on the domain that the service names', async (t) => {
  const { e2b, tryOut } = await setUp(t, { service: { tls } })
  const { address, hosts } = await startProxy(t, startHttpProxy, e2b)
  const selfHosted = { domain: DOMAIN, apiUrl: '', sandboxUrl: '', proxy: address }
  await tryOut(selfHosted)
  e2b.domain = `boxes.${DOMAIN}`
  await tryOut(selfHosted)
  assert.match([...hosts].join(' '), /^api\.e2b\.test 49983-\w+\.e2b\.test 49983-\w+\.boxes\.e2b\.test$/)

  e2b.domain = `${DOMAIN}/path`
  await assert.rejects(tryOut(selfHosted), { reason: 'e2b.not-e2b' })
})

test('a proxy that is down is named, and is not bypassed', async (t) => {
  const { e2b, tryOut } = await setUp(t)
  const proxy = await startSocksProxy(e2b)
  await proxy.stop()
  await assert.rejects(tryOut({ proxy: `socks5h://${proxy.address}` }), { code: 'UNREACHABLE', reason: 'net.proxy' })
})
