/** @param {Required<import('../../..').Config>} config */
const maxTransferBytes = (config) => Math.floor(config.maxTransferMb * 1024 * 1024)

/**
 * Passes chunks on, until they are more than `maxBytes`.
 * @param {Iterable<Uint8Array> | AsyncIterable<Uint8Array>} chunks
 * @param {number} maxBytes
 * @param {() => Error} tooLarge
 */
async function* limited(chunks, maxBytes, tooLarge) {
  let total = 0
  for await (const chunk of chunks) {
    if ((total += chunk.length) > maxBytes) throw tooLarge()
    yield chunk
  }
}

module.exports = { limited, maxTransferBytes }
