// Where an attachment's address may lead. The ranges for documentation stand for the internet.
const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { OWN_PUBLIC_ADDRESS, startClosedNetwork } = require('../support/closed-network')

const [CDN, MIRROR, MIRROR_6, FAKE_IP] = ['203.0.113.1', '203.0.113.2', '2001:db8::2', '198.18.0.5']
const [LAN, LINK_LOCAL] = ['10.0.0.1', '169.254.1.1']
const PRIVATE = [
  LAN, LINK_LOCAL, '172.16.0.1', '192.168.0.1', '100.64.0.1', 'fd00::1', '64:ff9b::a00:1', '2002:a00:1::1',
]
const NAMES = {
  'cdn.example': CDN,
  'mirror.example': MIRROR,
  'six.example': MIRROR_6,
  'proxied.example': FAKE_IP,
  'mixed.example': [LAN, MIRROR],
  'inside.example': LAN,
  'inside-six.example': 'fd00::1',
  'localhost': '127.0.0.1',
  'napcat': LAN,
  'nas.local': LAN,
  'shortname': CDN,
}
const REFUSED = /^The attachment could not be fetched: its address leads to a private one.*Nothing was saved\.$/

let network
before(async () => {
  const addresses = [CDN, MIRROR, MIRROR_6, FAKE_IP, ...PRIVATE]
  network = await startClosedNetwork({ addresses, names: NAMES, certified: ['cdn.example', 'mirror.example'] })
})
after(() => network.stop())

const urlOf = (address) => `http://${address.includes(':') ? `[${address}]` : address}/`
const via = (target, start = 'http://cdn.example') => `${start}/to?${target}`

async function assertRefused(address, reachedFirst, options) {
  const { result, reached } = await network.fetch(address, options)
  assert.match(result, REFUSED, address)
  assert.deepEqual(reached, reachedFirst, address)
}

async function assertFetched(address, host, reachedInAll, options) {
  const { result, reached } = await network.fetch(address, options)
  assert.deepEqual([result, reached], [host, reachedInAll], address)
}

test('a redirect between public addresses is followed, and the server sees its own name', async () => {
  await assertFetched(via('/file'), 'cdn.example', [CDN, CDN])
  await assertFetched(via('https://mirror.example/', 'https://cdn.example'), 'mirror.example', [CDN, MIRROR])
  await assertFetched(via('http://six.example/'), 'six.example', [CDN, MIRROR_6])
  await assertFetched(via('http://proxied.example/'), 'proxied.example', [CDN, FAKE_IP])
  await assertFetched(via('http://mixed.example/'), 'mixed.example', [CDN, MIRROR])
})

test('a certificate must be for the name, although the address is what is dialled', async () => {
  const { result, tokens } = await network.fetch(via('https://six.example/'))
  assert.match(result, /the download failed/)
  assert.equal(tokens.length, 1)
})

test('a public address that redirects to a private one is refused, however that is spelled', async () => {
  const spellings = [
    '127.0.0.1', '127.1', '0x7f.1', '2130706433', '0.0.0.0', '::1', '::', '::ffff:127.0.0.1', '::ffff:a00:1',
    'localhost', 'napcat', 'inside.example', 'inside-six.example', OWN_PUBLIC_ADDRESS,
  ]
  for (const target of [...PRIVATE, ...spellings]) await assertRefused(via(urlOf(target)), [CDN])
  await assertRefused(via('https://inside.example/', 'https://cdn.example'), [CDN])
  await assertRefused(via(via(urlOf(LAN), 'http://mirror.example')), [CDN, MIRROR])
})

test('a public name that resolves to a private address is refused', async () => {
  await assertRefused('http://inside.example/', [])
  const { result, tokens } = await network.fetch('https://inside.example/')
  assert.match(result, /the download failed/)
  assert.deepEqual(tokens, [])
})

test('a name that changes its answer is dialled at the address that was checked', async () => {
  const thenNames = { ...NAMES, 'cdn.example': LAN }
  for (const proxy of [undefined, 'http', 'socks']) {
    await assertFetched('http://cdn.example/', 'cdn.example', [CDN], { proxy, thenNames })
    await assertRefused(via('/file'), [CDN], { proxy, thenNames })
  }
})

test('a proxy is asked for the checked address, or for a first name that a certificate vouches for', async () => {
  for (const proxy of ['http', 'socks']) {
    const { result, proxied } = await network.fetch(via('https://mirror.example/', 'https://cdn.example'), { proxy })
    assert.deepEqual([result, proxied], ['mirror.example', ['cdn.example', MIRROR]])
    await assertRefused(via('http://inside.example/'), [CDN], { proxy })
  }
})

test('a platform\'s own server may be private, and may redirect, until a public one has had a say', async () => {
  for (const host of ['127.0.0.1', 'localhost']) await assertFetched(urlOf(host), host, ['127.0.0.1'])
  for (const host of [LAN, 'napcat', 'nas.local']) await assertFetched(urlOf(host), host, [LAN])
  await assertFetched('http://inside.example/', 'inside.example', [LAN], { botConfig: { endpoint: 'ws://inside.example' } })
  await assertFetched(via('http://nas.local/', 'http://localhost'), 'nas.local', ['127.0.0.1', LAN])
  await assertRefused(via(via('http://napcat/'), 'http://napcat'), [LAN, CDN])
  await assertRefused(via('http://napcat/', 'http://shortname'), [CDN])
  await assertRefused(via('http://napcat/'), [CDN], { botConfig: { endpoint: 'http://cdn.example' } })
  await assertRefused(urlOf(LINK_LOCAL), [])
})

test('a redirect to another scheme, or without end, is refused', async () => {
  for (const target of ['file:///nonexistent', 'data:text/plain,text', 'ftp://mirror.example/', 'internal:mock/1/a']) {
    assert.match((await network.fetch(via(target))).result, /redirected to what is no web address/)
  }
  assert.match((await network.fetch('http://cdn.example/loop')).result, /redirected more than 5 times/)
})

test('the client\'s credentials do not follow a redirect to another server', async () => {
  const { tokens } = await network.fetch(via(via('http://mirror.example/', '')), { headers: { authorization: 'token' } })
  assert.deepEqual(tokens, ['token', 'token', undefined])
})
