// A sandbox's named hosts, from the model's request to the approver's answer, on a real engine in a closed network.
const { setNames } = require('../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const net = require('node:net')
const { text: streamText } = require('node:stream/consumers')
const { after, before, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { startE2b } = require('../support/e2b')
const { textOf } = require('../support/host')
const { usePolicyHost } = require('../support/policy-host')
const { until } = require('../support/service')

const world = usePolicyHost()
const starting = startDockerd()
/** The responses to /slow, which a test ends. */
const held = []
const site = http.createServer(({ url, headers }, response) => (
  url.endsWith('/slow') ? held.push(response) : response.end(`hello from ${headers.host}`)
))
before(() => {
  setNames(Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}.example.com`, '127.0.0.1'])))
  return once(site.listen(80, '127.0.0.1'), 'listening')
})
after(async () => {
  site.close().closeAllConnections()
  await (await starting).stop()
})

const get = (name, more) => ['machine_exec', { command: `wget -qO- http://${name}.example.com/`, ...more }]
const askFor = (name) => get(name, { hosts: [`${name}.example.com`] })
const HELLO = /^The command exited with code 0\.\nstdout:\nhello from \w\.example\.com$/m
const REFUSED = /\[Network\] The sandbox was refused these hosts: "\w\.example\.com"\. .*machine_exec's hosts/
const configOf = async () => (await world.host.environment.list()).find(({ name }) => name === 'docker').config
const promptOf = async (chat) => await chat.run() && world.host.prompt
let strangers = 0
const newStranger = () => world.host.user(`stranger-${++strangers}`, 1)

async function offer(settings, modes) {
  const { environment } = world.host
  await environment.save({ ...(await starting).config, authority: 1, allowAddresses: ['127.0.0.1'], ...settings })
  await environment.saveScene({ id: 'global', defaultMachine: 'docker', allowedMachines: ['docker'], ...modes })
}

async function traffic(chat) {
  const [id, entries] = [await chat.conversationId(), await world.host.environment.audit()]
  return entries.filter(({ tool, conversationId }) => tool === 'network' && conversationId === id)
    .map(({ verdict, rule, detail }) => [rule ?? verdict, detail]).reverse()
}

test('a refused host is named, and a yes opens it to that conversation alone until it is revoked', async () => {
  const { admin, trusted, host: { environment } } = world
  const member = await newStranger()
  await offer()
  assert.match(await promptOf(member), /no network, but machine_exec's hosts asks an approver/)
  assert.match(await member.call(...get('a')), REFUSED)

  const asked = await world.ask(member, ...get('a', { hosts: 'HTTP://A.example.com/x', reason: 'a page' }))
  await until(() => member.sent.some(({ text }) => text.includes(asked.code)), 'the question')
  const { text } = member.sent.find((message) => message.text.includes(asked.code))
  assert.match(text, /connect to these hosts\n.*\n│ a\.example\.com\nFor the command:\n│ wget .*\n.*a page\n.*"always"/)
  assert.match(await member.say(`machine.approve ${asked.code}`), /^Only users with authority 4/)
  assert.match(await admin.say(`machine.approve ${asked.code} hour`), /still waits\. Hosts cannot be allowed for/)
  assert.match(await admin.say(`yes ${asked.code}`), /that conversation can now reach a\.example\.com/)
  assert.match(await asked.result, /hello from a\.example\.com$/)
  assert.match(await member.call(...askFor('a')), HELLO)
  assert.match(await promptOf(member), /network: only HTTP\(S\), .* to a\.example\.com /)
  assert.doesNotMatch(await promptOf(trusted), /a\.example\.com/)
  assert.match(await trusted.call(...get('a')), REFUSED)
  assert.equal((await configOf()).allowHosts, undefined)
  assert.deepEqual(await traffic(member), [
    ['egress-host', 'a.example.com:80'], ['allowed', 'a.example.com:80 (127.0.0.1)'],
  ])
  const [{ id }] = await environment.grants()
  const { answer, approver, grant } = (await environment.audit())
    .find(({ action, change }) => action === 'reachHosts' && !change)
  assert.deepEqual([answer, approver, grant], ['conversation', admin.uid, id])

  assert.match(await admin.say('machine.grants'), /may reach a\.example\.com/)
  await admin.say(`machine.revoke ${id}`)
  assert.match(await member.call(...get('a')), REFUSED)
})

test('a conversation\'s hosts outlast a restart and a reset, and end with it or with the machine', async () => {
  const { host, admin, member } = world
  await offer()
  for (const chat of [admin, member]) assert.match((await world.answer('once', chat, ...askFor('a'))).result, HELLO)
  await host.restart()
  assert.match(await member.call(...get('a')), HELLO)
  await member.say('machine.reset')
  assert.match(await member.call(...get('a')), /hello from/)
  host.app.emit('chatluna/after-conversation-delete', { conversation: { id: await member.conversationId() } })
  await until(async () => (await host.environment.sandboxes('docker')).length === 1, 'the sandbox to go')
  assert.deepEqual((await host.environment.grants()).map(({ requester }) => requester), [admin.uid])
  assert.match(await member.call(...get('a')), REFUSED)
  await host.environment.remove('docker')
  await offer()
  assert.match(await admin.call(...get('a')), REFUSED)
})

test('"always" saves the host, which settles the same request of another and voids no other question', async () => {
  const { admin, member, trusted, host, host: { environment } } = world
  await offer({ allowHosts: ['c.example.com'] })
  await member.call('machine_exec', { command: 'true' })
  const write = await world.ask(await newStranger(), 'machine_write', { path: '/tmp/f', content: 'x' })
  const first = await world.ask(member, ...get('a', { hosts: ['a.example.com', 'c.example.com'] }))
  const second = await world.ask(trusted, ...askFor('a'))
  assert.deepEqual(first.hosts, ['a.example.com'])
  assert.match(await admin.say(`永久同意 ${first.code}`), /every conversation on docker can now reach a\.example\.com/)
  const ran = () => host.requests.filter(({ text }) => text.includes('hello from a.example.com')).length
  await until(() => ran() >= 2, 'both models to be woken with the result')
  assert.deepEqual((await configOf()).allowHosts, ['c.example.com', 'a.example.com'])
  const waiting = await environment.approvals()
  assert.deepEqual(waiting.map(({ code, grantable }) => [code, grantable]), [[write.code, true]])
  await environment.answer(write.code, 'always', 'test')
  assert.doesNotMatch(await write.result, /^Refused|^Denied/)
  await Promise.all([first.result, second.result])
  assert.ok((await environment.sandboxes('docker')).every(({ outdated }) => !outdated))
  assert.equal((await environment.audit()).find(({ change }) => change === 'machine-edited').requester, admin.uid)
  await host.reload()
  assert.match(await admin.call(...get('a')), HELLO)
})

test('an edit of the lists keeps links and allowed downloads, and ends the other downloads at once', async () => {
  const { environment } = world.host
  await offer({ allowHosts: ['a.example.com', 'b.example.com'] })
  const machine = await environment.open('docker', 'downloads')
  const [kept, ended] = ['a', 'b'].map((name) => machine.exec({ command: `wget -qO- http://${name}.example.com/slow` }))
  const { id } = await machine.startJob({ command: 'until [ -e go ]; do sleep 0.1; done; echo attached' })
  const output = streamText(machine.attachJob(id))
  await until(() => held.length === 2, 'both requests')
  await offer({ allowHosts: ['a.example.com'] })
  assert.notEqual((await ended).exitCode, 0)
  for (const response of held.splice(0)) response.end('whole')
  assert.equal((await kept).stdout, 'whole')
  await machine.exec({ command: 'touch go' })
  assert.equal(await output, 'attached\n')
})

test('a job\'s refused host is named with its output, and to the model that its end wakes', async () => {
  const { host } = world
  const member = await newStranger()
  await offer()
  const command = 'until [ -e go ]; do sleep 0.1; done; rm go; wget -qO- http://b.example.com/'
  const machine = async () => host.environment.open('docker', await member.conversationId())
  await member.call('machine_exec', { command, background: true })
  const [{ id }] = await (await machine()).jobs()
  await (await machine()).exec({ command: 'touch go' })
  assert.match(await member.call('machine_job', { action: 'wait', id }), REFUSED)
  assert.doesNotMatch(await member.call('machine_exec', { command: 'true' }), /Network/)

  await member.call('machine_exec', { command, background: true, follow_up: 'report' })
  await (await machine()).exec({ command: 'touch go' })
  const isWake = (message) => /Job \w+ on docker/.test(textOf(message)) && REFUSED.test(textOf(message))
  await until(() => host.requests.some(({ messages }) => messages.some(isWake)), 'the wake')
})

test('hosts cannot open a private address, and nobody is asked about what could not work', async () => {
  const { member } = world
  await offer({ allowHosts: ['a.example.com'], allowAddresses: [] })
  assert.match(await member.call(...askFor('a')), /"a\.example\.com:80" \(127\.0\.0\.1\): refused, .* allowAddresses/)
  assert.match(await member.call(...get('a', { hosts: ['127.0.0.1:81'] })), /^Error \(INVALID\): .* private address/)
  assert.match(await member.call(...get('a', { hosts: ['*'] })), /^Wrong arguments\. hosts: entry 1 is too wide/)
  await offer({}, { execIsolated: 'deny' })
  assert.match(await member.call(...askFor('b')), /^Refused \(action\)/)
})

test('an approval of hosts does not approve the command where commands ask', async () => {
  const { admin, host } = world
  await offer({}, { execIsolated: 'ask' })
  const { code, result } = await world.ask(admin, ...askFor('a'))
  await host.environment.answer(code, 'conversation', 'test')
  const second = await host.question(({ action }) => action === 'execIsolated')
  await host.environment.answer(second.code, 'deny', 'test')
  assert.match(await result, /^Denied/)
})

test('a stranger has five requests an hour that are not allowed, and an approver any number', async () => {
  const stranger = await newStranger()
  await offer()
  await world.answer('once', stranger, ...askFor('c'))
  for (let count = 0; count < 5; count++) {
    for (const chat of [stranger, world.admin]) await world.answer('deny', chat, ...askFor('a'))
  }
  assert.match(await stranger.call(...askFor('b')), /^Refused \(approval\): .* too often/)
  assert.match(await stranger.call(...askFor('c')), HELLO)
  assert.match((await world.answer('once', world.admin, ...askFor('b'))).result, HELLO)
})

test('where hosts are not limited, or cannot be allowed, the model is told and nobody is asked', async (t) => {
  const { admin, host: { environment } } = world
  const call = () => admin.call('machine_exec', { command: 'echo ran', hosts: ['a.example.com'] })
  await environment.saveScene({ id: 'global', execShared: 'allow' })
  assert.match(await call(), /^hosts was not needed: .*\nran$/ms)
  await offer({ network: true })
  assert.match(await call(), /^hosts was not needed: .*\nran$/ms)

  const service = await startE2b()
  t.after(() => service.stop())
  await environment.save({ ...service.config, name: 'vm', network: false })
  await environment.saveScene({ id: 'global', defaultMachine: 'vm', allowedMachines: ['vm'] })
  assert.match(await call(), /^hosts was ignored, and nobody was asked: .*\nran$/s)
  await environment.remove('vm')
})

test('connections take the proxy that Koishi has now, and ask it for the checked address', async (t) => {
  const { member, host: { app } } = world
  const asked = []
  const proxy = http.createServer().on('connect', ({ url }, socket) => {
    asked.push(url)
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    socket.on('error', () => {}).pipe(net.connect(80, '127.0.0.1')).pipe(socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  t.after(() => proxy.close())
  await offer({ allowHosts: ['a.example.com'] })
  assert.match(await member.call(...get('a')), /hello from/)
  const proxyAgent = `http://127.0.0.1:${proxy.address().port}`
  const agent = app.plugin(require('@koishijs/plugin-proxy-agent'), { proxyAgent })
  assert.match(await member.call(...get('a')), HELLO)
  agent.dispose()
  assert.match(await member.call(...get('a')), HELLO)
  assert.deepEqual(asked, ['127.0.0.1:80'])
})
