// Files of any size, to and from a browser. Uploads go over the console's socket, where no proxy limits a body. A
// download is a link, since only then does a browser write to its disk as the bytes come.
/** @import { ServerResponse } from 'node:http' */
/** @import { Context } from 'koishi' */
/** @import { Services } from '../../chat' */
/** @import { EndpointTable, MethodTable } from '../types' */
const { randomBytes } = require('node:crypto')
const { posix } = require('node:path')
const { Duplex, PassThrough, Readable } = require('node:stream')
const { pipeline } = require('node:stream/promises')
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { INERT_HEADERS, answerNoLink } = require('../../tools/attachments/links')
const { shapes, statFile, visit } = require('./visit')

/** Not below the route of the links for chats, which operators expose. */
const ROUTE = '/chatluna-environment/page/download/'
const LINK_LIFE_MS = 30_000
const PROGRESS_EVERY_MS = 250
const MAX_PICTURE_BYTES = 32 * 1024 * 1024

/**
 * The first `size` bytes. It fails if there are fewer, or with `isWhole` more.
 * @param {AsyncIterable<Uint8Array>} chunks
 * @param {number} size
 * @param {{ isWhole?: boolean, onProgress?(done: number): void }} [options]
 */
async function* exactly(chunks, size, { isWhole, onProgress } = {}) {
  let done = 0
  for await (const chunk of chunks) {
    const part = chunk.subarray(0, size - done)
    done += isWhole ? chunk.length : part.length
    if (done > size) break
    yield part
    onProgress?.(done)
    if (done === size && !isWhole) return
  }
  if (done === size) return
  throw environmentError('IO', `the file no longer has ${size} bytes`, { reason: 'console.size-changed' })
}

/**
 * Gives the function that offers a link, and resolves to the response of the one request that the link is good for.
 * @param {Context} ctx
 */
function serveLinks(ctx) {
  /** @type {Map<string, { name: string, take(response: ServerResponse): void }>} */
  const offers = new Map()
  ctx.inject(['server'], ({ server }) => {
    server.get(`${ROUTE}:token`, async (koa) => {
      const offer = offers.get(koa.params.token)
      if (!offer || koa.method !== 'GET') return answerNoLink(koa)
      offers.delete(koa.params.token)
      koa.status = 200
      koa.attachment(offer.name.replace(/[\p{Cc}\p{Cf}\p{Co}\\]/gu, '_'))
      koa.set(INERT_HEADERS)
      koa.respond = false
      offer.take(koa.res)
      // The console answers whatever has no body by the time that this returns.
      await new Promise((resolve) => koa.res.on('close', resolve))
    })
  })

  /** @type {(name: string, announce: (link: string) => void, signal: AbortSignal) => Promise<ServerResponse>} */
  return function offer(name, announce, signal) {
    const token = randomBytes(24).toString('base64url')
    return new Promise((take, reject) => {
      const cancelled = environmentError('CANCELLED', 'the download was cancelled')
      if (signal.aborted) throw cancelled
      const withdraw = (/** @type {Error} */ error) => offers.delete(token) && reject(error)
      offers.set(token, { name, take })
      signal.addEventListener('abort', () => withdraw(cancelled))
      const unused = environmentError('TIMEOUT', 'the link was not fetched', { reason: 'console.link-unused' })
      ctx.setTimeout(() => withdraw(unused), LINK_LIFE_MS)
      announce(ROUTE + token)
    })
  }
}

/**
 * @param {Context} ctx
 * @param {Services} services
 */
function downloadMethods(ctx, services) {
  const offer = serveLinks(ctx)
  return /** @satisfies {Partial<MethodTable>} */ ({
    downloadFile: {
      input: shapes.atPath,
      async run(request, call) {
        const { signal, onStep } = call
        const { path } = request
        await statFile(await visit(services, request, call), path)
        const response = await offer(posix.basename(path), (detail) => onStep({ step: 'link', detail }), signal)
        signal.addEventListener('abort', () => response.destroy())
        try {
          // A browser may have taken its time.
          const at = await visit(services, request, call, { keepsAwake: true })
          const { size, realPath } = await statFile(at, path)
          at.log('file-downloaded', [realPath ?? at.spelled(path)])
          let reportedAt = 0
          const onProgress = (/** @type {number} */ done) => {
            if (Date.now() - reportedAt < PROGRESS_EVERY_MS) return
            reportedAt = Date.now()
            onStep({ step: 'download', done, total: size })
          }
          const chunks = at.machine.readStream(path, at.options)
          // The kernel's files claim to be empty.
          if (size) response.setHeader('Content-Length', size)
          // Koa would log an error that `pipeline` passed to the response.
          await pipeline(size ? exactly(chunks, size, { onProgress }) : chunks, response, { end: false })
          response.end()
        } catch (error) {
          response.destroy()
          throw isEnvironmentError(error) ? error : environmentError('CANCELLED', 'the download was cancelled')
        }
      },
    },
  })
}

/** @param {Services} services */
function fileEndpoints(services) {
  return /** @satisfies {Partial<EndpointTable>} */ ({
    picture: {
      input: shapes.atPath,
      isBulk: true,
      async open(request, caller) {
        const at = await visit(services, request, caller)
        const { size, realPath } = await statFile(at, request.path)
        if (size > MAX_PICTURE_BYTES) throw environmentError('LIMIT', `${request.path}: is too large to show`)
        at.log('file-viewed', [realPath ?? at.spelled(request.path)])
        return Readable.from(exactly(at.machine.readStream(request.path, at.options), size), { objectMode: false })
      },
    },
    upload: {
      input: shapes.atPath.extend({ size: z.number().int().min(0) }),
      isBulk: true,
      async open({ size, ...request }, caller) {
        const at = await visit(services, request, caller, { keepsAwake: true })
        // Its reader gets its error, but may not have begun.
        const body = new PassThrough().on('error', () => {})
        const stream = new Duplex({
          read() {},
          // The write's own failure is the one to report.
          write: (chunk, _encoding, done) => void body.write(chunk, () => done()),
          final: (done) => void body.end(() => done()),
          destroy(error, done) {
            body.destroy(environmentError('CANCELLED', 'the upload was cut short'))
            done(error)
          },
        })
        const { path, overwrite } = request
        at.logged('file-uploaded', [at.spelled(path)], at.recorded((options) => (
          at.machine.write(path, exactly(body, size, { isWhole: true }), { ...options, exclusive: !overwrite })
        ))).then(() => stream.push(null), (error) => stream.destroy(error))
        return stream
      },
    },
  })
}

module.exports = { MAX_PICTURE_BYTES, downloadMethods, fileEndpoints }
