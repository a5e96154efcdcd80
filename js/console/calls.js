// How the page calls the server. The console's `send()` gives up after 60 s and shows a thrown error's stack, so
// a call is only acknowledged there; its steps and its outcome follow as messages of their own.
/** @import { Client, Events } from '@koishijs/plugin-console' */
/** @import { Context } from 'koishi' */
/** @import { Config, TestStep } from '../..' */
/** @import { Outcome, Problem, Report } from './api' */
/** @import { ActingAs, Call, Method, MethodTable, Visitor } from './types' */
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../errors')
const { loggerOf } = require('../logger')
const { validate } = require('../validate')
const { ACCESS_CHECK_MS, CONSOLE_AUTHORITY, admit, admitToStream, createGuard } = require('./access')

const MAX_ID_LENGTH = 64

const REQUEST = z.object({ id: z.string().max(MAX_ID_LENGTH), method: z.string(), input: z.unknown() })

/**
 * An error that the service did not word itself may hold anything, so only the log gets its text.
 * @param {Context} ctx
 * @param {unknown} error
 * @returns {Problem}
 */
function toProblem(ctx, error) {
  if (isEnvironmentError(error)) {
    const { code, message, field, bound, step, reason, paths, zone, hop, machines, hostKey } = error
    return { code, message, field, bound, step, reason, paths, zone, hop, machines, hostKey }
  }
  loggerOf(ctx).warn(error)
  return { code: 'BACKEND', message: 'unexpected error', reason: 'console.unexpected' }
}

/**
 * A console listener outlives its plugin unless it is deleted.
 * @template {keyof Events} Name
 * @param {Context} ctx
 * @param {Name} name
 * @param {Events[Name]} listener
 */
function listen(ctx, name, listener) {
  const { listeners } = ctx.console
  ctx.console.addListener(name, listener, { authority: CONSOLE_AUTHORITY })
  ctx.on('dispose', () => {
    delete listeners[name]
  })
}

/** One call of one browser. If the browser loses access, the call is cancelled and reports only that. */
class RunningCall {
  controller = new AbortController()
  #isOver = false

  /**
   * @param {Context} ctx
   * @param {() => Promise<Visitor>} admit
   * @param {Client} client
   * @param {string} id
   */
  constructor(ctx, admit, client, id) {
    this.client = client
    this.id = id
    this.admit = admit
    this.guard = createGuard(this.admit, (error) => {
      this.controller.abort()
      this.#send({ id, problem: toProblem(ctx, error) })
    })
  }

  /** @param {Report} body */
  #send(body) {
    if (this.#isOver) return
    this.#isOver = !('step' in body)
    this.client.send({ type: 'chatluna-environment/report', body })
  }

  /** @param {Outcome | { step: TestStep }} news */
  report(news) {
    return this.guard(() => this.#send({ id: this.id, ...news }))
  }
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {MethodTable} table
 * @param {ActingAs} actingAs
 */
function serveCalls(ctx, config, table, actingAs) {
  /** @type {Map<string, Method>} */
  const methods = new Map(Object.entries(table))
  /** @type {Set<RunningCall>} */
  const running = new Set()

  /** @param {(call: RunningCall) => boolean} isChosen */
  function cancel(isChosen) {
    for (const call of running) {
      if (isChosen(call)) call.controller.abort()
    }
  }

  /**
   * @param {z.infer<typeof REQUEST>} request
   * @param {Call} call
   * @returns {Promise<Outcome>}
   */
  async function perform(request, call) {
    try {
      const method = methods.get(request.method)
      if (!method) throw environmentError('INVALID', 'no such method', { field: 'method' })
      return { result: await method.run(validate(method.input, request.input), call) ?? null }
    } catch (error) {
      return { problem: toProblem(ctx, error) }
    }
  }

  /**
   * Resolves once the call is admitted. It can be cancelled before that.
   * @param {Client} client
   * @param {z.infer<typeof REQUEST>} request
   */
  async function start(client, request) {
    const { refusesAnonymous } = methods.get(request.method) ?? {}
    const check = () => (refusesAnonymous ? admitToStream(ctx, client) : admit(ctx, config, client))
    const call = new RunningCall(ctx, check, client, request.id)
    running.add(call)
    const visitor = await call.admit().catch((error) => {
      running.delete(call)
      throw error
    })
    const { signal } = call.controller
    const onStep = (/** @type {TestStep} */ step) => void call.report({ step })
    void perform(request, { ...visitor, ...actingAs(visitor.actor), confirmAccess: call.admit, signal, onStep })
      .then((outcome) => call.report(outcome))
      .finally(() => running.delete(call))
  }

  listen(ctx, 'chatluna-environment/call', async function (request) {
    try {
      await start(this, validate(REQUEST, request))
      return {}
    } catch (error) {
      return { problem: toProblem(ctx, error) }
    }
  })
  // A browser can cancel only its own calls, which were admitted.
  listen(ctx, 'chatluna-environment/cancel', function (id) {
    cancel((call) => call.client === this && call.id === id)
  })
  ctx.on('console/connection', () => cancel((call) => !ctx.console.clients[call.client.id]))
  ctx.setInterval(() => running.forEach((call) => call.guard()), ACCESS_CHECK_MS)
  ctx.on('dispose', () => cancel(() => true))
}

module.exports = { listen, serveCalls, toProblem }
