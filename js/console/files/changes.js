// The calls of the Changes tab.
/** @import { Machine } from '../../..' */
/** @import { Services } from '../../chat' */
/** @import { MethodTable } from '../types' */
/** @import { Comparison } from './api' */
/** @import { Visit } from './visit' */
const { z } = require('zod')
const { MAX_SIDE_BYTES } = require('../../service/machine/changes')
const { setId } = require('../../service/machine/recording')
const { shortfallOf } = require('../../store/audit-entries')
const { decodeFile } = require('../../text/encoding')
const { binaryType } = require('../../text/file-type')
const { asBuffer } = require('../../tools/files/common')
const { PAGE_CONVERSATION, shapes, visit } = require('./visit')

const MAX_LOGGED_PATHS = 16

const ofSet = shapes.consented.extend({ id: setId })

/**
 * @param {Awaited<ReturnType<Machine['changeContents']>>} contents
 * @param {string} legacyEncoding
 * @returns {Comparison}
 */
function compare({ isSame, before, after }, legacyEncoding) {
  const sizes = { beforeSize: before?.size, afterSize: after?.size }
  const sides = [before, after].filter((side) => side !== undefined)
  if (isSame) return { kind: 'same', ...sizes }
  if (sides.some(({ size }) => size > MAX_SIDE_BYTES)) return { kind: 'large', ...sizes }
  if (sides.some(({ bytes }) => bytes && binaryType(asBuffer(bytes)))) return { kind: 'binary', ...sizes }
  if (sides.some(({ bytes }) => !bytes)) return { kind: 'gone', ...sizes }
  const [old, now] = [before, after].map((side) => (
    side?.bytes ? decodeFile(asBuffer(side.bytes), { legacyEncoding }).text : ''
  ))
  return { kind: 'text', before: old, after: now }
}

/**
 * For the audit log: the set, and its first paths.
 * @param {Visit} at
 * @param {string} id
 */
async function describeSet(at, id) {
  const { changes, total } = await at.machine.changesIn(id, { limit: MAX_LOGGED_PATHS, signal: at.options.signal })
  return [id, ...changes.map(({ path }) => at.absolute(path)), ...total > changes.length ? ['…'] : []]
}

/** @param {Services} services */
function changeMethods(services) {
  const { undo } = services
  return /** @satisfies {Partial<MethodTable>} */ ({
    changeSets: {
      input: shapes.site.extend(shapes.page),
      async run({ offset, limit, ...request }, call) {
        const { machine, target } = await visit(services, request, call, { needsNoFolder: true })
        const all = !request.conversationId
        const listed = await machine.changeSets({ all, offset, limit, signal: call.signal })
        const rows = listed.sets.map(({ by, ...set }) => {
          // A sandbox speaks only for its own conversation.
          const { conversationId } = machine.isolated ? target : set
          const owner = undo.page.entryOf({ ...target, conversationId }, set.id)?.owner.uid
          return { ...set, owner, conversationId: conversationId === PAGE_CONVERSATION ? undefined : conversationId }
        })
        return { ...listed, sets: rows }
      },
    },
    changesIn: {
      input: ofSet.extend(shapes.page),
      async run({ id, offset, limit, ...request }, call) {
        const { machine } = await visit(services, request, call, { needsNoFolder: true })
        return machine.changesIn(id, { offset, limit, signal: call.signal })
      },
    },
    compareChange: {
      input: ofSet.extend({ path: shapes.path, change: z.enum(['added', 'changed', 'moved', 'removed']) }),
      async run({ id, path, change, ...request }, call) {
        const at = await visit(services, request, call)
        const contents = await at.machine.changeContents(id, { path: at.absolute(path), change }, at.options)
        const comparison = compare(contents, at.machine.legacyEncoding)
        if (comparison.kind === 'text') at.log('diff-viewed', [id, at.absolute(path)])
        return comparison
      },
    },
    undoSet: {
      input: ofSet.extend({ path: shapes.path.optional() }),
      async run({ id, path, ...request }, call) {
        const at = await visit(services, request, call, { keepsAwake: true })
        const paths = path === undefined ? undefined : [at.absolute(path)]
        const lines = paths ? [id, ...paths] : await describeSet(at, id)
        const work = undo.page.record({ ...at.target, undoes: id }, call.actor, (record) => (
          at.machine.undo(id, { ...at.options, paths, record })
        ), ({ changes }) => changes)
        const result = await at.logged('set-undone', lines, work, ({ left }) => (
          shortfallOf(left ? [{ reason: 'undo.paths-left', message: `put back ${left} of the paths` }] : [])
        ))
        undo.page.close(at.target, id)
        return result
      },
    },
    releaseSet: {
      input: ofSet,
      async run({ id, ...request }, call) {
        const at = await visit(services, request, call, { keepsAwake: true, needsNoFolder: true })
        const freed = await at.logged('set-released', await describeSet(at, id), at.machine.release(id))
        undo.page.close(at.target, id)
        return freed
      },
    },
  })
}

module.exports = { changeMethods }
