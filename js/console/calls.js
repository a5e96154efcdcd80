// How the page calls the server. The console's `send()` gives up after 60 s and shows a thrown error's stack, so
// a call is only acknowledged there; its steps and its outcome follow as messages of their own.
/** @import { Client, Events } from '@koishijs/plugin-console' */
/** @import { Context } from 'koishi' */
/** @import { Config } from '../..' */
/** @import { Outcome, Problem, Report } from './api' */
/** @import { Call, Method, MethodTable } from './types' */
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../errors')
const { loggerOf } = require('../logger')
const { validate } = require('../validate')
const { CONSOLE_AUTHORITY, refusalFor } = require('./access')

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
    const { code, message, field, step, reason } = error
    return { code, message, field, step, reason }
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

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {MethodTable} table
 */
function serveCalls(ctx, config, table) {
  /** @type {Map<string, Method>} */
  const methods = new Map(Object.entries(table))
  /** @type {Set<{ client: Client, id: string, controller: AbortController }>} */
  const running = new Set()

  /** @param {(call: { client: Client, id: string }) => boolean} isChosen */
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
   * @param {Client} client
   * @param {z.infer<typeof REQUEST>} request
   */
  async function start(client, request) {
    const { id } = request
    const call = { client, id, controller: new AbortController() }
    const report = (/** @type {Report} */ body) => client.send({ type: 'chatluna-environment/report', body })
    running.add(call)
    const { signal } = call.controller
    const outcome = await perform(request, { client, signal, onStep: (step) => report({ id, step }) })
    running.delete(call)
    report({ id, ...outcome })
  }

  listen(ctx, 'chatluna-environment/call', function (request) {
    try {
      const refusal = refusalFor(ctx, config, this)
      if (refusal) throw refusal
      void start(this, validate(REQUEST, request))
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
  ctx.on('dispose', () => cancel(() => true))
}

module.exports = { listen, serveCalls, toProblem }
