// A download in a sandbox through its link, beside the same download over Docker's bridge network.
// Each has its own copy of one server: on the bot's loopback, and on the bridge inside the private engine's network.
// On two cores the link is bound by processor time, of which the engine and its shim take the largest share. The stall
// is time that the bot waits for a core. Wider windows and a larger pipe do not help.
const assert = require('node:assert/strict')
const { execFileSync, spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { startDockerd } = require('../test/support/dockerd')
const { startService, temporaryFolder } = require('../test/support/service')
const { LARGE_TRANSFERS, figure, measure, report, speedup, stallTarget, typicalLongestStall } = require('./measure')

/** @import { Environment, Machine } from '..' */

const MIB = 1024 * 1024
const EXEC_HEADER_BYTES = 8
const SERVER = `
const chunk = Buffer.alloc(${MIB}, 'x')
const server = require('node:http').createServer(({ url }, reply) => {
  const count = Number(url.slice(1))
  reply.setHeader('content-length', count * chunk.length)
  require('node:stream').Readable.from(Array(count).fill(chunk)).pipe(reply)
}).listen(0, process.argv[1], () => console.log(server.address().port))
process.stdin.resume().on('end', () => process.exit())`

/**
 * It serves as many MiB as the path says.
 * @param {string} address
 * @param {string[]} prefix
 */
async function startServer(address, prefix = []) {
  const [program, ...words] = [...prefix, process.execPath, '-e', SERVER, address]
  const child = spawn(program, words, { stdio: ['pipe', 'pipe', 'inherit'] })
  const [port] = await once(child.stdout, 'data')
  return { host: `${address}:${Number(port)}`, stop: () => child.stdin.end() }
}

/**
 * @param {Machine} machine
 * @param {string} host
 */
const downloader = (machine, host) => async (/** @type {number} */ mib, /** @type {string} */ file) => {
  const { exitCode, stderr } = await machine.exec({ command: `wget -qO ${file} http://${host}/${mib}` })
  assert.equal(exitCode, 0, stderr)
}

/** @param {Machine} machine */
async function installRelay(machine) {
  const program = path.join(temporaryFolder(), 'relay')
  execFileSync('cc', ['-O2', '-static', '-D_GNU_SOURCE', '-o', program, path.join(__dirname, 'relay_floor.c')])
  await machine.write('relay', fs.readFileSync(program))
  await machine.exec({ command: 'chmod +x relay' })
}

/**
 * The same download with none of our code on its way: a pipe to an exec of the engine, and there relay_floor.c.
 * @param {Machine} machine
 * @param {any} container
 * @param {string} host
 */
async function openFloor(machine, container, host) {
  const exec = await container.exec({ Cmd: [`${machine.root}/relay`], AttachStdin: true, AttachStdout: true })
  const stream = await exec.start({ hijack: true, stdin: true })
  const port = Number((await once(stream, 'data'))[0].subarray(EXEC_HEADER_BYTES))
  const { hostname, port: serverPort } = new URL(`http://${host}`)
  return {
    /** @type {ReturnType<typeof downloader>} */
    async download(mib, file) {
      const server = net.connect(Number(serverPort), hostname)
      server.write(`GET /${mib} HTTP/1.0\r\n\r\n`)
      server.pipe(stream)
      await downloader(machine, `127.0.0.1:${port}`)(mib, `${file} -Y off`)
    },
    close: () => stream.end(),
  }
}

/**
 * @param {Machine} machine
 * @param {ReturnType<typeof downloader>} download
 */
async function strainRows(machine, download) {
  const before = process.memoryUsage.rss()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 5)
  const stallMs = await typicalLongestStall(() => download(512, '/dev/null')).finally(() => clearInterval(sampler))

  const command = { ours: () => machine.exec({ command: 'true' }) }
  const idle = await measure(command, { rounds: 51 })
  let isMeasuring = true
  async function keepDownloading() {
    while (isMeasuring) await download(512, '/dev/null')
  }
  const [busy] = await Promise.all([
    measure(command, { rounds: 51, warmUps: 10 }).finally(() => (isMeasuring = false)), keepDownloading(),
  ])
  return [
    figure("Downloading 1.5 GiB: growth of the bot's memory", (peak - before) / 1e6, 'MB', { atMost: 16 }),
    figure('Downloading 512 MiB: longest loop stall', stallMs, 'ms', await stallTarget()),
    figure('A command during a download', busy.ours - idle.ours, 'ms more', { atMost: 5 }),
  ]
}

async function run() {
  const engine = await startDockerd()
  const service = await startService()
  const enginePid = fs.readFileSync(path.join(engine.folder, 'namespaces'), 'utf8').trim()
  const servers = []
  try {
    const environment = /** @type {Environment} */ (service.environment)
    // The sandbox's no_proxy has 127.0.0.1, and the bot's keeps this run away from a real proxy.
    process.env.no_proxy = '*'
    const near = await startServer('127.0.0.2')
    servers.push(near)
    const config = /** @type {const} */ ({ ...engine.config, kind: 'docker', undo: false })
    await environment.save({ ...config, name: 'link', allowHosts: [near.host], allowAddresses: ['127.0.0.2'] })
    await environment.save({ ...config, name: 'bridge', network: true })
    const [linked, bridged] = [await environment.open('link', 'bench'), await environment.open('bridge', 'bench')]
    const { Gateway } = (await engine.docker.getContainer(bridged.id).inspect()).NetworkSettings.Networks.bridge
    const far = await startServer(Gateway, ['nsenter', `--net=/proc/${enginePid}/ns/net`])
    servers.push(far)

    const [ours, bridge] = [downloader(linked, near.host), downloader(bridged, far.host)]
    await installRelay(linked)
    /** @param {string} file */
    async function compare(file) {
      /** @type {Awaited<ReturnType<typeof openFloor>> | undefined} It serves one download. */
      let floor
      async function before() {
        floor?.close()
        floor = await openFloor(linked, engine.docker.getContainer(linked.id), near.host)
        LARGE_TRANSFERS.before()
      }
      return measure({
        ours: () => ours(64, file), bridge: () => bridge(64, file), floor: () => floor?.download(64, file),
      }, { ...LARGE_TRANSFERS, before }).finally(() => floor?.close())
    }
    const bytes = Buffer.alloc(64 * MIB)
    const write = () => linked.write('file', bytes)
    const onLink = await measure({ ours: () => ours(64, 'file'), write }, LARGE_TRANSFERS)
    const toFile = await compare('file')
    return [
      speedup('64 MiB download to a file', toFile, 'bridge', 0.5, toFile.floor),
      speedup('64 MiB download, discarded', await compare('/dev/null'), 'bridge'),
      speedup('64 MiB download, beside a write on the same link', onLink, 'write'),
      ...await strainRows(linked, ours),
    ]
  } finally {
    for (const server of servers) server.stop()
    await service.stop()
    await engine.stop()
  }
}

if (require.main === module) void report(run)

module.exports = { run }
