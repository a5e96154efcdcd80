// Downloads attachments inside a network namespace that has no way out. Every address in it is the test's own, and its
// only source of names is a hosts file. Needs root.
//
// Any address answers on ports 80 and 443: `/to?ADDRESS` redirects, and another path gives the request's `Host`.
const { execFileSync, spawn } = require('node:child_process')
const dns = require('node:dns/promises')
const { on, once } = require('node:events')
const fs = require('node:fs')
const http = require('node:http')
const https = require('node:https')
const net = require('node:net')
const path = require('node:path')
const { text } = require('node:stream/consumers')
const { Context } = require('koishi')
const { download } = require('../../js/tools/attachments/download')
const { makeCertificate } = require('./certificate')
const { temporaryFolder } = require('./service')

const PROXIES = { http: 'http://127.0.0.1:3128', socks: 'socks5h://127.0.0.1:1080' }
const OWN_PUBLIC_ADDRESS = '198.51.100.1'
const MOUNTS = 'for file in hosts nsswitch.conf; do mount --bind "$0/$file" "/etc/$file"; done; exec "$@"'

const hostsFile = (names) => Object.entries(names)
  .flatMap(([name, addresses]) => [addresses].flat().map((address) => `${address} ${name}\n`)).join('')

/**
 * `fetch(address, { proxy, botConfig, headers, thenNames })` gives `{ result, reached, proxied, tokens }`: the content
 * or the error, the addresses that were connected to, what a proxy was asked for, and each request's `Authorization`.
 * `thenNames` replaces the names after the first look-up.
 */
async function startClosedNetwork({ addresses, names, certified }) {
  const folder = temporaryFolder()
  fs.writeFileSync(path.join(folder, 'hosts'), '')
  fs.writeFileSync(path.join(folder, 'nsswitch.conf'), 'hosts: files\n')
  const { file, tls } = makeCertificate(certified.map((name) => `DNS:${name}`).join())
  const child = spawn('unshare', ['--net', '--mount', 'sh', '-ec', MOUNTS, folder, process.execPath, __filename], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    env: { PATH: process.env.PATH, NODE_EXTRA_CA_CERTS: file, RESOLV_MULTI: 'on' },
    serialization: 'advanced',
  })
  const died = once(child, 'exit').then(() => [{ result: 'the closed network has ended' }])
  async function ask(message) {
    child.send(message)
    return (await Promise.race([once(child, 'message'), died]))[0]
  }
  await ask({ addresses, tls, hostsPath: path.join(folder, 'hosts') })
  return { fetch: (address, options) => ask({ address, names, ...options }), stop: () => child.kill() }
}

function addAddresses(addresses) {
  const ip = (words) => execFileSync('ip', words.split(' '))
  ip('link set lo up')
  for (const address of addresses) ip(`address add ${address} dev lo${net.isIPv6(address) ? ' nodad' : ''}`)
  for (const words of ['link add near type veth peer far', 'link set near up', 'link set far up']) ip(words)
  ip(`address add ${OWN_PUBLIC_ADDRESS} dev near`)
}

function startServers(tls, seen) {
  function answer({ url, headers }, response) {
    seen.tokens.push(headers.authorization)
    const location = url === '/loop' ? url : /^\/to\?(.*)/.exec(url)?.[1]
    response.writeHead(location ? 302 : 200, { connection: 'close', ...location && { location } }).end(headers.host)
  }
  function tunnel(client, host, port, greeting) {
    seen.proxied.push(host)
    const server = net.connect(port, host, () => client.write(greeting))
    client.pipe(server.on('error', () => client.destroy())).pipe(client.on('error', () => server.destroy()))
  }
  async function socks(client) {
    await once(client, 'data')
    client.write(Buffer.of(5, 0))
    const [request] = await once(client, 'data')
    const host = request[3] === 1 ? request.subarray(4, -2).join('.') : String(request.subarray(5, -2))
    tunnel(client, host, request.readUInt16BE(request.length - 2), Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0))
  }
  const web = [http.createServer(answer).listen(80), https.createServer(tls, answer).listen(443)]
  for (const server of web) server.on('connection', (it) => seen.reached.push(it.localAddress.replace('::ffff:', '')))
  const proxy = http.createServer().on('connect', ({ url }, client) => {
    tunnel(client, ...url.split(':'), 'HTTP/1.1 200 OK\r\n\r\n')
  })
  const servers = [...web, proxy.listen(3128), net.createServer(socks).listen(1080)]
  return Promise.all(servers.map((server) => once(server, 'listening')))
}

async function serve() {
  const messages = on(process.on('disconnect', () => process.exit()), 'message')
  const [{ addresses, tls, hostsPath }] = (await messages.next()).value
  const seen = {}
  addAddresses(addresses)
  await startServers(tls, seen)
  process.send({})

  const { lookup } = dns
  for await (const [{ address, names, thenNames = names, proxy, botConfig, headers }] of messages) {
    Object.assign(seen, { reached: [], proxied: [], tokens: [] })
    fs.writeFileSync(hostsPath, hostsFile(names))
    dns.lookup = (...args) => lookup(...args).finally(() => fs.writeFileSync(hostsPath, hostsFile(thenNames)))
    const app = new Context()
    app.plugin(require('@koishijs/plugin-http').default, { headers })
    app.plugin(require('@koishijs/plugin-proxy-agent'), { proxyAgent: PROXIES[proxy] })
    await app.start()
    const call = { ctx: app, config: { maxTransferMb: 1 }, session: { bot: { config: botConfig } } }
    const result = await text(download({ address }, call, new AbortController().signal)).catch(({ message }) => message)
    await app.stop()
    process.send({ result, ...seen })
  }
}

if (require.main === module) void serve()

module.exports = { OWN_PUBLIC_ADDRESS, startClosedNetwork }
