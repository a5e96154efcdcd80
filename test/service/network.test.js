// The lists of hosts and ranges as people type them, and the proxy that the bot passes on.
const assert = require('node:assert/strict')
const { test } = require('node:test')
const { Context } = require('koishi')
const { stampOf } = require('../../js/service/addon-settings')
const { completeConfig, parseConfig } = require('../../js/service/machine-config')
const { networkWarnings } = require('../../js/service/network')
const { allows, entryFor } = require('../../js/service/network/entries')
const { watchUpstream } = require('../../js/service/network/upstream')

const parse = (settings) => completeConfig(parseConfig({ kind: 'docker', name: 'a', image: 'a', ...settings }))

function assertTaken(field, cases) {
  for (const [typed, ...entries] of cases) {
    assert.deepEqual(parse({ [field]: [typed] })[field], entries, typed)
    assert.deepEqual(parse({ [field]: entries })[field], entries, `${typed} again`)
  }
}

function assertRefused(field, cases) {
  for (const [reason, ...all] of cases) {
    for (const typed of all) assert.throws(() => parse({ [field]: [typed] }), { field, reason }, typed.slice(0, 80))
  }
}

test('a host is understood as it is pasted or typed', () => {
  assertTaken('allowHosts', [
    ['https://Mirror.Example.com/simple/?a=1,2#x', 'mirror.example.com'],
    ['git+https://me:p@ss@example.com:8443/a.git', 'example.com:8443'],
    ['https://example.com@example.org/', 'example.org'],
    ['ＨＴＴＰＳ：／／ｅｘａｍｐｌｅ。ｃｏｍ：８０８０', 'example.com:8080'],
    ['例子.example', 'xn--fsqu00a.example'],
    ['*.例子。example', '*.xn--fsqu00a.example'],
    ['example.com.', 'example.com'],
    ['example.com.:081', 'example.com:81'],
    ['.example.com', '*.example.com'],
    ['nas', 'nas'],
    ['192.0.2.7', '192.0.2.7'],
    ['2001:DB8:0::1', '[2001:db8::1]'],
    ['[2001:db8::1]:81', '[2001:db8::1]:81'],
    ['a.example，b.example、A.example; c.example', 'a.example', 'b.example', 'c.example'],
    ['["a.example", "*.b.example"]', 'a.example', '*.b.example'],
    ['- a.example # the mirror\n- b.example', 'a.example', 'b.example'],
    ['# nothing yet'],
  ])
})

test('what is no host is refused by field, with the cause and without a pasted password', () => {
  assertRefused('allowHosts', [
    [
      'network.bad-host', 'a..example', 'example.com:0', 'example.com:65536', 'example.com:http', '010.0.0.1', '127.1',
      '1.2.3.256', 'a%2eb.example', 'me@example.com', 'https://', '*.192.0.2.7', 'a\0.example', 'https://a.example\\@b',
      'pip install -i https://example.com', `${'a'.repeat(64)}.example`, 'a'.repeat(20_000), 'fe80::1%eth0',
    ],
    ['network.not-http', 'ssh://example.com', 'git@example.com:a/b.git'],
    ['network.wildcard', '*', '*.com', 'a.*.example', '*example.com', '192.168.1.*'],
    ['network.range-as-host', '10.0.0.0/8', 'fd00::/8'],
    ['network.localhost', 'http://localhost:3000', 'a.localhost'],
    ['network.private-host', '192.168.1.2', '127.0.0.1:5140', '[::1]', '::ffff:10.0.0.1'],
  ])
  assert.throws(() => parse({ allowHosts: ['a.example', 'https://me:hunter2@a..b'] }), ({ message }) => (
    message.startsWith('allowHosts: entry 2 must be a host') && !message.includes('hunter2')
  ))
  const many = Array.from({ length: 257 }, (_, index) => `h${index}.example`)
  assert.throws(() => parse({ allowHosts: many }), { field: 'allowHosts', reason: 'field.out-of-range' })
  assert.ok(parse({ allowHosts: ['192.168.1.2:81'], allowAddresses: ['192.168.1.*'] }))
  assert.throws(() => parseConfig({ kind: 'e2b', name: 'a', template: 'a', allowHosts: [] }), { field: 'allowHosts' })
})

test('a range is understood as it is typed, or refused', () => {
  assertTaken('allowAddresses', [
    ['192.168.1.20', '192.168.1.20/32'],
    ['１９２。１６８。１。２０／２４', '192.168.1.0/24'],
    ['198.19.3.4/15', '198.18.0.0/15'],
    ['10.*.*.*, 192.168.1.*', '10.0.0.0/8', '192.168.1.0/24'],
    ['FD12:3456::1/20', 'fd12:3000::/20'],
    ['[::1]', '::1/128'],
  ])
  assertRefused('allowAddresses', [
    ['network.bad-range', 'nas.example', '10.0.0.0/33', '10.0.0/8', '10.0.0.0/255.0.0.0', '10.0.0.1-10.0.0.9', '10.*'],
    ['network.any-range', '0.0.0.0/0', '::/0', '*'],
  ])
})

test('the lists outdate no sandbox, and get a warning where the network is on', () => {
  const lists = { allowHosts: ['example.com'], allowAddresses: ['10.0.0.0/8'] }
  assert.equal(stampOf(parse(lists)), stampOf(parse({})))
  assert.deepEqual(networkWarnings(parse(lists)), [])
  assert.equal(networkWarnings(parse({ ...lists, network: true }))[0].reason, 'network.unlimited')
})

test('a request is covered only by entries that allow all of it', () => {
  const entries = ['a.example', '*.b.example', 'c.example:443', '[2001:db8::1]:81']
  const covered = ['a.example', 'a.example:443', 'x.y.b.example', '*.x.b.example', 'c.example:443', '[2001:db8::1]:81']
  const others = ['a.example:81', 'x.a.example', '*.a.example', 'b.example', 'xb.example', 'c.example', '[2001:db8::1]']
  assert.deepEqual([...covered, ...others].filter((wanted) => allows(entries, wanted)), covered)
})

test('a refused connection is offered for allowing as that one host, or not at all', () => {
  const offered = [['a.example', 443], ['a.example', 81], ['2001:db8::1', 81], ['.a.example', 80], ['a..b', 80]]
    .map(([host, port]) => entryFor({ host, port }))
  assert.deepEqual(offered, ['a.example', 'a.example:81', '[2001:db8::1]:81', undefined, undefined])
})

test('Koishi\'s proxy comes before the environment\'s', async (t) => {
  const app = new Context()
  t.after(() => app.stop())
  const upstream = watchUpstream(app)
  const env = { HTTPS_PROXY: 'proxy.example:7890', no_proxy: '*.Corp.example, nas' }
  assert.equal(upstream({}), undefined)
  assert.deepEqual(upstream(env), { url: 'http://proxy.example:7890', bypass: ['.corp.example', 'nas'] })
  app.plugin(require('@koishijs/plugin-http').default)
  const agent = app.plugin(require('@koishijs/plugin-proxy-agent'), { proxyAgent: 'socks://a.example:1080' })
  await app.start()
  assert.equal(upstream(env).url, 'socks5h://a.example:1080')
  agent.update({ proxyAgent: 'http://b.example:1' })
  assert.equal(upstream({}).url, 'http://b.example:1')
  agent.dispose()
  assert.equal(upstream({}), undefined)
  app.plugin(require('@koishijs/plugin-proxy-agent'), { proxyAgent: 'http://c.example:1' })
  for (const read of [upstream, watchUpstream(app)]) assert.equal(read({}).url, 'http://c.example:1')
})
