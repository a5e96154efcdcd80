// The shapes of what a runner may answer. Code in a sandbox can replace the runner, so nothing that
// it sends reaches a caller unchecked.
const { z } = require('zod')
const { environmentError } = require('../../errors')
const { Collector } = require('./collector')
const { by, setId } = require('./recording')

const MAX_LINE_BYTES = 256 * 1024
const MAX_TERMINAL_SIDE = 1000
const NEWLINE = 0x0a

const count = z.number().int().nonnegative()
const word = z.string().max(64)
const path = z.string().max(32_768)
/** A greeting is kept for as long as its sandbox lasts. */
const keptPath = z.string().max(4096)
const warning = z.object({ reason: word, message: z.string().max(1024) })
const capped = z.object({ head: count, omitted: count, tail: count })
const exitCode = z.number().int().nullable().default(null)
const signal = word.nullable().default(null)

const side = z.number().int().min(1).max(MAX_TERMINAL_SIDE)
const terminalSize = z.object({ columns: side, rows: side })

const fileType = z.enum(['file', 'directory', 'symlink', 'other'])
const flag = z.boolean().default(false)

const LOSS_CAUSES = /** @type {const} */ ([
  'too-large', 'disk-full', 'overwritten', 'no-baseline', 'unreadable', 'special', 'no-store',
])
const lossCause = z.enum(LOSS_CAUSES)
const leftCause = z.enum([...LOSS_CAUSES, 'changed', 'occupied', 'not-empty', 'missing', 'failed'])
const fewPaths = z.array(path).max(16)

const changes = z.object({
  id: setId,
  added: count,
  changed: count,
  moved: count,
  removed: count,
  folders: count,
  paths: fewPaths,
  heldBytes: count,
  deletedBytes: count,
  lost: count,
  lostPaths: z.array(z.object({ path, cause: lossCause })).max(16),
  overlapped: flag,
  unfinished: flag,
  linked: flag,
})

const sentSide = z.object({ size: count, isSent: flag })

const stat = z.object({
  type: fileType,
  size: count,
  mode: count,
  mtimeMs: z.number(),
  version: z.string().max(256).optional(),
})

const place = z.object({
  path, viaLink: flag, missingFolders: count, stat: stat.optional(), links: count.optional(),
})

const leftOut = z.object({
  leftOut: count,
  leftOutPaths: z.array(z.object({
    path, cause: z.enum(['mount', 'special', 'protected', 'outward-link', 'no-links']),
  })).max(16).default([]),
})

const job = z.object({
  id: word,
  command: z.string().max(16_384),
  state: z.enum(['running', 'exited', 'killed', 'lost']),
  exitCode,
  signal,
  timedOut: z.boolean().default(false),
  startedAt: z.number(),
  confined: z.boolean().optional(),
  released: z.boolean().optional(),
  tty: terminalSize.optional(),
  changes: changes.optional(),
})

