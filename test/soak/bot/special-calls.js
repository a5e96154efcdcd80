// The calls to a machine that take or give what cannot cross between processes.
const { buffer } = require('node:stream/consumers')

const SLICE_BYTES = 100_000

async function* slicesOf(bytes) {
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) yield bytes.subarray(at, at + SLICE_BYTES)
}

/** Types the keys, and reads whole lines from the cursor until `awaited` has come or the job has ended. */
async function type({ machine }, id, { cursor, keys, awaited }) {
  const stream = machine.attachJob(id, { cursor })
  if (keys) stream.write(keys)
  let output = ''
  for await (const chunk of stream) {
    output += chunk
    if (awaited && output.includes(awaited) && output.endsWith('\n')) return { output, cursor: stream.cursor }
  }
  return { output, hasEnded: true }
}

async function copyFrom({ machine, open }, { source, from, to, cancelMs }) {
  const other = await open(source).catch((error) => Promise.reject(Object.assign(error, { atSource: true })))
  const signal = cancelMs === undefined ? undefined : AbortSignal.timeout(cancelMs)
  return machine.copy(from, to, { source: { machine: other }, signal })
}

/** Each is first given the machine, and a way to open another in the same conversation. */
const SPECIAL_CALLS = {
  readStream: ({ machine }, path) => buffer(machine.readStream(path)),
  writeStream: ({ machine }, path, bytes) => machine.write(path, slicesOf(bytes)),
  cancelledWrite: ({ machine }, path, bytes, ms) => machine.write(path, bytes, { signal: AbortSignal.timeout(ms) }),
  cancelledExec: ({ machine }, request, ms) => machine.exec(request, AbortSignal.timeout(ms)),
  sandboxId: ({ machine }) => machine.id,
  copyFrom,
  type,
}

module.exports = { SPECIAL_CALLS }
