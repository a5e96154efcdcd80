// No test here connects to anything.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { test } = require('node:test')
const { discoverEngine, normalizeHost, parseHost } = require('../../../js/service/kinds/docker/address')
const { startService, temporaryFolder } = require('../../support/service')

test('addresses are understood as people write them', () => {
  const cases = {
    '/run/docker.sock': { socket: '/run/docker.sock' },
    'export DOCKER_HOST="unix:///a b/docker.sock"': { socket: '/a b/docker.sock' },
    ' nas.test：2375 ': { hostname: 'nas.test', port: '2375' },
    'http://nas.test:80/': { hostname: 'nas.test', port: '80' },
    'tcp://[::1]': { hostname: '[::1]', port: '' },
    'npipe:////./pipe/docker_engine': { pipe: '\\\\.\\pipe\\docker_engine' },
    '\\\\.\\pipe\\docker_engine': { pipe: '\\\\.\\pipe\\docker_engine' },
  }
  for (const [text, address] of Object.entries(cases)) assert.deepEqual(parseHost(normalizeHost(text)), address, text)
})

test('an address that cannot work is not understood', () => {
  const cases = ['ssh://me@nas', 'https://nas', 'tcp://me@nas', 'tcp://nas/path', 'nas:70000', 'a b', 'tcp://a\r\nb',
    'unix://relative', `/${'x'.repeat(103)}`]
  for (const text of cases) assert.equal(parseHost(normalizeHost(text)), undefined, text)
})

test('without a host, DOCKER_HOST comes first, then the usual sockets in order', async (t) => {
  const root = temporaryFolder()
  const home = path.join(root, 'home')
  const surroundings = { platform: 'linux', root, home, env: { XDG_RUNTIME_DIR: path.join(root, 'xdg') } }
  await assert.rejects(discoverEngine(surroundings), { code: 'UNREACHABLE', reason: 'docker.no-engine' })

  const lastToFirst = ['run/podman/podman.sock', 'xdg/podman/podman.sock', 'home/.colima/default/docker.sock',
    'home/.docker/run/docker.sock', 'xdg/docker.sock', 'var/run/docker.sock']
  for (const socket of lastToFirst.map((name) => path.join(root, name))) {
    fs.mkdirSync(path.dirname(socket), { recursive: true })
    const server = net.createServer().listen(socket)
    t.after(() => server.close())
    await once(server, 'listening')
    assert.deepEqual(await discoverEngine(surroundings), { host: `unix://${socket}` })
  }

  const DOCKER_HOST = 'tcp://nas.test:2376'
  assert.deepEqual(await discoverEngine({ ...surroundings, env: { DOCKER_HOST } }), { host: DOCKER_HOST })
  assert.deepEqual(
    await discoverEngine({ ...surroundings, env: { DOCKER_HOST, DOCKER_TLS_VERIFY: '1' } }),
    { host: DOCKER_HOST, certPath: path.join(home, '.docker') },
  )
  const onWindows = await discoverEngine({ ...surroundings, platform: 'win32' })
  assert.deepEqual(onWindows, { host: 'npipe:////./pipe/docker_engine' })
})

test('a bad setting is refused with its field', async (t) => {
  const { environment, stop } = await startService()
  t.after(stop)
  const config = { name: 'docker', kind: 'docker', image: 'busybox', host: `unix://${temporaryFolder()}/none` }
  const mount = { source: '/data', target: '/data' }
  const cases = {
    image: ['', '../containers/json', 'a/../b', 'a?all=1', 'a&tag=b', 'a b', 'x'.repeat(401)],
    host: ['ssh://me@nas'],
    certPath: ['certificates'],
    root: ['work', '~/work', '/', '/a/..', '/.chatluna-environment/state', `/${'x'.repeat(1024)}`],
    user: ['a b', ':1'],
    memoryMb: [31, 1.5],
    cpus: [0],
    pids: [31, -1],
    mounts: [
      [{ ...mount, source: './data' }], [{ ...mount, target: 'data' }], [mount, { ...mount, target: '/data/' }],
      [{ ...mount, readOnly: false }], Array.from({ length: 17 }, (_, index) => ({ ...mount, target: `/${index}` })),
    ],
  }
  for (const [field, values] of Object.entries(cases)) {
    for (const value of values) {
      const expected = { code: 'INVALID', field: new RegExp(`^${field}`) }
      await assert.rejects(environment.save({ ...config, [field]: value }), expected, JSON.stringify(value))
    }
  }
})
