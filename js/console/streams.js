// Carries streams of bytes between the server and a browser, over the console's socket. Each side may have a window
// of chunks under way, and is given credit for each one that the other has used. `StreamFrame` has the messages.
/** @import { Readable } from 'node:stream' */
/** @import { Client } from '@koishijs/plugin-console' */
/** @import { Context } from 'koishi' */
/** @import { StreamFrame } from './api' */
/** @import { Endpoint, EndpointTable } from './types' */
const { Duplex } = require('node:stream')
const { z } = require('zod')
const { environmentError } = require('../errors')
const { invalid, validate } = require('../validate')
const { ACCESS_CHECK_MS, admitToStream, createGuard } = require('./access')
const { listen, toProblem } = require('./calls')

const MESSAGE = 'chatluna-environment/stream'
/** A chunk is a multiple of 3, so its length in base64 is exact. With little under way, a key soon ends a flood. */
const LIMITS = { window: 16, chunkBytes: 24 * 1024 }
/** Each frame may cost a check of access, so a file goes in few. */
const BULK_LIMITS = { window: 6, chunkBytes: 720 * 1024 }
/** How long frames may still arrive after an unload has closed their streams. */
const LATE_FRAMES_MS = 60_000
const MAX_STREAMS_PER_BROWSER = 16

const id = z.string().max(64)
const REQUEST = z.object({ id, endpoint: z.string(), input: z.unknown() })
const FRAME = z.object({
  id,
  data: z.string().optional(),
  credit: z.number().int().min(1).optional(),
  end: z.literal(true).optional(),
  close: z.literal(true).optional(),
})

/** One stream of one browser. Nothing passes either way without a fresh check of its access. */
class Relay {
  #controller = new AbortController()
  /** @type {Readable | Duplex | undefined} */
  #stream
  #limits = LIMITS
  #credit = 0
  #unwritten = 0
  #ctx
  #id

  /**
   * @param {Context} ctx
   * @param {Client} client
   * @param {string} id
   */
  constructor(ctx, client, id) {
    this.#ctx = ctx
    this.#id = id
    this.client = client
    /** Aborts once the stream is over. */
    this.signal = this.#controller.signal
    this.guard = createGuard(() => admitToStream(ctx, client), (error) => this.close(error))
  }

