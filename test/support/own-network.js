// Gives a test file a network with no way out, whose only source of names is a hosts file. Needs root.
const { execFileSync, spawnSync } = require('node:child_process')
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')

const MOUNTS = 'for file in hosts nsswitch.conf; do mount --bind "$0/$file" "/etc/$file"; done; exec "$@"'

const ip = (words) => execFileSync('ip', words.split(' '))

const hostsFile = (names) => Object.entries({ localhost: '127.0.0.1', ...names })
  .flatMap(([name, addresses]) => [addresses].flat().map((address) => `${address} ${name}\n`)).join('')

function runAgainInside() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'own-network-'))
  fs.writeFileSync(path.join(folder, 'hosts'), hostsFile({}))
  fs.writeFileSync(path.join(folder, 'nsswitch.conf'), 'hosts: files\n')
  const inherited = Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name))
  const env = { ...Object.fromEntries(inherited), TEST_OWN_NETWORK: folder, RESOLV_MULTI: 'on' }
  const node = ['setpriv', '--pdeathsig', 'KILL', process.execPath, ...process.execArgv, ...process.argv.slice(1)]
  const { status } = spawnSync('unshare', ['--net', '--mount', 'sh', '-ec', MOUNTS, folder, ...node], {
    stdio: 'inherit', env,
  })
  fs.rmSync(folder, { recursive: true })
  // The rest of the file must not run here, and after process.exit() a sanitizer would report Node's own memory.
  process.once('uncaughtException', () => (process.exitCode = status ?? 1))
  throw new Error('the file has run inside its own network')
}

/**
 * Call it before all else: the first time, it runs the whole file again inside the network, and exits.
 * `setNames({ name: address or addresses })` replaces all names, and `addAddress` gives the host one more address.
 */
function enterOwnNetwork() {
  const folder = process.env.TEST_OWN_NETWORK ?? runAgainInside()
  ip('link set lo up')
  return {
    setNames: (names) => fs.writeFileSync(path.join(folder, 'hosts'), hostsFile(names)),
    addAddress: (address) => ip(`address add ${address} dev lo${address.includes(':') ? ' nodad' : ''}`),
  }
}

module.exports = { enterOwnNetwork }
