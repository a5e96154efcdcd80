// Fetches an attachment from the address that its adapter gave. No error repeats the address: it may hold a token.
const { environmentError, isEnvironmentError } = require('../../errors')
const { maxTransferBytes } = require('./limit')

/** @import { HTTP, Session } from 'koishi' */
/** @import { Call } from '../types' */
/** @import { Attachment } from './recent' */
/** @typedef {{ chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>, size: number }} Body `size` may be 0. */

/** @param {string} why */
const failure = (why) => environmentError('IO', `The attachment could not be fetched: ${why}. Nothing was saved.`)

/**
 * @param {Attachment} attachment
 * @param {Session} session
 * @returns {Promise<string>}
 */
async function addressOf({ source, oneBotFile }, { platform, bot, isDirect, userId, guildId }) {
  if (platform !== 'onebot' || !oneBotFile || /^https?:/i.test(source)) return source
  const { id, busId } = oneBotFile
  return isDirect ? bot.internal.getPrivateFileUrl(userId, id) : bot.internal.getGroupFileUrl(guildId, id, busId)
}

/**
 * @param {HTTP | undefined} http
 * @param {string} address
 * @param {AbortSignal} signal
 * @returns {Promise<Body>}
 */
async function open(http, address, signal) {
  const inline = /^(?:data:[^,]*;base64,|base64:\/\/)/.exec(address)
  if (inline) return { chunks: [Buffer.from(address.slice(inline[0].length), 'base64')], size: 0 }
  if (!/^(?:https?|internal):/i.test(address)) throw failure('the chat platform gave no web address for it')
  if (!http) throw failure('Koishi\'s http plugin is off, and an operator has to turn it on')
  // Satori's scheme for files that only the adapter can fetch.
  if (/^internal:/i.test(address)) return { chunks: [new Uint8Array((await http.file(address)).data)], size: 0 }
  const { status, headers, data } = await http(address, { responseType: 'stream', signal, validateStatus: () => true })
  if (status !== 200) throw failure(`the server answered ${status}. The link may have expired; ask for the file again`)
  return { chunks: data, size: Number(headers.get('content-length')) }
}

/**
 * @param {Attachment} attachment
 * @param {Call} call
 * @param {AbortSignal} signal Must abort once the caller has finished, which frees the connection.
 * @returns {AsyncGenerator<Uint8Array>}
 */
async function* download(attachment, { ctx, config, session }, signal) {
  /** @param {number} size */
  const checkSize = (size) => {
    if (size <= maxTransferBytes(config)) return
    throw environmentError('LIMIT', `The file is over the limit of ${config.maxTransferMb} MB. Nothing was saved.`)
  }
  try {
    const { chunks, size } = await open(ctx.get('http'), await addressOf(attachment, session), signal)
    checkSize(size)
    let received = 0
    for await (const chunk of chunks) {
      checkSize(received += chunk.length)
      yield chunk
    }
  } catch (error) {
    throw isEnvironmentError(error) ? error : failure('the download failed or broke off')
  }
}

module.exports = { download }
