// The stand-in's envd and the proxy before it: processes and `/files`, for the default user alone.
// A route gives `[status, body?, headers?]`, or nothing once it has taken over the response.
const net = require('node:net')
const path = require('node:path')
const { problem } = require('./control')
const { HOME } = require('./vm')

const MAX_EVENT_BYTES = 32 * 1024
const END_OF_STREAM = 2
const SIGNALS = { SIGNAL_SIGKILL: ['KILL', 'killed'], SIGNAL_SIGTERM: ['TERM', 'terminated'] }

const rpcError = (status, code, message) => [status, { code, message }]
const isBefore = (version, gate) => version.localeCompare(gate, 'en', { numeric: true }) < 0
const locate = (file) => path.posix.resolve(HOME, file.replace(/^~(?=\/|$)/, HOME))

function envelope(message, flag = 0) {
  const json = Buffer.from(JSON.stringify(message))
  const header = Buffer.from([flag, 0, 0, 0, 0])
  header.writeUInt32BE(json.length, 1)
  return Buffer.concat([header, json])
}

/** Zero and false are left out, as in all of envd's JSON. */
function endEvent(status, signalName) {
  const wasSignalled = signalName && status > 128
  const text = wasSignalled ? `signal: ${signalName}` : `exit status ${status}`
  if (wasSignalled) return { exitCode: -1, status: text, error: text }
  return { exited: true, status: text, ...status && { exitCode: status, error: text } }
}

const isOpen = (response) => !response.destroyed && !response.writableEnded

/** A slow client blocks the process. Without a client, the output is lost. */
function forward(output, name, response) {
  output.on('data', (chunk) => {
    for (let start = 0; start < chunk.length && isOpen(response); start += MAX_EVENT_BYTES) {
      const data = { [name]: chunk.toString('base64', start, start + MAX_EVENT_BYTES) }
      if (!response.write(envelope({ event: { data } }))) output.pause()
    }
  }).resume()
  for (const event of ['drain', 'close']) response.on(event, () => output.resume())
}

async function Start({ sandbox, body, headers, response }) {
  if (headers['content-type'] !== 'application/connect+json' || body.readUInt32BE(1) !== body.length - 5) return [415]
  const { process: { cmd, args = [], envs, cwd = HOME }, stdin = true } = JSON.parse(body.subarray(5))
  sandbox.streams.add(response)
  response.on('close', () => sandbox.streams.delete(response))
  const env = { ...sandbox.request.envVars, ...envs }
  const started = await sandbox.vm.start([cmd, ...args], { cwd: locate(cwd), env })
  response.writeHead(200, { 'Content-Type': 'application/connect+json' })
  if (!started) {
    const error = { code: 'invalid_argument', message: `cwd '${cwd}' does not exist` }
    return void response.end(envelope({ error }, END_OF_STREAM))
  }

  const { child, pid, closed } = started
  sandbox.processes.set(pid, started)
  if (!stdin) child.stdin.end()
  response.write(Buffer.concat([envelope({ event: { start: { pid } } }), envelope({ event: { keepalive: {} } })]))
  forward(child.stdout, 'stdout', response)
  forward(child.stderr, 'stderr', response)
  const timeoutMs = Number(headers['connect-timeout-ms'])
  const killer = timeoutMs > 0 && setTimeout(() => {
    const error = { code: 'deadline_exceeded', message: 'context deadline exceeded' }
    response.end(envelope({ error }, END_OF_STREAM))
    void sandbox.vm.signal('KILL', pid)
  }, timeoutMs)
  void closed.then(([status]) => {
    clearTimeout(killer)
    sandbox.processes.delete(pid)
    if (!isOpen(response)) return
    const end = endEvent(status, started.signalName)
    response.end(Buffer.concat([envelope({ event: { end } }), envelope({}, END_OF_STREAM)]))
  })
}

async function SendInput({ process, json }) {
  const bytes = Buffer.from(json.input.stdin, 'base64')
  const error = await new Promise((resolve) => process.child.stdin.write(bytes, resolve))
  return error ? rpcError(500, 'internal', 'error writing to stdin') : [200, {}]
}

/** To that one process, not to its children. */
async function SendSignal({ sandbox, process, json }) {
  const [signal, name] = SIGNALS[json.signal]
  process.signalName = name
  await sandbox.vm.signal(signal, process.pid)
  return [200, {}]
}

async function upload({ sandbox, url, headers, body }) {
  const form = await new Response(body, { headers: { 'content-type': headers['content-type'] } }).formData()
  const input = Buffer.from(await form.get('file').arrayBuffer())
  const file = locate(url.searchParams.get('path') ?? form.get('file').name)
  const { status } = await sandbox.vm.run('mkdir -p "${1%/*}" && cat > "$1"', { args: [file], input })
  return status ? problem(500, 'error creating file') : [200, [{ name: path.basename(file), path: file, type: 'file' }]]
}

async function download({ sandbox, url }) {
  const { status, stdout } = await sandbox.vm.run('cat "$1"', { args: [locate(url.searchParams.get('path'))] })
  return status ? problem(404, 'path does not exist') : [200, stdout]
}

const health = () => [204]

const ROUTES = {
  'POST /process.Process/Start': Start,
  'POST /process.Process/SendInput': SendInput,
  'POST /process.Process/SendSignal': SendSignal,
  'POST /files': upload,
  'GET /files': download,
  'GET /health': health,
}

function refuseUser({ url, headers }, { envdVersion }) {
  const user = url.pathname === '/files'
    ? url.searchParams.get('username')
    : headers.authorization && atob(headers.authorization.replace('Basic ', '')).split(':')[0]
  const isKnown = user ? user === 'user' : !isBefore(envdVersion, '0.4.0')
  return isKnown ? undefined : rpcError(401, 'unauthenticated', 'invalid username')
}

/** The headers count only on a host that is the same for every sandbox. */
function sandboxIdOf({ headers }) {
  const { hostname } = new URL(`http://${headers.host}`)
  const isShared = hostname === 'localhost' || hostname.startsWith('sandbox.') || net.isIP(hostname)
  if (!isShared) return /^49983-([\w-]+)\./.exec(hostname)?.[1]
  return headers['e2b-sandbox-port'] === '49983' ? headers['e2b-sandbox-id'] : undefined
}

/** Names the call, and gives the function that answers it. */
function routeEnvd(call, service) {
  const route = ROUTES[`${call.method} ${call.url.pathname}`]
  function answer() {
    const id = sandboxIdOf(call)
    if (!id) return [400, 'Invalid host\n']
    const sandbox = service.sandboxes.get(id)
    if (sandbox?.state !== 'running') return problem(502, 'The sandbox was not found')
    if (route === health) return health()
    if (sandbox.token && call.headers['x-access-token'] !== sandbox.token) return problem(401, 'unauthorized access')
    if (!route) return rpcError(501, 'unimplemented', 'the stand-in lacks this call')
    const pid = call.json?.process?.pid
    const process = sandbox.processes.get(pid)
    if (pid && !process) return rpcError(404, 'not_found', `process with pid ${pid} not found`)
    return (!pid && refuseUser(call, service)) || route({ ...call, sandbox, process })
  }
  return { name: route?.name ?? 'unknown', answer }
}

module.exports = { envelope, routeEnvd }
