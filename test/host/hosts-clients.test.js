// Real pip, npm, apt, git and curl, in a sandbox that has no network. It borrows the programs of the host.
const { setNames } = require('../support/own-network').enterOwnNetwork()
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { after, before, test } = require('node:test')
const { startDockerd } = require('../support/dockerd')
const { startHost } = require('../support/host')
const { startMirror } = require('../support/mirror')

const CA = '/etc/mirror.pem'
const CA_VARIABLES = ['PIP_CERT', 'NODE_EXTRA_CA_CERTS', 'GIT_SSL_CAINFO', 'CURL_CA_BUNDLE']
const EMPTY = [
  'var/lib/dpkg/status', 'var/lib/dpkg/updates/.keep', 'var/lib/dpkg/info/.keep', 'var/lib/apt/lists/partial/.keep',
  'var/cache/apt/archives/partial/.keep', 'var/log/apt/.keep', 'etc/apt/apt.conf.d/none', 'etc/apt/preferences.d/none',
]
let host, engine, mirror, member

before(async () => {
  [host, engine, mirror] = await Promise.all([
    startHost({ config: { foregroundMs: 300_000 } }), startDockerd(), startMirror(),
  ])
  setNames(Object.fromEntries(mirror.names.map((name) => [name, '127.0.0.1'])))
  const files = {
    ...Object.fromEntries(EMPTY.map((name) => [name, ''])),
    'etc/apt/sources.list': 'deb [trusted=yes] http://apt.example.com/ ./\n',
    [CA.slice(1)]: fs.readFileSync(mirror.certificate),
  }
  const borrowed = ['/usr', '/lib', '/lib64'].filter(fs.existsSync)
    .map((target) => ({ source: fs.realpathSync(target), target }))
  await host.environment.save({
    ...engine.config,
    image: await engine.makeImage('clients:test', { files }),
    authority: 1,
    mounts: [...borrowed, { source: path.resolve(process.execPath, '../..'), target: '/node' }],
    env: { ...Object.fromEntries(CA_VARIABLES.map((name) => [name, CA])), PATH: '/node/bin:/usr/sbin:/usr/bin:/bin' },
    allowAddresses: ['127.0.0.1'],
  })
  await host.environment.saveScene({ id: 'global', defaultMachine: 'docker', allowedMachines: ['docker'] })
  host.approveAll()
  member = await host.user('member', 1)
})

after(async () => {
  await host.stop()
  mirror.stop()
  await engine.stop()
})

/** The command, and the hosts that it meets one after another. */
const CLIENTS = {
  pip: [
    'pip3 install --retries 0 --target lib -i https://pip.example.com/simple greet && python3 lib/greet.py',
    'pip.example.com', 'files.example.com',
  ],
  npm: [
    'npm install --fetch-retries 0 --no-audit --registry https://npm.example.com greet && node node_modules/greet',
    'npm.example.com',
  ],
  apt: ['apt-get update && apt-get install -y greet && cat /greeting', 'apt.example.com'],
  git: ['git clone https://git.example.com/greet.git && cat greet/greeting', 'git.example.com'],
  curl: ['curl -fsS https://files.example.com/greeting', 'files.example.com'],
}

for (const [client, [command, ...needed]] of Object.entries(CLIENTS)) {
  test(`${client} is refused each host by name, and works once the model has asked for them`, async () => {
    for (const { id } of await host.environment.grants()) await host.environment.revokeGrant(id)
    let result = await member.call('machine_exec', { command })
    for (const name of needed) {
      assert.ok(result.includes(`The sandbox was refused these hosts: "${name}".`), result)
      assert.doesNotMatch(result, /^The command exited with code 0/)
      result = await member.call('machine_exec', { command, hosts: [name] })
    }
    assert.match(result, new RegExp(`^The command exited with code 0.*hello from ${client}`, 's'))
    assert.doesNotMatch(result, /\[Network\]/)
  })
}