  /**
   * @param {Endpoint} endpoint
   * @param {unknown} input
   */
  async open(endpoint, input) {
    const { actor } = await admitToStream(this.#ctx, this.client)
    const { signal } = this
    const stream = await endpoint.open(validate(endpoint.input, input), { actor, signal })
    stream.on('error', (error) => this.close(error))
    if (signal.aborted) return void stream.destroy()
    this.#stream = stream
    if (endpoint.isBulk) this.#limits = BULK_LIMITS
    this.#credit = this.#limits.window
    this.#send({ opened: this.#limits })
    stream.on('readable', () => this.guard(() => this.#forward())).on('end', () => this.close())
    stream.on('close', () => this.close(environmentError('CANCELLED', 'the stream was closed before its end')))
  }

  /** @param {Omit<StreamFrame, 'id'>} frame */
  #send(frame) {
    if (!this.signal.aborted) this.client.send({ type: MESSAGE, body: { id: this.#id, ...frame } })
  }

  #forward() {
    const [stream, { chunkBytes }] = [this.#stream, this.#limits]
    while (stream && this.#credit > 0 && !this.signal.aborted) {
      const chunk = stream.read(Math.min(stream.readableLength, chunkBytes) || undefined)
      if (!chunk) return
      if (chunk.length > chunkBytes) stream.unshift(chunk.subarray(chunkBytes))
      this.#credit--
      this.#send({ data: chunk.toString('base64', 0, chunkBytes) })
    }
  }

  /** @param {unknown} frame */
  receive(frame) {
    const { data, credit = 0, end, close } = validate(FRAME, frame)
    if (close) return this.close()
    const { window, chunkBytes } = this.#limits
    if (data && data.length > chunkBytes / 3 * 4) throw invalid('data', 'is longer than a chunk')
    this.#credit += credit
    if (data !== undefined) this.#unwritten++
    if (!this.#stream || this.#credit > window || this.#unwritten > window) {
      throw environmentError('INVALID', 'the browser sent more than it had credit for')
    }
    void this.guard(() => {
      if (data !== undefined) this.#input.write(Buffer.from(data, 'base64'), (error) => error ?? this.#giveCredit())
      if (end) this.#input.end()
      this.#forward()
    })
  }

  get #input() {
    if (this.#stream instanceof Duplex && this.#stream.writable) return this.#stream
    throw environmentError('INVALID', 'the stream takes no input')
  }

  #giveCredit() {
    this.#unwritten--
    this.#send({ credit: 1 })
  }

  /** @param {unknown} [error] */
  close(error) {
    if (this.signal.aborted) return
    this.#controller.abort()
    this.#stream?.destroy()
    const problem = error ? toProblem(this.#ctx, error) : undefined
    this.client.send({ type: MESSAGE, body: { id: this.#id, close: true, problem } })
  }
}

/**
 * The console logs the whole of a message that has no listener, and a frame holds keys or a file's contents.
 * @param {Context['console']['listeners']} listeners
 */
function dropLateFrames(listeners) {
  const dropper = listeners[MESSAGE] = { callback: () => ({}) }
  setTimeout(() => listeners[MESSAGE] === dropper && delete listeners[MESSAGE], LATE_FRAMES_MS).unref()
}

/**
 * @param {Context} ctx
 * @param {EndpointTable} table
 */
function serveStreams(ctx, table) {
  /** @type {Map<string, Endpoint>} */
  const endpoints = new Map(Object.entries(table))
  /** @type {Map<string, Relay>} */
  const relays = new Map()
  /** @type {(client: Client, id: unknown) => string} */
  const keyOf = (client, id) => JSON.stringify([client.id, id])

  /**
   * @param {Client} client
   * @param {unknown} request
   */
  function open(client, request) {
    const { id, endpoint: name, input } = validate(REQUEST, request)
    const [key, endpoint] = [keyOf(client, id), endpoints.get(name)]
    if (!endpoint) throw environmentError('INVALID', 'no such endpoint', { field: 'endpoint' })
    if (relays.has(key)) throw environmentError('INVALID', 'a stream has this id', { field: 'id' })
    if ([...relays.values()].filter((relay) => relay.client === client).length >= MAX_STREAMS_PER_BROWSER) {
      const message = `a browser may have ${MAX_STREAMS_PER_BROWSER} streams open`
      throw environmentError('LIMIT', message, { reason: 'console.too-many-streams' })
    }
    const relay = new Relay(ctx, client, id)
    relays.set(key, relay)
    relay.signal.addEventListener('abort', () => relays.delete(key))
    relay.open(endpoint, input).catch((error) => relay.close(error))
  }

  /** @param {Relay} relay */
  function checkAccess(relay) {
    if (ctx.console.clients[relay.client.id]) void relay.guard()
    else relay.close()
  }

  listen(ctx, 'chatluna-environment/open-stream', function (request) {
    try {
      open(this, request)
      return {}
    } catch (error) {
      return { problem: toProblem(ctx, error) }
    }
  })
  // A frame may cross the end of its stream, so one for no stream is not a fault.
  listen(ctx, MESSAGE, function (frame) {
    const relay = relays.get(keyOf(this, Object(frame).id))
    try {
      relay?.receive(frame)
    } catch (error) {
      relay?.close(error)
    }
    return {}
  })
  // It comes when a browser leaves, signs in or signs out.
  ctx.on('console/connection', ({ id }) => relays.forEach((relay) => relay.client.id === id && checkAccess(relay)))
  ctx.setInterval(() => relays.forEach(checkAccess), ACCESS_CHECK_MS)
  const { listeners } = ctx.console
  ctx.on('dispose', () => {
    if (relays.size > 0) dropLateFrames(listeners)
    const error = environmentError('CANCELLED', 'the plugin was unloaded', { reason: 'console.unloaded' })
    relays.forEach((relay) => relay.close(error))
  })
}

module.exports = { serveStreams }
