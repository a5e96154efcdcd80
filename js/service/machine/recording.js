// The option `record`, which every call that changes files takes.
const { z } = require('zod')

const MAX_BY_BYTES = 2048

/** @param {unknown} value */
function isSmallJson(value) {
  try {
    return Buffer.byteLength(JSON.stringify(value ?? null)) <= MAX_BY_BYTES
  } catch {
    // It has a circle or a BigInt, and is refused.
    return false
  }
}

const setId = z.string().regex(/^[a-z0-9]{1,32}$/, 'must be 1 to 32 of a-z and 0-9')

const by = z.unknown().refine(isSmallJson, `must be JSON of at most ${MAX_BY_BYTES} bytes`)
const recording = z.object({ id: setId, by, required: z.boolean().optional() })

module.exports = { by, recording, setId }
