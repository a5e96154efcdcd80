// Preloaded into Node, it has the addon loaded by the program TEST_MUSL_HOST instead. host.c describes the messages.
const { execFileSync, spawn } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const readline = require('node:readline')
const { mock } = require('node:test')

// Before the plugin is loaded, which the next line does.
Object.defineProperty(process, 'arch', { value: process.env.TEST_ARCH })
const { temporaryFolder } = require('../../support/service')

// The addon's functions return at once, so calls and answers take pipes that block.
const fifos = ['calls', 'answers'].map((name) => path.join(temporaryFolder(), name))
execFileSync('mkfifo', fifos)
const host = spawn('sh', ['-c', `exec ${process.env.TEST_MUSL_HOST} <"$0" 3>"$1"`, ...fifos], {
  stdio: ['ignore', 'pipe', 'inherit'],
})
const [calls, answers] = [fs.openSync(fifos[0], 'w'), fs.openSync(fifos[1], 'r')]
host.unref()
host.stdout.unref()

const listeners = new Map()
let lastListener = 0

function encode(value) {
  if (value instanceof Uint8Array) return { hex: Buffer.from(value).toString('hex') }
  if (typeof value !== 'function') return value
  listeners.set(++lastListener, value)
  host.stdout.ref()
  return { listener: lastListener }
}

const decode = (value) => (value?.hex === undefined ? value ?? undefined : Buffer.from(value.hex, 'hex'))

readline.createInterface({ input: host.stdout }).on('line', (line) => {
  const [{ listener: id }, ...args] = JSON.parse(line)
  const listener = listeners.get(id)
  if (args[0] === 'done') listeners.delete(id)
  if (listeners.size === 0) host.stdout.unref()
  listener(...args.map(decode))
})

/** An answer is short enough to arrive in one piece. */
function readAnswer() {
  const buffer = Buffer.alloc(4096)
  const length = fs.readSync(answers, buffer)
  if (length === 0) throw new Error('the musl host has ended')
  const answer = JSON.parse(buffer.subarray(0, length))
  if (answer?.thrown) throw new TypeError(answer.thrown)
  return decode(answer)
}

function call(name, ...args) {
  fs.writeFileSync(calls, `${JSON.stringify([name, ...args.map(encode)])}\n`)
  return readAnswer()
}

// The plugin must choose the right addon by itself, from what it would see inside that program.
readAnswer()
const { readFileSync } = fs
mock.method(fs, 'readFileSync', (file, options) =>
  readFileSync(file === '/proc/self/maps' ? `/proc/${host.pid}/maps` : file, options))
mock.method(process, 'dlopen', (module, file) => {
  for (const name of call('load', file)) module.exports[name] = (...args) => call(name, ...args)
})
