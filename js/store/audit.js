// The audit log. Entries are written in batches behind the calls that made them, so a call never
// waits for the database.
/** @import { Context } from 'koishi' */
/** @import { AuditEntry, AuditedChange, AuditQuery } from '../..' */
const { setImmediate: nextTurn } = require('node:timers/promises')
const { $ } = require('koishi')
const { z } = require('zod')
const { loggerOf } = require('../logger')
const { createSequence } = require('../sequence')
const { validate } = require('../validate')
const { completeEntry, matcherOf } = require('./audit-entries')
const { FORMAT, rowKey } = require('./columns')
const { boundEdit, spellEdits } = require('./edits')

/** @typedef {Awaited<ReturnType<typeof openAudit>>} Audit */
/** @typedef {Omit<AuditEntry, 'id' | 'time'>} Draft */

/**
 * `by` is a `session.uid`, `console:<name>`, `console`, `service:<plugin>`, `service`, or '' for nobody. `detail` is
 * never a secret, and by default spells `subject` and `edits`. `outcome` is why it did not wholly succeed.
 * @typedef {{ change: AuditedChange, by: string } & Partial<Omit<Draft, 'requester' | 'tool' | 'verdict'>>} Change
 */

const TABLE = 'chatluna_environment_audit'
const MAX_AGE_MS = 90 * 24 * 60 * 60_000
const MAX_ENTRIES = 10_000
const MAX_DETAIL_LENGTH = 2000
const MAX_FIELD_LENGTH = 200
const LONG_FIELDS = ['detail', 'reason', 'text', 'from', 'to', 'path']
const PERMITTED = ['allowed', 'granted']
const BATCH_DELAY_MS = 200
const PRUNE_INTERVAL_MS = 60 * 60_000
const PRUNE_EVERY_ENTRIES = 200
const SCANNED_AT_ONCE = 100

const querySchema = z.object({
  before: z.number().int().default(Number.MAX_SAFE_INTEGER),
  after: z.number().int().optional(),
  limit: z.number().int().min(1).max(1000).default(50),
  machine: z.string().optional(),
  text: z.string().max(MAX_FIELD_LENGTH).optional(),
  user: z.string().optional(),
  chat: z.string().optional(),
  action: z.string().optional(),
  verdict: z.enum(['allowed', 'approved', 'granted', 'refused', 'denied', 'expired', 'cancelled']).optional(),
  since: z.number().int().optional(),
  until: z.number().int().optional(),
})

/**
 * @param {string} text
 * @param {number} limit
 */
function cut(text, limit) {
  return text.length > limit ? `${text.slice(0, limit)}… [${text.length - limit} more characters]` : text
}

/**
 * A full log is pruned by share. Each person has three, so that what is cheap to repeat, such as a read or a refusal,
 * cannot push out what they changed, and neither can push out what a person decided.
 * @param {Draft} draft
 */
function shareOf({ requester, change, action, verdict }) {
  if (change || verdict === 'approved' || verdict === 'denied') return rowKey(`decided ${requester}`)
  return rowKey(`${PERMITTED.includes(verdict) && action !== 'read' ? 'did' : 'tried'} ${requester}`)
}

/**
 * How many entries each share may keep, so that only the largest shrink. It is at least 1.
 * @param {number[]} sizes
 */
function fairShare(sizes) {
  let room = MAX_ENTRIES
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const level = Math.max(1, Math.ceil(room / (sizes.length - index)))
    if (size > level) return level
    room -= size
  }
  return Infinity
}

/** @param {AuditEntry} entry */
function toRow({ id, time, ...draft }) {
  const entry = JSON.stringify(draft, (key, value) => (
    typeof value === 'string' ? cut(value, LONG_FIELDS.includes(key) ? MAX_DETAIL_LENGTH : MAX_FIELD_LENGTH) : value
  ))
  return { id, format: FORMAT, time, share: shareOf(draft), entry }
}

/** @param {{ id: number, time: number, entry: string }} row */
const fromRow = ({ id, time, entry }) => /** @type {AuditEntry} */ ({ ...JSON.parse(entry), id, time })

