// A real SSH server on loopback. It runs in its own mount and PID namespaces, with its own accounts and homes,
// so the host's accounts are never touched, many can run at once, and stopping one ends all that it started.
const { execFile, spawn } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const os = require('node:os')
const path = require('node:path')
const { promisify } = require('node:util')

const run = promisify(execFile)
const ORDINARY_UID = 41000
const START_ATTEMPTS = 5
const PAM_PASSWORD = 'auth required pam_unix.so nodelay'

const quote = (text) => `'${text.replaceAll('\'', '\'\\\'\'')}'`
const lines = (list) => list.map((line) => `${line}\n`).join('')
const fingerprintIn = (text) => /SHA256:\S+/.exec(text)[0]

const folders = new Set()
process.on('exit', () => folders.forEach(removeFolder))

function removeFolder(folder) {
  folders.delete(folder)
  fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
}

/** Makes a key pair with ssh-keygen. `options` are further arguments, such as `['-m', 'PEM']`. */
async function generateKey(file, { type = 'ed25519', passphrase = '', options = [] } = {}) {
  const size = type === 'rsa' ? ['-b', '2048'] : []
  const { stdout } = await run('ssh-keygen', ['-t', type, ...size, '-N', passphrase, '-C', '', '-f', file, ...options])
  return {
    file,
    privateKey: fs.readFileSync(file, 'utf8'),
    publicKey: fs.readFileSync(`${file}.pub`, 'utf8'),
    fingerprint: fingerprintIn(stdout),
  }
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

const SERVERS = {
  openssh: {
    ready: /Server listening on/,
    makeHostKey: async (file, type) => (await generateKey(file, { type })).fingerprint,
    command({ folder, port, hostKeyFiles, authorizedKeys, settings }) {
      const file = path.join(folder, 'sshd_config')
      const all = {
        ListenAddress: `127.0.0.1:${port}`,
        AuthorizedKeysFile: authorizedKeys,
        PidFile: 'none',
        StrictModes: 'no',
        PermitRootLogin: 'yes',
        KbdInteractiveAuthentication: 'no',
        MaxStartups: 100,
        LogLevel: 'VERBOSE',
        ...settings,
      }
      const entries = [...hostKeyFiles.map((key) => ['HostKey', key]), ...Object.entries(all)]
      fs.writeFileSync(file, lines(entries.map((entry) => entry.join(' '))))
      return [process.env.TEST_SSHD ?? '/usr/sbin/sshd', '-D', '-e', '-f', file]
    },
  },
  dropbear: {
    ready: /Not backgrounding/,
    makeHostKey: async (file, type) => fingerprintIn((await run('dropbearkey', ['-t', type, '-f', file])).stdout),
    command: ({ folder, port, hostKeyFiles }) => [
      '/usr/sbin/dropbear', '-F', '-E', '-p', `127.0.0.1:${port}`, '-P', path.join(folder, 'dropbear.pid'),
      ...hostKeyFiles.flatMap((key) => ['-r', key]),
    ],
  },
}

/** Writes the files that replace those of /etc, and returns the commands that mount them. */
async function writeAccounts(folder, { username, uid, home, shell, password, pam = [PAM_PASSWORD] }) {
  const { stdout: hash } = await run('perl', ['-e', 'print crypt($ARGV[0], q($6$loopback$))', password])
  const system = ['sshd:x:100:65534::/run/sshd:/usr/sbin/nologin', 'nobody:x:65534:65534::/:/usr/sbin/nologin']
  if (uid !== 0) system.push('root:x:0:0::/nonexistent:/usr/sbin/nologin')
  const files = {
    'passwd': [`${username}:x:${uid}:${uid}::${home}:${shell}`, ...system],
    'shadow': [`${username}:${hash}:19000::::::`],
    'group': [`${username}:x:${uid}:`, 'nogroup:x:65534:'],
    'shells': [shell],
    'pam.d/sshd': [...pam, 'account required pam_unix.so', 'session required pam_permit.so'],
  }
  return Object.entries(files).map(([name, content]) => {
    const file = path.join(folder, 'etc', name)
    fs.mkdirSync(path.dirname(file), { recursive: true })
    fs.writeFileSync(file, lines(content), { mode: name === 'shadow' ? 0o600 : 0o644 })
    return `mount --bind ${quote(file)} /etc/${name}`
  })
}

/** Returns the command that leaves BusyBox's applets as the only programs. */
async function installBusybox(folder) {
  const bin = path.join(folder, 'bin')
  fs.mkdirSync(bin)
  fs.copyFileSync('/usr/bin/busybox', path.join(bin, 'busybox'))
  const applets = (await run('busybox', ['--list'])).stdout.split('\n').filter((name) => name && name !== 'busybox')
  for (const applet of applets) fs.symlinkSync('busybox', path.join(bin, applet))
  return `mount --bind ${quote(bin)} /usr/bin`
}

/** Resolves once the server listens, or to nothing if another process took the port first. */
async function launch(script, ready) {
  const namespaces = ['unshare', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc']
  const child = spawn('setpriv', ['--pdeathsig', 'KILL', ...namespaces, 'sh', '-ec', script], {
    env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  let log = ''
  const closed = once(child, 'close')
  const listening = new Promise((resolve) => {
    child.stderr.setEncoding('utf8').on('data', (text) => {
      log += text
      if (ready.test(log)) resolve(true)
    })
  })
  if (await Promise.race([listening, closed.then(() => false)])) return { child, closed, log: () => log }
  if (!/Address already in use/.test(log)) throw new Error(`The SSH server did not start (it needs root):\n${log}`)
}

/**
 * @param {object} [options]
 * @param {'openssh' | 'dropbear'} [options.server]
 * @param {string} [options.username] `root`, or any other name for an ordinary account.
 * @param {string} [options.shell] The login shell's path.
 * @param {string} [options.password]
 * @param {string[]} [options.hostKeys] Key types.
 * @param {Record<string, string | number>} [options.settings] Lines of sshd_config, for OpenSSH.
 * @param {string[]} [options.pam] PAM's `auth` rules, for OpenSSH with `UsePAM yes`.
 * @param {boolean} [options.busybox] No programs but BusyBox's.
 * @param {boolean} [options.homeless] The home folder does not exist. For OpenSSH.
 * @param {(paths: { folder: string, home: string }) => string[]} [options.prepare] Shell commands to run in the
 *   server's namespaces before it starts, such as mounts.
 */
async function startSshd(options = {}) {
  const { server = 'openssh', username = 'tester', hostKeys = ['ed25519'], busybox, homeless } = options
  const { shell = busybox ? '/bin/sh' : '/bin/bash', password = randomBytes(12).toString('hex') } = options
  const uid = username === 'root' ? 0 : ORDINARY_UID
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'sshd-')))
  folders.add(folder)
  fs.chmodSync(folder, 0o755)

  /** Makes a folder, and its parents, that the account owns. */
  function makeFolder(...names) {
    return names.reduce((parent, name) => {
      const made = path.join(parent, name)
      fs.mkdirSync(made, { recursive: true, mode: 0o755 })
      fs.chownSync(made, uid, uid)
      return made
    }, folder)
  }

  const home = homeless ? path.join(folder, 'missing') : makeFolder('home')
  const workspace = makeFolder('data', 'work')
  const temp = makeFolder('var-tmp')
  const authorizedKeys = path.join(homeless ? folder : makeFolder('home', '.ssh'), 'authorized_keys')
  const authorize = (publicKey) => fs.appendFileSync(authorizedKeys, publicKey, { mode: 0o644 })
  const key = await generateKey(path.join(folder, 'client-key'))
  authorize(key.publicKey)

  const hostKeyFiles = hostKeys.map((type) => path.join(folder, `host-key-${type}`))
  const fingerprints = Object.fromEntries(await Promise.all(
    hostKeys.map(async (type, index) => [type, await SERVERS[server].makeHostKey(hostKeyFiles[index], type)]),
  ))
  const setup = [
    ...await writeAccounts(folder, { username, uid, home, shell, password, pam: options.pam }),
    'mount -t tmpfs -o mode=755 tmpfs /run',
    'mkdir /run/sshd',
    // Builds other than Debian's separate privileges in /var/empty.
    ...process.env.TEST_SSHD ? ['mount -t tmpfs -o mode=755 tmpfs /var', 'mkdir /var/empty /var/tmp'] : [],
    `mount --bind ${quote(temp)} /var/tmp`,
    ...options.prepare?.({ folder, home }) ?? [],
    ...busybox ? [await installBusybox(folder)] : [],
  ]

  let running
  let port = 0
  async function start(choosePort) {
    for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
      port = await choosePort()
      const { settings } = options
      const command = SERVERS[server].command({ folder, port, hostKeyFiles, authorizedKeys, settings })
      // The shell stays as PID 1, which reaps orphans.
      const started = await launch(lines([...setup, command.map(quote).join(' '), 'exit']), SERVERS[server].ready)
      if (started) return started
    }
    throw new Error('The SSH server found no free port')
  }
  async function kill() {
    running.child.kill('SIGKILL')
    await running.closed
  }
  running = await start(freePort)

  return {
    /** A MachineConfig that logs in with a pasted key. No host key is pinned. */
    config: {
      name: 'ssh', kind: 'ssh', host: '127.0.0.1', port, username, root: workspace, privateKey: key.privateKey,
    },
    port,
    uid,
    password,
    key,
    /** By key type. */
    fingerprints,
    // These paths are the same on the host and on the server, except that `temp` is the server's /var/tmp.
    folder,
    home,
    workspace,
    temp,
    makeFolder,
    authorize,
    log: () => running.log(),
    /** Kills the server and all that it started, awaits `meanwhile`, and starts it again on the same port. */
    async restart(meanwhile) {
      await kill()
      await meanwhile()
      running = await start(() => port)
    },
    async stop() {
      await kill()
      removeFolder(folder)
    },
  }
}

module.exports = { startSshd, generateKey, freePort }