const replies = {
  facts: z.object({
    os: word,
    arch: word,
    root: keptPath,
    home: keptPath,
    shell: keptPath,
    codePage: count.optional(),
    ansiCodePage: count.optional(),
    canConfine: z.boolean(),
    canReadOnly: z.boolean().optional(),
    confineProblem: warning.optional(),
    consoleProblem: warning.optional(),
    undoProblem: warning.optional(),
  }),
  disk: z.object({ disk: z.object({ totalBytes: count.positive(), freeBytes: count }).optional() }),
  approval: z.object({ paths: z.array(path).min(1).max(16), zone: z.enum(['outside', 'protected', 'autorun']) }),
  resolve: z.object({ path, zone: z.enum(['inside', 'outside', 'protected']), autorun: z.literal(true).optional() }),
  stat: z.object({ stat: stat.extend({ realPath: path.optional() }).optional() }),
  effects: z.object({
    target: place,
    source: place.optional(),
    crossesMounts: z.boolean().optional(),
    contents: z.object({
      files: count, folders: count, size: z.number().nonnegative(), isPartial: flag, version: word,
    }).optional(),
  }),
  entry: stat.extend({ name: z.string().max(1024) }),
  list: z.object({ total: count, folders: count.optional(), files: count.optional() }),
  treeRead: leftOut,
  treeMeasured: z.object({
    path,
    type: z.enum(['file', 'directory']),
    files: count,
    folders: count,
    size: count,
    autorun: z.array(path.refine((below) => below.split('/').every((name) => !/^\.{0,2}$/.test(name)))).max(8),
  }),
  treeWritten: leftOut.extend({
    entries: count,
    files: count,
    bytes: count,
    setIdDropped: count,
    target: place.optional(),
    changes: changes.optional(),
  }),
  changePage: z.object({ total: count, heldBytes: count.default(0) }),
  changeContents: z.object({ isSame: flag, before: sentSide.optional(), after: sentSide.optional() }),
  programs: z.object({ found: z.array(word).max(64) }),
  match: z.object({
    path, line: count.optional(), text: z.string().max(4096).optional(), isContext: z.literal(true).optional(),
  }),
  search: z.object({
    stoppedBy: z.enum(['matches', 'time']).optional(),
    skipped: z.object({ protected: count, binary: count, unreadable: count }),
    totals: z.object({ matches: count, files: count }).optional(),
    leftOut: z.object({
      folders: count,
      files: count,
      links: count,
      examples: z.array(z.object({
        path, isFolder: z.boolean(), reason: z.enum(['gitignore', 'environment', 'packages']),
      })).max(12),
    }).optional(),
  }),
  exec: z.object({
    exitCode,
    signal,
    timedOut: z.boolean().default(false),
    jobId: word.optional(),
    promoted: z.boolean().optional(),
    limitHit: z.enum(['memory', 'processes', 'scratch']).optional(),
    stdout: capped,
    stderr: capped,
    changes: changes.optional(),
  }),
  job,
  listedJob: job.extend({ conversation: z.string().max(160) }),
  jobOutput: capped.extend({ cursor: count, running: z.boolean() }),
  recorded: z.object({ changes: changes.optional() }),
  changeSet: changes.extend({
    conversation: z.string().max(160),
    by,
    time: z.number(),
    undoes: setId.optional(),
    undone: z.enum(['none', 'partly', 'all']),
  }),
  change: z.object({
    path,
    change: z.enum(['added', 'changed', 'moved', 'removed']),
    from: path.optional(),
    type: fileType,
    lost: lossCause.optional(),
  }),
  undo: z.object({
    restored: count,
    restoredPaths: fewPaths,
    unchanged: count,
    left: count,
    leftPaths: z.array(z.object({ path, cause: leftCause, message: z.string().max(1024).optional() })).max(200),
    changes: changes.optional(),
  }),
  hostDisk: z.object({ hostDisk: z.object({ freeBytes: count, totalBytes: count }).optional() }),
  release: z.object({ freedBytes: count }),
}

/** @param {string} what */
function misbehaved(what) {
  return environmentError('BACKEND', `the runner sent ${what}`, { reason: 'runner.misbehaved' })
}

/**
 * @template {z.ZodTypeAny} S
 * @param {S} shape
 * @param {string | undefined} text
 * @returns {z.output<S>}
 */
function parseReply(shape, text = '') {
  try {
    return shape.parse(JSON.parse(text))
  } catch {
    throw misbehaved('a reply of the wrong shape')
  }
}

/**
 * The fields that a NEEDS_APPROVAL error carries; one without them becomes an ordinary failure.
 * @param {import('../../native').Failure} failure
 * @param {string | undefined} text
 */
function approvalOf(failure, text) {
  if (failure.code !== 'NEEDS_APPROVAL') return {}
  try {
    return parseReply(replies.approval, text)
  } catch {
    // The call still fails, but with nothing that a person could approve.
    return { code: 'BACKEND' }
  }
}

/**
 * Parses output that has a JSON value on each line, as it comes.
 * @template {z.ZodTypeAny} S
 * @param {S} shape
 * @param {number} maxItems
 */
function lineParser(shape, maxItems) {
  /** @type {z.output<S>[]} */
  const items = []
  const line = new Collector()
  /** @param {Buffer} part */
  function extend(part) {
    line.add(part)
    if (line.length > MAX_LINE_BYTES) throw misbehaved('a line that is too long')
  }
  /** @param {Buffer} chunk */
  function add(chunk) {
    let start = 0
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      if (items.length === maxItems) throw misbehaved('more lines than were asked for')
      extend(chunk.subarray(start, end))
      items.push(parseReply(shape, line.take().toString()))
    }
    extend(chunk.subarray(start))
  }
  return { items, add }
}

module.exports = { approvalOf, lineParser, misbehaved, parseReply, replies, terminalSize }
