const { setNames } = require('../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const http = require('node:http')
const { test } = require('node:test')
const { makeCertificate } = require('../support/certificate')
const { connect, listen, listenEcho, startProxy, statusOf, tunnel } = require('./support')
const { listenHttpProxy, listenSocksProxy } = require('./upstreams')

const { tls } = makeCertificate('IP:127.0.0.1')
const rulesWith = (proxy) => ({ hosts: ['*.test'], addresses: ['127.0.0.2'], proxy })

setNames({ 'a.test': '127.0.0.2', 'x.corp.test': '127.0.0.2', 'private.test': '127.0.0.3' })

for (const scheme of ['http', 'https', 'socks4', 'socks4a', 'socks5', 'socks5h']) {
  test(`a proxy that speaks ${scheme} is asked for the checked address, and never for a refused one`, async (t) => {
    const { asked } = scheme.startsWith('socks')
      ? await listenSocksProxy(t, 3128)
      : await listenHttpProxy(t, 3128, { tls: scheme === 'https' && tls })
    await startProxy(t, rulesWith({ url: `${scheme}://127.0.0.1:3128`, authorities: String(tls.cert) }))
    await listenEcho(t, 443)
    await listen(t, http.createServer(({ headers }, reply) => reply.end(headers.host)), 80)

    const bytes = randomBytes(1 << 20).toString('hex')
    const client = await tunnel('a.test:443')
    client.socket.end(bytes)
    assert.ok(await client.read() === bytes)
    assert.match(await connect('GET http://a.test/ HTTP/1.1\r\n\r\n').read(), /\r\n\r\na.test$/)
    assert.match(await statusOf('private.test:443'), /^403 /)
    assert.deepEqual(asked, ['127.0.0.2:443', '127.0.0.2:80'])
  })
}

test("the proxy's login is used, its faults are named as its own, and bypassed hosts go direct", async (t) => {
  const { asked } = await listenHttpProxy(t, 3128, { login: 'bot:p@ss' })
  await listenHttpProxy(t, 3129, { tls })
  const proxy = await startProxy(t, rulesWith({ url: 'http://bot:p%40ss@127.0.0.1:3128', bypass: ['.corp.test'] }))
  const server = await listenEcho(t, 443)
  assert.match(await statusOf('a.test:443'), /^200 /)
  assert.match(await statusOf('x.corp.test:443'), /^200 /)
  assert.equal(asked.length, 1)

  for (const url of ['http://bot:wrong@127.0.0.1:3128', 'http://127.0.0.1:1', 'https://127.0.0.1:3129', 'ftp://x']) {
    await proxy.setRules(rulesWith({ url }))
    assert.equal(await statusOf('a.test:443'), "502 a.test:443 could not be reached through the bot's proxy", url)
    assert.equal(proxy.summary().at(-1), 'failed proxy a.test:443')
  }
  assert.equal(server.reached.length, 2)
})
