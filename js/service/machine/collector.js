// Gathers a runner's output. The runner chooses the size of its chunks, and each costs some 200 bytes to keep.

const SMALL_BYTES = 1024
const MERGED_CHUNKS = 256

class Collector {
  length = 0
  /** @type {Buffer[]} */
  #chunks = []
  /** How many of the last chunks are small ones. */
  #smallCount = 0

  /** @param {Buffer} chunk */
  add(chunk) {
    this.length += chunk.length
    this.#chunks.push(chunk)
    this.#smallCount = chunk.length < SMALL_BYTES ? this.#smallCount + 1 : 0
    if (this.#smallCount < MERGED_CHUNKS) return
    this.#chunks.push(Buffer.concat(this.#chunks.splice(-MERGED_CHUNKS)))
    this.#smallCount = 0
  }

  /** All that was added since the last time. */
  take() {
    const chunks = this.#chunks.splice(0)
    this.length = this.#smallCount = 0
    return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)
  }
}

module.exports = { Collector }