/** @param {Context} ctx */
async function openAudit(ctx) {
  const number64 = /** @type {const} */ ({ type: 'unsigned', length: 8 })
  ctx.model.extend(TABLE, { id: number64, format: 'unsigned', time: number64, share: 'string', entry: 'text' })
  const { database } = ctx
  const logger = loggerOf(ctx)
  /** @type {Map<number, ReturnType<typeof toRow>>} */
  const unsaved = new Map()
  /** @type {NodeJS.Timeout | undefined} */
  let timer
  const inTurn = createSequence()
  const oneScan = createSequence()
  /** @type {<T>(scan: () => Promise<T>) => Promise<T>} Queries at the same time take turns too. */
  const inNextTurn = (scan) => oneScan(() => nextTurn().then(scan))
  let sincePrune = 0
  let unloaded = false

  /**
   * @param {{ share?: string }} query
   * @param {number} offset How many newer entries to pass over.
   */
  async function idAt(query, offset) {
    const [row] = await database.get(TABLE, query, { fields: ['id'], sort: { id: 'desc' }, offset, limit: 1 })
    return row?.id ?? 0
  }

  async function prune() {
    sincePrune = 0
    await database.remove(TABLE, { time: { $lt: Date.now() - MAX_AGE_MS } })
    const shares = await database.select(TABLE).groupBy('share', { size: (row) => $.count(row.id) }).execute()
    const kept = fairShare(shares.map(({ size }) => size))
    for (const { share } of shares.filter(({ size }) => size > kept)) {
      await database.remove(TABLE, { share, id: { $lte: await idAt({ share }, kept) } })
    }
  }

  /** Rows that fail stay for the next batch. */
  async function writeBatch() {
    const rows = [...unsaved.values()]
    if (!rows.length) return
    await database.upsert(TABLE, rows)
    for (const row of rows) if (unsaved.get(row.id) === row) unsaved.delete(row.id)
    sincePrune += rows.length
    if (sincePrune >= PRUNE_EVERY_ENTRIES) await prune()
    if (!unloaded) ctx.emit('chatluna-environment/change', 'audit')
  }

  /**
   * Koishi closes its database without waiting for the writes that are queued, and they fail deep in the driver.
   * @param {unknown} error
   */
  function warn(error) {
    if (ctx.get('database')) logger.warn('cannot write the audit log:', error)
    else if (unsaved.size) logger.warn('cannot write the audit log: the database has closed (%d unsaved)', unsaved.size)
  }

  /** @param {() => Promise<void>} job */
  const enqueue = (job) => inTurn(job).catch(warn)

  function flush() {
    clearTimeout(timer)
    timer = undefined
    return enqueue(writeBatch)
  }

  await prune()
  let lastId = await idAt({}, 0)
  ctx.setInterval(() => enqueue(prune), PRUNE_INTERVAL_MS)
  ctx.on('dispose', () => {
    unloaded = true
    return flush()
  })

  /**
   * Gives the function that writes one entry. Calling it again replaces the entry.
   * @returns {(draft: Draft) => void}
   */
  function begin() {
    /** @type {{ id: number, time: number } | undefined} */
    let identity
    return (draft) => {
      // Ids follow the clock, so they cannot clash with what the plugin still writes from before a reload.
      identity ??= { id: lastId = Math.max(lastId + 1, Date.now()), time: Date.now() }
      unsaved.set(identity.id, toRow({ ...draft, ...identity }))
      const [oldest] = unsaved.keys()
      if (unsaved.size > MAX_ENTRIES) unsaved.delete(oldest)
      if (unloaded) flush()
      else timer ??= setTimeout(flush, BATCH_DELAY_MS)
    }
  }

  return {
    begin,

    /** @param {Change} change */
    recordChange({ by, machine = '', chat = '', subject, edits, detail, ...rest }) {
      detail ??= [...subject ? [subject.id] : [], ...spellEdits(edits ?? [])].join('\n')
      const parts = { subject, edits: edits?.map(boundEdit), detail }
      begin()({ ...rest, ...parts, requester: by, chat, tool: '', machine, verdict: 'allowed' })
    },

    /**
     * SQLite runs on the bot's own thread, and only the id has an index. So the log is read by id, a few rows in each
     * turn of the event loop, and filtered here, which also makes every database match alike.
     * @param {AuditQuery} [input]
     * @param {Parameters<typeof matcherOf>[1]} [namesIn]
     * @returns {Promise<AuditEntry[]>}
     */
    async read(input, namesIn = () => []) {
      const { before, limit, ...query } = validate(querySchema.default({}), input)
      const isWanted = matcherOf(query, namesIn)
      // No id is less than its entry's time.
      const lowest = Math.max((query.after ?? -1) + 1, query.since ?? 0)
      await flush()
      const found = []
      for (let below = before; found.length < limit;) {
        const cursor = { sort: /** @type {const} */ ({ id: 'desc' }), limit: SCANNED_AT_ONCE }
        const rows = await inNextTurn(() => database.get(TABLE, { id: { $gte: lowest, $lt: below } }, cursor))
        found.push(...rows.map(fromRow).filter((entry) => isWanted(completeEntry(entry))))
        if (rows.length < SCANNED_AT_ONCE) break
        below = rows[rows.length - 1].id
      }
      return found.slice(0, limit)
    },
  }
}

module.exports = { openAudit, querySchema }
