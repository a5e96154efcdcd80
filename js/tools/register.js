// Gives a tool to ChatLuna. A call always ends in a bounded, non-empty result: ChatLuna tells the model to
// retry after a thrown error or an empty one.
const { DynamicStructuredTool } = require('@langchain/core/tools')
const { isEnvironmentError, messageOf } = require('../errors')
const { forModel } = require('../text/bounds')
const { findFaults, schemaOf, withoutBlanks } = require('./parameters')

/** @import { ErrorCode } from '../..' */
/** @import { Permit, Turn } from '../policy/types' */
/** @import { Result, Shared, Tool } from './types' */

const LOSS_NOTICE = 'Note: this conversation\'s sandbox was lost and an empty one took its place. '
  + 'Its earlier files and jobs are gone.\n'

/** @type {Partial<Record<ErrorCode, string>>} */
const ADVICE = {
  OUTCOME_UNKNOWN: 'The connection was lost during the call, so it may or may not have taken effect. '
    + 'It was not run again. Check before you repeat it.',
  UNREACHABLE: 'The machine cannot be reached, and nothing ran anywhere else.',
  AUTH: 'An operator has to correct the machine\'s credentials.',
  HOST_KEY: 'An operator has to check the machine\'s host key.',
}

/**
 * @param {unknown} error
 * @param {Shared} shared
 */
function explain(error, { ctx }) {
  if (!isEnvironmentError(error)) {
    ctx.logger('chatluna-environment').warn(error)
    return `Error: ${messageOf(error)}`
  }
  if (error.code === 'DENIED') return error.message
  return [`Error (${error.code}): ${error.message}`, ADVICE[error.code]].filter(Boolean).join('\n')
}

/** @param {Turn | undefined} turn */
function takesImages(turn) {
  const model = /** @type {{ modelInfo?: { capabilities?: string[] } } | undefined} */ (turn?.configurable?.model)
  return model?.modelInfo?.capabilities?.includes('image_input') ?? false
}

/**
 * @param {Tool} tool
 * @param {{ machine?: string }} input
 * @param {Turn | undefined} runConfig
 * @param {Shared} shared
 */
async function answer(tool, input, runConfig, shared) {
  /** @type {Permit | undefined} */
  let permit
  /** @type {Result} */
  let result
  try {
    permit = await shared.policy.admit({ tool: tool.name, machine: input.machine, runConfig })
    result = await tool.run(input, { ...shared, permit, modelTakesImages: takesImages(runConfig) })
  } catch (error) {
    result = explain(error, shared)
  }
  const notice = permit?.takeLossNotice() ? LOSS_NOTICE : ''
  if (typeof result === 'string') return forModel(notice + result)
  return [
    { type: 'text', text: forModel(notice + result.text) },
    { type: 'image_url', image_url: { url: result.image } },
  ]
}

/**
 * ChatLuna wraps the instance in a deep proxy, so all state stays in closures.
 * @param {Tool} tool
 * @param {Shared} shared
 */
function createTool(tool, shared) {
  const { name, description } = tool
  /** @type {import('zod').AnyZodObject} */
  const schema = schemaOf(tool)
  const instance = new DynamicStructuredTool({
    name, description, schema, func: (input, _run, runConfig) => answer(tool, input, runConfig, shared),
  })
  // LangChain's own check refuses null and does not say which field is wrong.
  const call = instance.call.bind(instance)
  return Object.assign(instance, {
    /** @type {(input: unknown, runConfig: Turn | undefined) => Promise<unknown>} */
    async call(input, runConfig) {
      const given = withoutBlanks(schema, input)
      const faults = findFaults(schema, given)
      return faults ? forModel(faults) : call(given, runConfig)
    },
  })
}

/**
 * @param {Tool} tool
 * @param {Shared} shared
 */
function registerTool(tool, shared) {
  const { ctx } = shared
  const { platform } = ctx.chatluna
  ctx.effect(() => platform.registerTool(tool.name, {
    description: tool.description,
    selector: () => true,
    createTool: () => createTool(tool, shared),
  }))
}

module.exports = { registerTool }
