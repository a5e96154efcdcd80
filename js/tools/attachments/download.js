// Fetches an attachment from where its platform says that it is. No error repeats an address: it may hold a token.
const { platformOf } = require('../../chat/platforms')
const { environmentError, isEnvironmentError } = require('../../errors')
const { limited, maxTransferBytes } = require('./limit')
const { request } = require('./request')

/** @import { Attachment, Source } from '../../chat/platforms/types' */
/** @import { Call } from '../types' */
/** @typedef {{ chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>, size?: number }} Body */

const BROKE_OFF = 'the download failed or broke off'

/**
 * @param {Source} source
 * @param {Call} call
 * @param {AbortSignal} signal
 * @returns {Promise<Body>}
 */
async function open(source, { ctx, session }, signal) {
  if ('chunks' in source) return source
  const { address, http = ctx.get('http') } = source
  const inline = /^(?:data:[^,]*;base64,|base64:\/\/)/.exec(address)
  if (inline) return { chunks: [Buffer.from(address.slice(inline[0].length), 'base64')] }
  if (!/^(?:https?|internal):/i.test(address)) throw environmentError('IO', 'the chat platform gave no web address for it')
  if (!http) throw environmentError('IO', 'Koishi\'s http plugin is off, and an operator has to turn it on')
  // Satori's scheme for files that only the adapter can fetch.
  if (/^internal:/i.test(address)) return { chunks: [new Uint8Array((await http.file(address)).data)] }
  const settings = [...Object.values(session.bot.config ?? {}), http.config.endpoint, ctx.get('server')?.config.selfUrl]
  const configured = settings.filter((value) => typeof value === 'string')
  const { status, headers, data } = await request({ ctx, http, signal }, address, configured)
  if (status === 200) return { chunks: data, size: Number(headers.get('content-length')) }
  throw environmentError('IO', `the server answered ${status}. The file may have expired; ask for it again`)
}

/**
 * Opens the first source that works. Otherwise it throws the last error that names a cause.
 * @param {Attachment} attachment
 * @param {Call} call
 * @param {AbortSignal} signal
 */
async function find(attachment, call, signal) {
  const { session } = call
  let failure = environmentError('IO', BROKE_OFF)
  for (const lookUp of platformOf(session.bot).lookUps(attachment, session)) {
    if (signal.aborted) break
    try {
      const source = await lookUp()
      if (source) return await open(source, call, signal)
    } catch (error) {
      if (isEnvironmentError(error)) failure = error
    }
  }
  throw failure
}

/**
 * @param {Attachment} attachment
 * @param {Call} call
 * @param {AbortSignal} signal Must abort once the caller has finished, which frees the connection.
 * @param {(size: number) => unknown} [onSize] Hears the size, if the server gives one.
 * @returns {AsyncGenerator<Uint8Array>}
 */
async function* download(attachment, call, signal, onSize) {
  const maxBytes = maxTransferBytes(call.config)
  const tooLarge = () => environmentError('LIMIT', `it is over the limit of ${call.config.maxTransferMb} MB`)
  try {
    if (Number(attachment.size) > maxBytes) throw tooLarge()
    const { chunks, size = 0 } = await find(attachment, call, signal)
    if (size > maxBytes) throw tooLarge()
    if (size) onSize?.(size)
    yield* limited(chunks, maxBytes, tooLarge)
  } catch (error) {
    const { code, message } = isEnvironmentError(error) ? error : environmentError('IO', BROKE_OFF)
    throw environmentError(code, `The attachment could not be fetched: ${message}. Nothing was saved.`)
  }
}

module.exports = { download }
