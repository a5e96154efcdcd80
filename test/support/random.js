const { createHash } = require('node:crypto')

/** Numbers that depend on the seed alone, so that a failing property test can be run again. */
function seededRandom(seed) {
  let block = Buffer.alloc(0)
  let blocks = 0

  /** A whole number from 0 up to, but without, `limit`. */
  function below(limit) {
    if (!block.length) block = createHash('shake128', { outputLength: 4096 }).update(`${seed} ${blocks++}`).digest()
    const number = block.readUInt32BE()
    block = block.subarray(4)
    return number % limit
  }

  return { below, pick: (items) => items[below(items.length)] }
}

module.exports = { seededRandom }
