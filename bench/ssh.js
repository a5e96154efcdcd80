// SSH beside the `ssh2` package and OpenSSH's ControlMaster, against one OpenSSH server.
// `ssh2` has no-delay and an open SFTP session. Its write, unlike ours, is neither atomic nor flushed.
const assert = require('node:assert/strict')
const { execFile, spawn } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { pipeline } = require('node:stream/promises')
const { promisify } = require('node:util')
const { Client } = require('ssh2')
const { startService, until } = require('../test/support/service')
const { generateKey, startSshd } = require('../test/support/sshd')
const { startDelayProxy } = require('./delay-proxy')
const {
  LARGE_TRANSFERS, figure, longestStall, measure, report, speedup, stallTarget, typicalLongestStall,
} = require('./measure')

/** @import { Environment, Machine, SshConfig } from '..' */
/** @import { Row } from './measure' */
/** @typedef {Record<'ours' | 'ssh2' | 'ControlMaster', number>} Medians */
/** @typedef {Awaited<ReturnType<typeof startSshd>>} Sshd */

const SMALL = randomBytes(4096)
const LARGE_BYTES = 64 * 1024 * 1024
const OPTIONS = ['BatchMode=yes', 'IdentityAgent=none', 'StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null']

/** @param {string} file */
const assertWhole = async (file) => assert.equal((await fs.promises.stat(file)).size, LARGE_BYTES)

/**
 * What each contender does. `remote` is a name in the workspace, and `local` a path on this side.
 * @typedef {object} Contender
 * @property {() => Promise<unknown>} command
 * @property {(remote: string) => Promise<Uint8Array>} read
 * @property {(remote: string, bytes: Buffer) => Promise<unknown>} write
 * @property {(remote: string, local: string) => Promise<unknown>} download
 * @property {(local: string, remote: string) => Promise<unknown>} upload
 * @property {() => unknown} close
 */

/**
 * @param {Environment} environment
 * @param {SshConfig} config
 * @returns {Promise<Contender>}
 */
async function connectOurs(environment, config) {
  await environment.save(config)
  const machine = await environment.open(config.name, 'bench')
  return {
    command: () => machine.exec({ command: 'true' }),
    read: (remote) => machine.read(remote),
    write: (remote, bytes) => machine.write(remote, bytes),
    download: (remote, local) => pipeline(machine.readStream(remote), fs.createWriteStream(local)),
    upload: (local, remote) => machine.write(remote, fs.createReadStream(local)),
    close: () => environment.remove(config.name),
  }
}

/**
 * @param {SshConfig} config
 * @returns {Promise<Contender>}
 */
async function connectSsh2({ host, port, username, privateKey, root }) {
  const client = new Client().connect({ host, port, username, privateKey })
  await once(client, 'ready')
  client.setNoDelay(true)
  const sftp = await promisify(client.sftp).call(client)
  /** @type {(method: string, ...args: unknown[]) => Promise<Buffer>} */
  const call = (method, ...args) => promisify(sftp[method]).apply(sftp, args)
  return {
    command: async () => once((await promisify(client.exec).call(client, 'true')).resume(), 'close'),
    read: (remote) => call('readFile', `${root}/${remote}`),
    write: (remote, bytes) => call('writeFile', `${root}/${remote}`, bytes),
    download: (remote, local) => call('fastGet', `${root}/${remote}`, local),
    upload: (local, remote) => call('fastPut', local, `${root}/${remote}`),
    close: () => client.end(),
  }
}

/**
 * @param {SshConfig} config
 * @param {Sshd} sshd
 * @param {string[]} [route] Options that lead through a jump host.
 * @returns {Promise<Contender>}
 */
