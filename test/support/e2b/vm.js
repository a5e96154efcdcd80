// What stands for a sandbox's VM: mount, PID and network namespaces. It sees the host's programs, and has its own
// home and temp folders, in memory. Its PID 1 ends when this process does, and takes everything with it.
// The user has sudo, as on E2B. That is the host's root, so a test must use it with care.
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const readline = require('node:readline')

const UID = 61000
const HOME = '/home/user'
const HOST_ENV = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' }
const USER_ENV = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME, USER: 'user', LOGNAME: 'user' }

// Bash reaps orphans while it waits for a line.
const INIT = `set -e
mount -t tmpfs tmpfs /run
mkdir -p /run/home/user /run/tmp /run/var/tmp /run/dev/shm
chmod 1777 /run/tmp /run/var/tmp /run/dev/shm
chown ${UID}:${UID} /run/home/user
mkdir /run/etc
printf 'root:x:0:0::/root:/bin/sh\\nuser:x:${UID}:${UID}::${HOME}:/bin/bash\\n' > /run/etc/passwd
printf 'Defaults !fqdn, !pam_acct_mgmt, !pam_session, !syslog\\nuser ALL=NOPASSWD: ALL\\n' > /run/etc/sudoers
chmod 440 /run/etc/sudoers
for place in /home /tmp /var/tmp /dev/shm /etc/passwd /etc/sudoers; do mount --bind /run$place $place; done
ip link set lo up
echo ready
save() { rm -rf /run/snapshot; mkdir /run/snapshot; cp -a --parents /run/home /run/tmp /run/var/tmp /run/snapshot; }
restore() { kill -s KILL -- -1; find /run/home /run/tmp /run/var/tmp -mindepth 1 -delete; cp -a /run/snapshot/run /; }
while read -r command; do $command 2> /dev/null || true; echo done; done`

// The outer shell stays outside the PID namespace. nsenter's own fork would stop itself along with its child.
const OUTER = 'exec 4>&2 2> /dev/null; (exec /bin/sh -c "$0" sh "$@" 2>&4 4>&-); exit'
const INNER = 'cd "$1" || exit; shift; echo $$ >&3; exec "$@" 3>&-'

function startVm() {
  const namespaces = ['--mount', '--net', '--pid', '--fork', '--kill-child', '--mount-proc']
  const init = spawn('unshare', [...namespaces, 'bash', '--norc', '-c', INIT], { env: HOST_ENV, cwd: '/' })
  const exited = once(init, 'close')
  const lines = readline.createInterface({ input: init.stdout })[Symbol.asyncIterator]()
  let log = ''
  init.stderr.on('data', (text) => log += text)
  init.stdin.on('error', () => {})

  const ready = lines.next().then(async ({ done }) => {
    if (!done) return
    await exited
    throw new Error(`A sandbox's namespaces could not be made (that needs root):\n${log}`)
  })
  let last = ready.catch(() => {})
  let isDestroyed = false
  /** One at a time, so that no process starts during a freeze. */
  function inTurn(task) {
    const result = last.then(() => isDestroyed ? undefined : task())
    last = result.catch(() => {})
    return result
  }

  const tellInit = (command) => inTurn(() => {
    init.stdin.write(`${command}\n`)
    return lines.next()
  })
  const signal = (name, pid) => tellInit(`kill -s ${name} -- ${pid}`)

  /** Resolves to `{ child, pid, closed }`, or to nothing if the folder is missing or the VM is gone. */
  const start = (command, { cwd = HOME, env = {} } = {}) => inTurn(async () => {
    const folder = `/proc/${init.pid}/ns`
    const enter = [`--mount=${folder}/mnt`, `--net=${folder}/net`, `--pid=${folder}/pid_for_children`, '--no-fork']
    const shell = ['/bin/sh', '-c', OUTER, INNER, cwd, ...command]
    const child = spawn('nsenter', [...enter, `--setuid=${UID}`, `--setgid=${UID}`, ...shell], {
      env: { ...USER_ENV, ...env },
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    })
    child.stdin.on('error', () => {})
    // Node drops what an ended child's streams hold unless they have a listener.
    for (const output of [child.stdout, child.stderr]) output.on('readable', () => {})
    const closed = once(child, 'close')
    const [pid] = await Promise.race([once(child.stdio[3], 'data'), once(child.stdio[3], 'end')])
    for (const output of [child.stdout, child.stderr]) output.removeAllListeners('readable')
    return pid && { child, pid: Number(pid), closed }
  })

  return {
    ready,
    start,
    signal,
    freeze: () => signal('STOP', -1),
    thaw: () => signal('CONT', -1),
    /** A snapshot holds the files alone, so going back to it ends every process. */
    save: () => tellInit('save'),
    restore: () => tellInit('restore'),

    /** Runs a shell script to its end. */
    async run(script, { args = [], input } = {}) {
      const started = await start(['/bin/sh', '-c', script, 'sh', ...args], { cwd: '/' })
      if (!started) return { status: 1, stdout: Buffer.alloc(0) }
      const chunks = []
      started.child.stdout.on('data', (chunk) => chunks.push(chunk)).resume()
      started.child.stderr.resume()
      started.child.stdin.end(input)
      const [status] = await started.closed
      return { status, stdout: Buffer.concat(chunks) }
    },

    /** Where the host finds one of its files, also while it is frozen. */
    hostPath: (file) => `/proc/${init.pid}/root${file}`,

    async destroy() {
      await inTurn(() => {
        isDestroyed = true
        init.stdin.end()
      })
      await exited
    },
  }
}

module.exports = { HOME, startVm }
