// Speaks src/wire/frame.h to a runner that the test starts itself, so that the test can choose its
// account, environment and kernel. It grants no credit, so a call's output must stay under 512 KiB.
const { spawn } = require('node:child_process')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { platform, prebuilds } = require('../../js/native')

const MARKER = '\x01chatluna-environment runner\n'
const HEADER_BYTES = 9
const FRAME = { request: 1, data: 2, end: 3, reply: 6, failure: 7, open: 10 }
const STREAM_BIT = 0x80000000
const STREAM_METHODS = ['job.wait', 'job.attach']

function encodeFrame(type, id, text = '') {
  const header = Buffer.alloc(HEADER_BYTES, type)
  header.writeUInt32BE(id, 1)
  header.writeUInt32BE(Buffer.byteLength(text), 5)
  return Buffer.concat([header, Buffer.from(text)])
}

function readFrames(stream, onFrame) {
  let pending = Buffer.alloc(0)
  let offset = MARKER.length
  stream.on('data', (chunk) => {
    pending = Buffer.concat([pending, chunk])
    while (pending.length >= offset + HEADER_BYTES) {
      const end = offset + HEADER_BYTES + pending.readUInt32BE(offset + 5)
      if (pending.length < end) return
      onFrame(pending[offset], pending.readUInt32BE(offset + 1), pending.subarray(offset + HEADER_BYTES, end))
      pending = pending.subarray(end)
      offset = 0
    }
  })
}

/** Copies the runner into a folder, as a backend would, and returns its path. A sanitized run has a `local` build. */
function installRunner(folder, { sanitized = true } = {}) {
  const program = path.join(folder, 'runner')
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  const build = sanitized && fs.existsSync(path.join(prebuilds, 'runner/local')) ? 'local' : platform
  fs.copyFileSync(path.join(prebuilds, 'runner', build), program)
  return program
}

/**
 * The runner ends with the test.
 * @param {import('node:test').TestContext} t
 * @param {string[]} commandLine up to the runner's path
 * @param {object} session the parameters of `hello`
 * @param {import('node:child_process').SpawnOptions} [options]
 */
async function startRunner(t, [program, ...args], session, options) {
  const child = spawn(program, [...args, 'serve'], { stdio: ['pipe', 'pipe', 'inherit'], ...options })
  const calls = [undefined]
  const closed = once(child, 'close').then(() => calls.forEach((call) => call?.reject(new Error('the runner ended'))))
  t.after(() => child.stdin.destroy() && closed)

  readFrames(child.stdout, (type, id, payload) => {
    const call = calls[id % STREAM_BIT]
    if (type === FRAME.data) call.chunks.push(payload)
    if (type === FRAME.reply) call.resolve({ reply: JSON.parse(payload), output: Buffer.concat(call.chunks) })
    if (type === FRAME.failure) call.reject(Object.assign(new Error(), JSON.parse(payload)))
  })

  const call = (request, input) => new Promise((resolve, reject) => {
    const isStream = STREAM_METHODS.includes(request.method)
    const id = calls.push({ resolve, reject, chunks: [] }) - 1 + (isStream ? STREAM_BIT : 0)
    const data = input ? [encodeFrame(FRAME.data, id, input)] : []
    child.stdin.write(Buffer.concat([
      encodeFrame(isStream ? FRAME.open : FRAME.request, id, JSON.stringify(request)),
      ...data,
      encodeFrame(FRAME.end, id),
    ]))
  })

  async function exec({ command, ...options }) {
    const request = { method: 'exec', conversation: 'first', scriptBytes: Buffer.byteLength(command), ...options }
    const { reply, output } = await call(request, command)
    const split = reply.stdout.head + reply.stdout.tail
    return { ...reply, stdout: output.toString('utf8', 0, split), stderr: output.toString('utf8', split) }
  }

  const { reply: facts } = await call({ method: 'hello', scope: 'test', ...session })
  return { child, facts, call, exec }
}

module.exports = { installRunner, startRunner }