async function connectControlMaster({ host, port, username, root }, sshd, route = ['-F', 'none']) {
  const socket = path.join(sshd.folder, `control-${randomBytes(4).toString('hex')}`)
  const target = [
    ...route, '-i', sshd.key.file, '-S', socket, '-p', String(port), ...OPTIONS.map((option) => `-o${option}`),
    `${username}@${host}`,
  ]
  const master = spawn('ssh', ['-M', '-N', ...target], { stdio: 'ignore' })
  await until(() => fs.existsSync(socket), 'the control socket')

  /** @type {(command: string, input?: Buffer) => Promise<Buffer>} */
  async function ssh(command, input) {
    const running = promisify(execFile)('ssh', [...target, command], { encoding: 'buffer' })
    running.child.stdin?.end(input)
    return (await running).stdout
  }
  /** @type {(command: string, local: string, flags: 'r' | 'w') => Promise<void>} */
  async function sshWithFile(command, local, flags) {
    const file = fs.openSync(local, flags)
    const child = spawn('ssh', [...target, command], { stdio: flags === 'r' ? [file, 'ignore'] : ['ignore', file] })
    fs.closeSync(file)
    assert.deepEqual(await once(child, 'exit'), [0, null])
  }
  return {
    command: () => ssh('true'),
    read: (remote) => ssh(`cat ${root}/${remote}`),
    write: (remote, bytes) => ssh(`cat >${root}/${remote}`, bytes),
    download: (remote, local) => sshWithFile(`cat ${root}/${remote}`, local, 'w'),
    upload: (local, remote) => sshWithFile(`cat >${root}/${remote}`, local, 'r'),
    close: () => master.kill(),
  }
}

/**
 * @param {Environment} environment
 * @param {Sshd} sshd
 * @param {number} port
 */
async function compare(environment, sshd, port) {
  const config = /** @type {SshConfig} */ ({ ...sshd.config, port })
  const [ours, ssh2, master] = [
    await connectOurs(environment, config), await connectSsh2(config), await connectControlMaster(config, sshd),
  ]
  /** @type {(work: (contender: Contender) => Promise<unknown>, options?: { rounds: number }) => Promise<Medians>} */
  const race = (work, options) => (
    measure({ ours: () => work(ours), ssh2: () => work(ssh2), ControlMaster: () => work(master) }, options)
  )
  const [source, copy] = [path.join(sshd.workspace, 'large'), path.join(sshd.folder, 'copy')]
  try {
    return {
      command: await race((each) => each.command()),
      write: await race((each) => each.write('small', SMALL)),
      read: await race(async (each) => assert.ok(SMALL.equals(await each.read('small')))),
      download: await race((each) => each.download('large', copy).then(() => assertWhole(copy)), LARGE_TRANSFERS),
      upload: await race((each) => (
        each.upload(source, 'uploaded').then(() => assertWhole(path.join(sshd.workspace, 'uploaded')))
      ), LARGE_TRANSFERS),
    }
  } finally {
    await Promise.all([ours, ssh2, master].map((each) => each.close()))
  }
}

/**
 * @param {string} work
 * @param {Medians} medians
 */
function besideFasterPeer(work, medians) {
  return speedup(work, medians, medians.ssh2 < medians.ControlMaster ? 'ssh2' : 'ControlMaster', 1)
}

/**
 * @param {Environment} environment
 * @param {Sshd} sshd
 */
async function speedRows(environment, sshd) {
  const proxy = await startDelayProxy(sshd.port)
  const far = await compare(environment, sshd, proxy.port).finally(proxy.stop)
  const near = await compare(environment, sshd, sshd.port)
  return [
    speedup('SSH command at 40 ms', far.command, 'ssh2', 1.7),
    speedup('SSH 4 KiB write at 40 ms', far.write, 'ssh2', 2.5),
    speedup('SSH 4 KiB read at 40 ms', far.read, 'ssh2', 3.5),
    speedup('SSH 64 MiB download at 40 ms', far.download, 'ssh2', 2),
    besideFasterPeer('SSH 64 MiB upload at 40 ms', far.upload),
    speedup('SSH command on loopback', near.command, 'ssh2'),
    speedup('SSH 4 KiB write on loopback', near.write, 'ssh2'),
    speedup('SSH 4 KiB read on loopback', near.read, 'ssh2'),
    besideFasterPeer('SSH 64 MiB download on loopback', near.download),
    besideFasterPeer('SSH 64 MiB upload on loopback', near.upload),
  ]
}

/**
 * @param {Environment} environment
 * @param {Sshd} sshd
 * @param {Sshd} jump
 * @param {number} port The jump host's.
 */
