// The contract suite writes its commands for a Bourne shell, and Wine has none. So shell-relay.mjs stands in
// for one, and this runs its scripts on Linux, in the same folder. Each message is a line of JSON.
const { spawn } = require('node:child_process')
const { randomUUID } = require('node:crypto')
const { once } = require('node:events')
const net = require('node:net')
const { createInterface } = require('node:readline')

const onLinux = (windowsPath) => windowsPath.replaceAll('\\', '/').replace(/^C:/, `${process.env.WINEPREFIX}/drive_c`)

function runScript(socket, { script, cwd, env, stdin }) {
  const shell = spawn('bash', [onLinux(script)], {
    cwd: onLinux(cwd),
    env: { ...env, PATH: process.env.PATH },
    detached: true,
  })
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`)
  for (const name of ['stdout', 'stderr']) {
    shell[name].on('data', (bytes) => send({ [name]: bytes.toString('base64') }) || shell[name].pause())
    socket.on('drain', () => shell[name].resume())
  }
  shell.stdin.on('error', () => {}).end(stdin, 'base64')
  shell.on('error', (error) => socket.destroy(error))
  shell.on('close', (status) => send({ status: status ?? 1 }))
  socket.on('close', () => {
    if (shell.pid && shell.exitCode === null && shell.signalCode === null) process.kill(-shell.pid, 'SIGKILL')
  })
}

async function startShellServer() {
  const secret = randomUUID()
  const server = net.createServer({ noDelay: true }, (socket) => {
    socket.on('error', () => {})
    createInterface(socket).on('error', () => {}).once('line', (line) => {
      if (line.startsWith(secret)) runScript(socket, JSON.parse(line.slice(secret.length)))
      else socket.destroy()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { details: { port: server.address().port, secret }, stop: () => server.close() }
}

module.exports = { startShellServer }
