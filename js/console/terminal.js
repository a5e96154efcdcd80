// The page's terminal. Each way to it needs a sign-in or a browser on the bot's host, and all but keys is audited.
/** @import { Services } from '../chat' */
/** @import { ActingAs, EndpointTable, MethodTable } from './types' */
const { Duplex } = require('node:stream')
const { z } = require('zod')
const { terminalSize } = require('../service/machine/replies')
const { name, site } = require('./shapes')

/** Keys that cross the shell's exit are no fault. */
const hasEnded = (/** @type {Error} */ error) => Reflect.get(error, 'reason') === 'job.ended'

/**
 * The backlog's length comes first, so that the browser does not answer its queries a second time.
 * @param {Buffer} backlog
 * @param {import('../..').JobStream} job
 */
function withBacklog(backlog, job) {
  const length = Buffer.alloc(4)
  length.writeUInt32BE(backlog.length)
  const output = job[Symbol.asyncIterator]()
  const duplex = new Duplex({
    read() {
      output.next().then(
        ({ done, value }) => this.push(done ? null : value),
        (error) => (hasEnded(error) ? this.push(null) : this.destroy(error)),
      )
    },
    write: (keys, _encoding, done) => (job.writable ? job.write(keys, () => done()) : done()),
    destroy(error, done) {
      job.destroy()
      done(error)
    },
  })
  job.on('error', (error) => hasEnded(error) || duplex.destroy(error))
  duplex.push(Buffer.concat([length, backlog]))
  return duplex
}

/**
 * @param {Services} parts
 * @param {ActingAs} actingAs
 * @returns {EndpointTable['terminal']}
 */
function terminalEndpoint(parts, actingAs) {
  return {
    input: site.extend({ size: terminalSize, mayStart: z.boolean() }),
    async open({ size, mayStart, ...place }, { actor, signal }) {
      /** @type {(change: 'terminal-opened' | 'terminal-resumed', id: string) => void} */
      const record = (change, id) => {
        actingAs(actor).record({ change, machine: place.name, conversationId: place.conversationId, detail: id })
      }
      const options = { size, mayStart, signal, onStart: (/** @type {string} */ id) => record('terminal-opened', id) }
      const { id, isNew, backlog, stream } = await parts.machines.terminals.open(place, options)
      if (!isNew) record('terminal-resumed', id)
      return withBacklog(backlog, stream)
    },
  }
}

/** @param {Services} parts */
function terminalMethods(parts) {
  return /** @satisfies {Partial<MethodTable>} */ ({
    terminals: { input: z.object({ name }), run: ({ name }) => parts.machines.terminals.list(name) },
    resizeTerminal: {
      input: site.extend({ size: terminalSize }),
      refusesAnonymous: true,
      async run({ size, ...place }) {
        await parts.machines.terminals.resize(place, size)
      },
    },
    closeTerminal: {
      input: site,
      refusesAnonymous: true,
      async run({ name, conversationId }, { record }) {
        const id = await parts.machines.terminals.close({ name, conversationId })
        if (id) record({ change: 'terminal-closed', machine: name, conversationId, detail: id })
      },
    },
  })
}

module.exports = { terminalEndpoint, terminalMethods }