async function compareJumps(environment, sshd, jump, port) {
  // The ssh that `-J` starts gets no option but this file.
  const settings = path.join(jump.folder, 'ssh_config')
  fs.writeFileSync(settings, [...OPTIONS, `IdentityFile=${jump.key.file}`].join('\n'))
  await environment.save(/** @type {SshConfig} */ ({ ...jump.config, name: 'jump', port }))
  const config = /** @type {SshConfig} */ ({ ...sshd.config, name: 'behind', via: 'jump' })
  const route = ['-F', settings, '-J', `${jump.config.username}@127.0.0.1:${port}`]
  const [ours, master] = [await connectOurs(environment, config), await connectControlMaster(config, sshd, route)]
  const [source, copy] = [path.join(sshd.workspace, 'large'), path.join(sshd.folder, 'copy')]
  /** @type {(title: string, work: (each: Contender) => Promise<unknown>, options?: object) => Promise<Row>} */
  const race = async (title, work, options) => speedup(
    `SSH ${title} through a jump host at 40 ms`,
    await measure({ 'ours': () => work(ours), 'ssh -J': () => work(master) }, options),
    'ssh -J',
    0.8,
  )
  try {
    return [
      await race('command', (each) => each.command()),
      await race('64 MiB download', (each) => (
        each.download('large', copy).then(() => assertWhole(copy))
      ), LARGE_TRANSFERS),
      await race('64 MiB upload', (each) => (
        each.upload(source, 'uploaded').then(() => assertWhole(path.join(sshd.workspace, 'uploaded')))
      ), LARGE_TRANSFERS),
    ]
  } finally {
    await Promise.all([ours.close(), master.close()])
  }
}

/**
 * @param {Environment} environment
 * @param {Sshd} sshd
 */
async function jumpRows(environment, sshd) {
  const jump = await startSshd({ settings: { ForceCommand: '/bin/false' } })
  const proxy = await startDelayProxy(jump.port)
  try {
    return await compareJumps(environment, sshd, jump, proxy.port)
  } finally {
    await proxy.stop()
    await jump.stop()
  }
}

/**
 * @param {Machine} machine
 * @param {string} name
 * @param {() => Promise<unknown>} transfer
 */
async function transferRows(machine, name, transfer) {
  const timeCommand = async () => (await measure({ ours: () => machine.exec({ command: 'true' }) })).ours
  const stall = await typicalLongestStall(transfer)
  const idle = await timeCommand()
  const done = new AbortController()
  const transfers = (async () => {
    while (!done.signal.aborted) await transfer()
  })()
  const busy = await timeCommand().finally(() => done.abort())
  await transfers
  return [
    figure(`Longest loop stall in an SSH ${name}`, stall, 'ms', await stallTarget()),
    { ...figure(`A command during an SSH ${name}`, busy - idle, 'ms more', { atMost: 20 }), medians: { idle, busy } },
  ]
}

/**
 * Run first, this has the process's first login, with the libraries' set-up.
 * @param {Environment} environment
 * @param {Sshd} sshd
 */
async function loopRows(environment, sshd) {
  const passphrase = 'slow to open'
  const { privateKey, publicKey } = await generateKey(path.join(sshd.folder, 'encrypted'), { passphrase })
  sshd.authorize(publicKey)
  const config = /** @type {SshConfig} */ ({ ...sshd.config, privateKey, passphrase })
  await environment.save(config)
  const loginStall = await longestStall(() => environment.test(config))
  const machine = await environment.open(config.name, 'bench')
  const source = path.join(sshd.workspace, 'large')
  return [
    figure('Longest loop stall in an SSH login with an encrypted key', loginStall, 'ms', await stallTarget()),
    ...await transferRows(machine, 'download', () => (
      pipeline(machine.readStream('large'), fs.createWriteStream('/dev/null'))
    )),
    ...await transferRows(machine, 'upload', () => machine.write('uploaded', fs.createReadStream(source))),
  ]
}

/** @returns {Promise<Row[]>} */
async function run() {
  const sshd = await startSshd({ settings: { Subsystem: 'sftp internal-sftp' } })
  const service = await startService()
  const environment = /** @type {Environment} */ (service.environment)
  try {
    fs.writeFileSync(path.join(sshd.workspace, 'large'), randomBytes(LARGE_BYTES))
    const loop = await loopRows(environment, sshd)
    return [...await speedRows(environment, sshd), ...await jumpRows(environment, sshd), ...loop]
  } finally {
    await service.stop()
    await sshd.stop()
  }
}

if (require.main === module) void report(run)

module.exports = { run }
