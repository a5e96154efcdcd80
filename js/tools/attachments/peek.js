// Fetches an attachment's start for a question, and holds the download to it.
/** @import { Excerpt } from '../../..' */
/** @import { Attachment } from '../../chat/platforms/types' */
/** @import { Call } from '../types' */
const { refusal } = require('../../policy/refusals')
const { withDeadline } = require('../../signals')
const { decodeFile } = require('../../text/encoding')
const { binaryType } = require('../../text/file-type')
const { MAX_EXCERPT } = require('../previews/excerpt')
const { download } = require('./download')

const PEEK_MS = 10_000

class PeekedAttachment {
  #attachment
  #call
  /** @type {Promise<Excerpt> | undefined} */
  #excerpt
  /** @type {{ head: Buffer, isCut: boolean } | undefined} */
  #shown

  /**
   * @param {Attachment} attachment
   * @param {Call} call
   */
  constructor(attachment, call) {
    this.#attachment = attachment
    this.#call = call
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Excerpt>}
   */
  async #fetchStart(signal) {
    const chunks = []
    let [length, size] = [0, this.#attachment.size]
    for await (const chunk of download(this.#attachment, this.#call, signal, (given) => (size ||= given))) {
      chunks.push(chunk)
      if ((length += chunk.length) > MAX_EXCERPT) break
    }
    const [head, isCut] = [Buffer.concat(chunks, Math.min(length, MAX_EXCERPT)), length > MAX_EXCERPT]
    this.#shown = { head, isCut }
    return { size: isCut ? size : length, ...!binaryType(head) && { text: decodeFile(head, {}).text, isCut } }
  }

  /**
   * Fails as the download would, if it is too large or gone. One that is slow is shown without its start.
   * @param {AbortSignal} signal
   */
  peek(signal) {
    return (this.#excerpt ??= withDeadline(signal, PEEK_MS, (limited) => this.#fetchStart(limited))
      .then((excerpt) => excerpt ?? { size: this.#attachment.size }))
  }

  /** @param {AbortSignal} signal As for `download`. */
  async* download(signal) {
    const { head = Buffer.alloc(0), isCut = true } = this.#shown ?? {}
    let at = 0
    for await (const chunk of download(this.#attachment, this.#call, signal)) {
      const expected = head.subarray(at, (at += chunk.length))
      const isSame = expected.equals(chunk.subarray(0, expected.length)) && (isCut || at <= head.length)
      if (!isSame) throw refusal('preview-changed')
      yield chunk
    }
    if (at < head.length) throw refusal('preview-changed')
  }
}

module.exports = { PeekedAttachment }
