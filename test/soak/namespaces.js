// The soak runs in PID, mount and network namespaces of its own. So it can see, kill and reach only what it
// started, and its small disk goes away with it.
const assert = require('node:assert/strict')
const { execFileSync, spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { temporaryFolder } = require('../support/service')

const INIT_NAME = 'soak-init'

// PID 1 takes everything with it, so it first gives the servers a minute to clean up after themselves.
const INIT = `trap : INT
ip link set lo up && "$@"
status=$?
for attempt in $(seq 600); do kill -0 -1 2> /dev/null || break; sleep 0.1; done
exit $status`

/** Resolves to the exit status of run.js. */
async function soakInNamespaces(plan) {
  const namespaces = ['--mount', '--net', '--pid', '--fork', '--kill-child', '--mount-proc']
  const command = [process.execPath, require.resolve('./run'), JSON.stringify(plan)]
  // The host's proxy is out of reach there.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)))
  const child = spawn('unshare', [...namespaces, 'sh', '-c', INIT, INIT_NAME, ...command], {
    env: { ...env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
    stdio: ['pipe', 'inherit', 'inherit'],
  })
  const [status] = await once(child, 'exit')
  return status ?? 1
}

/** Throws anywhere but in those namespaces. There, it ends this process when the one that made them ends. */
function joinNamespaces() {
  const init = fs.readFileSync('/proc/1/cmdline', 'utf8').split('\0')
  assert.ok(process.ppid === 1 && init.includes(INIT_NAME), 'start the soak with `npm run soak`')
  process.stdin.on('end', () => process.exit(1)).resume()
  process.on('SIGINT', () => process.exit(1))
}

/** Gives these names that address, in the soak's own hosts file. */
function setNames(names, address) {
  const file = path.join(temporaryFolder(), 'hosts')
  fs.writeFileSync(file, `127.0.0.1 localhost\n${address} ${names.join(' ')}\n`)
  execFileSync('mount', ['--bind', file, '/etc/hosts'])
}

module.exports = { joinNamespaces, setNames, soakInNamespaces }
