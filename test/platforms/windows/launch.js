// node launch.js ARGUMENTS
// Runs the Windows Node, under the name that Koishi Desktop gives it. The server that TEST_SERVER names runs
// on Linux meanwhile, and is described to the tests in TEST_SERVER_DETAILS.
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { makeCertificate } = require('../../support/certificate')
const { startDockerd } = require('../../support/dockerd')
const { startE2b } = require('../../support/e2b')
const { startSshd } = require('../../support/sshd')
const { startProxy } = require('../../support/tcp-proxy')
const { startShellServer } = require('./shell-server')
const { WINE } = require('./wine')

const SERVERS = {
  none: () => ({ details: {}, stop() {} }),
  shell: startShellServer,
  async ssh() {
    const { config, stop } = await startSshd()
    return { details: { config }, stop }
  },
  async e2b() {
    const { file, tls } = makeCertificate('DNS:localhost,IP:127.0.0.1')
    const { config, stop } = await startE2b({ tls })
    return { details: { config, certificate: file }, stop }
  },
  async docker() {
    const engine = await startDockerd()
    const proxy = await startProxy({ path: engine.socket })
    const details = { config: engine.config, port: proxy.port }
    return { details, stop: () => Promise.all([proxy.stop(), engine.stop()]) }
  },
}

async function launch() {
  const server = await SERVERS[process.env.TEST_SERVER ?? 'none']()
  // Under Wine, Node cannot print to a pipe of Linux.
  const log = path.join(process.env.WINEPREFIX, `output-${process.pid}`)
  const output = fs.openSync(log, 'a')
  const windows = spawn(WINE, ['C:\\koishi.exe', ...process.argv.slice(2)], {
    env: { ...process.env, TEST_SERVER_DETAILS: JSON.stringify(server.details) },
    stdio: ['ignore', output, output],
  })
  const printer = spawn('tail', ['--lines=+1', '--follow', `--pid=${windows.pid}`, log], { stdio: 'inherit' })
  process.on('SIGTERM', () => windows.kill('SIGKILL'))
  const [[status]] = await Promise.all([once(windows, 'exit'), once(printer, 'exit')])
  await server.stop()
  process.exitCode = status ?? 1
}

launch()
