const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { rootCertificates } = require('node:tls')
const { completeConfig, parseConfig } = require('../../../js/service/machine-config')
const kind = require('../../../js/service/kinds/e2b')
const { startSocksProxy } = require('../../support/e2b/proxies')
const { setUp } = require('./setup')

const parse = (fields) => parseConfig({ name: 'cloud', kind: 'e2b', template: 'base', ...fields })

test('settings are understood as people paste them', () => {
  const cases = [
    [{ apiKey: ' e2b_abc\r\n' }, { apiKey: 'e2b_abc' }],
    [{ apiKey: 'E2B_API_KEY="e2b_abc"' }, { apiKey: 'e2b_abc' }],
    [{ apiKey: '  ' }, {}],
    [{ domain: 'https://E2B.test/' }, { domain: 'e2b.test' }],
    [{ apiUrl: 'api.e2b.test：8443/' }, { apiUrl: 'https://api.e2b.test:8443' }],
    [{ sandboxUrl: 'HTTP://127.0.0.1:3002/' }, { sandboxUrl: 'http://127.0.0.1:3002' }],
    [{ proxy: ' 127.0.0.1：7890 ' }, { proxy: 'http://127.0.0.1:7890' }],
    [{ proxy: 'SOCKS5H://[::1]:1080/' }, { proxy: 'socks5h://[::1]:1080' }],
    [{ proxy: 'http://me:p%40ss@proxy.test' }, { proxy: 'http://me@proxy.test', proxyPassword: 'p@ss' }],
    [{ proxy: 'me@it:p@s:s/#1%@proxy.test' }, { proxy: 'http://me%40it@proxy.test', proxyPassword: 'p@s:s/#1%' }],
    [{ proxy: 'socks5://:only@proxy.test' }, { proxy: 'socks5://proxy.test', proxyPassword: 'only' }],
  ]
  for (const [given, expected] of cases) {
    assert.deepEqual(parse(given), { name: 'cloud', kind: 'e2b', template: 'base', network: true, ...expected })
    assert.deepEqual(parse(expected), parse(given))
  }
})

test('a setting that cannot be used names its field, and not its value', () => {
  const cases = [
    ['apiKey', 'e2b_a hidden', 'e2b.bad-key'],
    ['apiKey', 'e2b_a\r\nhidden: 1', 'e2b.bad-key'],
    ['apiKey', 'k'.repeat(1025), 'field.out-of-range'],
    ['template', '', 'field.required'],
    ['template', 'two words', 'e2b.no-template'],
    ['domain', 'e2b.test/path', 'e2b.bad-address'],
    ['apiUrl', 'ftp://e2b.test', 'e2b.bad-address'],
    ['apiUrl', 'https://me:hidden@e2b.test', 'e2b.bad-address'],
    ['sandboxUrl', 'https://e2b.test?x=1', 'e2b.bad-address'],
    ['proxy', 'socks4://me:hidden@proxy.test', 'e2b.bad-proxy'],
    ['proxy', 'http://me:hidden', 'e2b.bad-proxy'],
    ['proxy', 'http://proxy.test/proxy.pac', 'e2b.bad-proxy'],
    ['proxyPassword', 'p'.repeat(256), 'field.out-of-range'],
  ]
  for (const [field, value, reason] of cases) {
    assert.throws(() => parse({ [field]: value }), { code: 'INVALID', field, reason, message: /^(?!.*hidden)/s })
  }
  assert.throws(() => completeConfig(parse({}), undefined, []), { field: 'apiKey', reason: 'field.required' })
})

test('the API address comes from the domain, and Node\'s roots are trusted', async () => {
  const backendOf = async (fields) => (await kind.settings(parse(fields))).backend
  assert.equal((await backendOf({ domain: 'e2b.test' })).apiUrl, 'https://api.e2b.test')
  const { apiUrl, authorities, timeoutS, renewMs, cutMarginS, quietCutMarginS } = await backendOf({})
  assert.equal(apiUrl, 'https://api.e2b.app')
  assert.ok(rootCertificates.every((root) => authorities.includes(root)))
  assert.ok(renewMs < cutMarginS * 1000 && cutMarginS < quietCutMarginS)
  assert.ok(quietCutMarginS * 1000 < timeoutS * 1000 - 2 * renewMs, 'two failed renewals are not taken for the cut')
})

test('a stored key is kept for the same addresses, and asked for again when one changes', () => {
  const stored = { config: parse({}), secrets: { apiKey: 'e2b_kept' } }
  assert.equal(completeConfig(parse({ template: 'other' }), stored, []).apiKey, 'e2b_kept')
  for (const field of ['domain', 'apiUrl', 'sandboxUrl', 'proxy']) {
    assert.throws(() => completeConfig(parse({ [field]: 'other.test' }), stored, []), { reason: 'secret.retype' })
  }
})

test('a password inside the proxy\'s address is stored as a secret, and works', async (t) => {
  const { e2b, bot } = await setUp(t)
  const { address, stop } = await startSocksProxy(e2b, { login: 'me:hidden-word' })
  t.after(stop)
  await bot.save({ proxy: `socks5h://me:hidden-word@${address}` })
  const { config, storedSecrets } = (await bot.environment.list()).find(({ name }) => name === bot.name)
  assert.deepEqual([config.proxy, storedSecrets.sort()], [`socks5h://me@${address}`, ['apiKey', 'proxyPassword']])
  await bot.restart(() => {
    const database = fs.readFileSync(path.join(bot.baseDir, 'koishi.db'))
    assert.ok(database.includes(address) && !database.includes('hidden-word') && !database.includes(e2b.apiKey))
  })
  await bot.mark('a')
})

test('a machine with sandboxes cannot move to another service', async (t) => {
  const { e2b, bot } = await setUp(t)
  await bot.mark('a')
  await assert.rejects(bot.save({ apiUrl: e2b.config.sandboxUrl }), { reason: 'machine.has-sandboxes' })
})
