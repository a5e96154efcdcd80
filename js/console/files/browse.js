// The calls of the Files tab.
/** @import { Services } from '../../chat' */
/** @import { MethodTable } from '../types' */
/** @import { OpenedFile } from './api' */
/** @import { Visit } from './visit' */
const { z } = require('zod')
const { environmentError } = require('../../errors')
const { decodeFile } = require('../../text/encoding')
const { ENCODING_NAMES, encodingName } = require('../../text/encoding-names')
const { binaryType } = require('../../text/file-type')
const { childPath } = require('../../text/names')
const { rewrite } = require('../../text/rewrite')
const { asBuffer } = require('../../tools/files/common')
const { cleanPath } = require('../../typed')
const { MAX_PICTURE_BYTES } = require('./transfers')
const { isPerConversation, requireSandbox, shapes, statFile, visit } = require('./visit')

const HOUR_MS = 3_600_000
const MAX_EDITED_BYTES = 1024 * 1024
/** What is shown of a larger file. */
const PREVIEW_BYTES = 128 * 1024

const { name, path, atPath } = shapes
const encoding = z.string().refine(encodingName, 'is no known encoding').optional()

/**
 * @param {Visit} at
 * @param {{ path: string, encoding?: string }} request
 * @returns {Promise<OpenedFile>}
 */
async function openFile(at, { path, encoding }) {
  const { size, mtimeMs, version, realPath } = await statFile(at, path)
  const length = size > MAX_EDITED_BYTES ? PREVIEW_BYTES : MAX_EDITED_BYTES + 1
  const bytes = asBuffer(await at.machine.read(path, { ...at.options, length }))
  const facts = { size, mtimeMs, version }
  const type = binaryType(bytes, encoding)
  if (type?.imageMime && size <= MAX_PICTURE_BYTES) return { ...facts, kind: 'picture', mime: type.imageMime }
  if (type) return { ...facts, kind: 'binary' }
  const { text, name } = decodeFile(bytes, { legacyEncoding: at.machine.legacyEncoding, encoding })
  at.log('file-viewed', [realPath ?? at.spelled(path)])
  const isCut = Math.max(size, bytes.length) > MAX_EDITED_BYTES
  return { ...facts, kind: 'text', text, isCut, encoding: name, encodings: ENCODING_NAMES }
}

/**
 * The file as the editor had it. The write checks its version again, in the same step as the change.
 * @param {Visit} at
 * @param {string} path
 * @param {string} version
 */
async function readVersion({ machine, options }, path, version) {
  const stat = await machine.stat(path, options)
  if (stat?.version !== version) {
    throw environmentError('INVALID', `save ${path}: it has changed or gone`, { reason: 'file.changed' })
  }
  const bytes = asBuffer(await machine.read(path, { ...options, length: MAX_EDITED_BYTES + 1 }))
  if (bytes.length <= MAX_EDITED_BYTES) return bytes
  throw environmentError('LIMIT', `save ${path}: it is over 1 MiB`, { reason: 'console.too-large-to-edit' })
}

/** @param {Services} services */
function findingMethods(services) {
  const { machines } = services
  /** @type {Map<string, string>} The folder that each operator listed last. Its refreshes are one entry an hour. */
  const lastListed = new Map()

  return /** @satisfies {Partial<MethodTable>} */ ({
    conversationsOn: {
      input: z.object({ name }),
      async run({ name }, { signal }) {
        const summary = machines.summary(name)
        const hasFolders = !summary?.isolated && isPerConversation(summary)
        const found = await (hasFolders ? machines.workspaces(name, signal) : machines.sandboxes(name))
        return found.sort((a, b) => b.lastUsedAt - a.lastUsedAt).map(({ conversationId }) => conversationId)
      },
    },
    wakeSandbox: {
      input: z.object({ name, conversationId: name }),
      async run({ name, conversationId }, { record, signal }) {
        if (!machines.summary(name)?.isolated) return
        requireSandbox(services, { name, conversationId })
        await machines.open(name, conversationId, { ofEachCall: { neverCreates: true }, signal })
        record({ change: 'sandbox-woken', machine: name, conversationId })
      },
    },
    findPath: {
      input: atPath.extend({ from: path, isTyped: z.boolean().optional() }),
      async run(request, call) {
        const { machine, options } = await visit(services, request, call)
        const given = request.isTyped ? cleanPath(request.path) : request.path
        const isRooted = (machine.os === 'win32' ? /^(?:[/\\]|[a-z]:|~(?:[/\\]|$))/i : /^(?:\/|~(?:\/|$))/).test(given)
        const { path } = await machine.resolve(isRooted ? given : childPath(request.from, given))
        const stat = await machine.stat(path, options)
        if (!stat) throw environmentError('NOT_FOUND', `${path}: there is no such file or folder`)
        return { path, type: stat.type }
      },
    },
    listFolder: {
      input: atPath.extend(shapes.page),
      async run({ offset, limit, ...request }, call) {
        const at = await visit(services, request, call)
        const { path } = await at.machine.resolve(request.path)
        const { entries, total } = await at.machine.listPage(path, { ...at.options, offset, limit, foldersFirst: true })
        const key = JSON.stringify([at.target, path, Math.floor(Date.now() / HOUR_MS)])
        if (lastListed.get(call.actor) !== key) at.log('folder-listed', [path])
        lastListed.set(call.actor, key)
        return { path, root: at.machine.root, entries, total }
      },
    },
    openFile: {
      input: atPath.extend({ encoding }),
      run: async (request, call) => openFile(await visit(services, request, call), request),
    },
  })
}

/** @param {Services} services */
function changingMethods(services) {
  return /** @satisfies {Partial<MethodTable>} */ ({
    saveFile: {
      input: atPath.extend({ text: z.string().max(2 * MAX_EDITED_BYTES), version: name.optional(), encoding }),
      async run({ text, version, encoding, ...request }, call) {
        const at = await visit(services, request, call, { keepsAwake: true })
        const { machine } = at
        const { path } = request
        const old = version ? await readVersion(at, path, version) : Buffer.alloc(0)
        const made = rewrite(old, text, { legacyEncoding: machine.legacyEncoding, encoding })
        if ('line' in made) return { unencodable: made }
        await at.logged(version ? 'file-edited' : 'file-created', [at.spelled(path)], at.recorded((options) => (
          machine.write(path, made.bytes, { ...options, ifVersion: version, exclusive: !version })
        )))
        return {}
      },
    },
    moveFile: {
      input: atPath.extend({ to: path }),
      async run(request, call) {
        const at = await visit(services, request, call, { keepsAwake: true })
        const { path, to, overwrite } = request
        const work = at.recorded((options) => at.machine.move(path, to, { ...options, overwrite }))
        await at.logged('file-moved', [at.spelled(path), at.spelled(to)], work)
      },
    },
    removeFile: {
      input: atPath,
      async run(request, call) {
        const at = await visit(services, request, call, { keepsAwake: true })
        const work = at.recorded((options) => at.machine.remove(request.path, { ...options, recursive: true }))
        await at.logged('file-removed', [at.spelled(request.path)], work)
      },
    },
  })
}

/** @param {Services} services */
const browseMethods = (services) => ({ ...findingMethods(services), ...changingMethods(services) })

module.exports = { browseMethods }
