// The bot's process: Koishi with the plugin. It makes the calls that bot.js asks for, and judges nothing.
const fs = require('node:fs')
const { buffer } = require('node:stream/consumers')
const { addon } = require('../../js/native')
const { startService, until } = require('../support/service')

const SLICE_BYTES = 100_000

async function* slicesOf(bytes) {
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) yield bytes.subarray(at, at + SLICE_BYTES)
}

/** Those that take or give what cannot cross between processes. */
const SPECIAL_CALLS = {
  readStream: (machine, path) => buffer(machine.readStream(path)),
  writeStream: (machine, path, bytes) => machine.write(path, slicesOf(bytes)),
  cancelledWrite: (machine, path, bytes, ms) => machine.write(path, bytes, { signal: AbortSignal.timeout(ms) }),
  cancelledExec: (machine, request, ms) => machine.exec(request, AbortSignal.timeout(ms)),
}

async function main(baseDir) {
  const service = await startService({ baseDir })
  const environment = () => until(() => service.environment, 'the service')
  const methods = {
    async machine(name, conversation, method, ...args) {
      const machine = await (await environment()).open(name, conversation)
      return SPECIAL_CALLS[method]?.(machine, ...args) ?? machine[method](...args)
    },
    environment: async (method, ...args) => (await environment())[method](...args),
    reload: () => service.reload(),
    stop: () => service.stop(),
    measure() {
      for (let pass = 0; pass < 3; pass++) globalThis.gc()
      const { rss, heapUsed, external } = process.memoryUsage()
      const descriptors = fs.readdirSync('/proc/self/fd').length
      return { rss, heap: heapUsed + external, descriptors, ops: addon().liveOps() }
    },
  }
  process.on('message', async ({ id, method, args }) => {
    try {
      process.send({ id, value: await methods[method](...args) })
    } catch (error) {
      const { code, reason, message, stack } = error
      process.send({ id, error: { code, reason, message: code ? message : stack } })
    }
  })
  process.send({})
}

process.on('disconnect', () => process.exit())
void main(process.argv[2])
