// What the page can open a stream to.
/** @import { Context } from 'koishi' */
/** @import { JobStream } from '../..' */
/** @import { ActingAs, EndpointTable } from './types' */
const { Readable } = require('node:stream')
const { z } = require('zod')
const { decodeOutput, incompleteTail } = require('../text/output')
const { fileEndpoints } = require('./files')
const { name } = require('./shapes')
const { terminalEndpoint } = require('./terminal')

const GAP = '\n⋯\n'

/**
 * A job's output as text, which a browser could not decode by itself.
 * @param {JobStream} job
 * @param {number | undefined} codePage
 */
async function* decoded(job, codePage) {
  /** @param {Buffer} bytes */
  const decode = (bytes) => decodeOutput({ head: bytes, omitted: 0, tail: Buffer.alloc(0) }, codePage).head
  let held = Buffer.alloc(0)
  let cursor = 0
  for await (const chunk of job) {
    const hasGap = job.cursor - chunk.length > cursor
    cursor = job.cursor
    const bytes = hasGap ? chunk : Buffer.concat([held, chunk])
    held = bytes.subarray(bytes.length - incompleteTail(bytes))
    const text = (hasGap ? GAP : '') + decode(bytes.subarray(0, bytes.length - held.length))
    if (text) yield text
  }
  if (held.length) yield decode(held)
}

/**
 * @param {Context} ctx
 * @param {ActingAs} actingAs
 * @param {import('../chat').Services} parts
 * @returns {EndpointTable}
 */
function createEndpoints(ctx, actingAs, parts) {
  const environment = ctx.chatluna_environment
  return {
    ...fileEndpoints(parts),
    terminal: terminalEndpoint(parts, actingAs),
    jobOutput: {
      input: z.object({ name, conversationId: name, id: name }),
      async open({ name, conversationId, id }, { actor, signal }) {
        const options = { passive: true, signal }
        const machine = await environment.open(name, conversationId, options)
        actingAs(actor).record({ change: 'job-watched', machine: name, conversationId, detail: id })
        return Readable.from(decoded(machine.attachJob(id, options), machine.codePage), { objectMode: false })
      },
    },
  }
}

module.exports = { createEndpoints }
