// From what an operator entered to a machine's checked configuration.
const { isDeepStrictEqual } = require('node:util')
const { z } = require('zod')
const { environmentError } = require('../errors')
const { LEGACY_LABELS, legacyLabel } = require('../text/encoding-names')
const { cleanWord, lacks, trim, typedPath, typedPaths, unwrap } = require('../typed')
const { because, duration, text, validate, variables } = require('../validate')
const { PRESET, kindOf, kinds } = require('./kinds')
const { refuseUnreachable } = require('./network')
const { NETWORK_FIELDS } = require('./network/entries')
const { refuseUnprotected } = require('./protected-paths')
const { timeZoneField } = require('./time-zone')

/** @import { MachineConfig } from '../..' */
/** @import { StoredMachine } from '../store/machines' */

/** They travel to the runner in one frame, with room for what the plugin adds. */
const MAX_SETTINGS_BYTES = 128 * 1024
const MAX_UNDO_MB = 100 * 1024 * 1024
const MAX_UNDO_DAYS = 3650
const DAY_MS = 86_400_000

const shell = typedPath.transform((path) => (/[/\\]/.test(path) ? path : cleanWord(path))).refine(
  lacks(/^~|\s-|^#!|\.exe\s|^\w+\s|\/env\s/i),
  because('must be a program\'s name or full path, without arguments', 'field.shell'),
)

/** @param {string} name */
const cleanVariableName = (name) => cleanWord(name).replace(/^(?:export|set)\s+/, '')

/** A value is exact, since programs give them too. */
const env = z.record(z.string().transform(cleanVariableName), z.unknown()).pipe(variables).refine(
  (entries) => Object.keys(entries).every(lacks(/[\s,;、"'`“”‘’]|:$/)),
  because('each name must be one variable\'s, without its value', 'field.variable'),
)

const legacyEncoding = z.union([text(64), z.number()]).transform((name) => legacyLabel(name) ?? '').refine(
  Boolean,
  because(`is for text that is not Unicode, and must be one of ${LEGACY_LABELS.join(', ')}`, 'field.encoding'),
)

const common = {
  kind: z.string(),
  name: z.string().transform((name) => name.normalize()).refine(
    (name) => /^[\p{L}\p{M}\p{N}_-]{1,64}$/u.test(name),
    because('must be 1 to 64 letters, digits, "-" or "_"', 'field.name'),
  ),
  root: typedPath.optional(),
  authority: z.number().int().min(0).max(1_000_000).optional(),
  note: text(500).optional(),
  shell: shell.optional(),
  env: env.optional(),
  legacyEncoding: legacyEncoding.optional(),
  undo: z.boolean().optional(),
  undoMaxMb: z.number().int().min(1).max(MAX_UNDO_MB).optional(),
  undoDays: z.number().positive().max(MAX_UNDO_DAYS).optional(),
}

const shared = {
  workspacePerConversation: z.boolean().optional(),
  confine: z.enum(['auto', 'off']).optional(),
  protectedPaths: typedPaths(256).optional(),
}

const isolated = {
  idleMs: duration.min(1).optional(),
  maxJobMs: duration.optional(),
  expireAfterMs: z.number().int().min(0).max(Number.MAX_SAFE_INTEGER).optional(),
  maxRunning: z.number().int().min(1).max(5000).optional(),
  maxSandboxes: z.number().int().min(1).max(5000).optional(),
  network: z.boolean().optional(),
  timeZone: timeZoneField.optional(),
}

const kindNames = Object.keys(kinds)
const head = z.object({
  kind: z.string().refine((kind) => kindNames.includes(kind), `must be one of ${kindNames.join(', ')}`),
})

/** @param {import('./kinds/types').Kind} kind */
const fieldsOf = (kind) => (
  { ...common, ...(kind.isolated ? isolated : shared), ...kind.canRelayHosts && NETWORK_FIELDS, ...kind.fields }
)

/**
 * Forms leave blanks and nulls for what was not filled in, and pasted text has spaces or quotes around it.
 * @param {object} input
 * @param {string[]} secrets Those may be part of these.
 */
function tidy(input, secrets) {
  const trimmed = Object.entries(input).map(([field, value]) => {
    if (typeof value !== 'string' || secrets.includes(field)) return [field, value]
    return [field, field === 'note' ? trim(value) : unwrap(value)]
  })
  return Object.fromEntries(trimmed.filter(([, value]) => value !== '' && value !== null && value !== undefined))
}

/**
 * Blames the largest field.
 * @param {object} config
 */
function refuseOversize(config) {
  const sizeOf = (/** @type {unknown} */ value) => Buffer.byteLength(JSON.stringify(value ?? null))
  if (sizeOf(config) <= MAX_SETTINGS_BYTES) return
  const [[field]] = Object.entries(config).sort(([, a], [, b]) => sizeOf(b) - sizeOf(a))
  throw environmentError('INVALID', `${field}: a machine's settings may have ${MAX_SETTINGS_BYTES} bytes in all`, {
    field,
    reason: 'field.out-of-range',
  })
}

/**
 * A value that is already stored stays exactly as it is. It may be from an earlier version, which took names that now
 * look like slips, and a change of another field must neither fail on it nor move the workspace.
 * @param {MachineConfig} input
 * @param {MachineConfig} [stored]
 * @returns {MachineConfig}
 */
function parseConfig(input, stored) {
  validate(head, input)
  const kind = kindOf(input)
  const tidied = tidy(input, kind.secrets)
  const given = kind.normalize?.(tidied) ?? tidied
  const kept = Object.entries(stored?.kind === input.kind ? stored : {})
    .filter(([field, value]) => isDeepStrictEqual(given[field], value))
    .map(([field, value]) => [field, z.unknown().transform(() => structuredClone(value))])
  const config = validate(z.object({ ...fieldsOf(kind), ...Object.fromEntries(kept) }).strict(), given)
  refuseOversize(config)
  return /** @type {MachineConfig} */ (config)
}

/**
 * Whether secrets that were entered for one may go to the other.
 * @param {MachineConfig} a
 * @param {MachineConfig} b
 */
const isSameRecipient = (a, b) => a.kind === b.kind && kindOf(a).secretRecipient?.(a) === kindOf(b).secretRecipient?.(b)

/**
 * Whether an edit still leads to the same server: it keeps the pinned key or, if there was none, the address.
 * @param {MachineConfig} before
 * @param {MachineConfig} after
 */
function isSameServer(before, after) {
  return isSameRecipient(before, { ...after, ...!('hostKey' in before) && { hostKey: undefined } })
}

/**
 * @param {StoredMachine} stored
 * @returns {MachineConfig}
 */
function withSecrets({ config, secrets, lostSecrets: [field] }) {
  if (!field) return { ...config, ...secrets }
  throw environmentError('AUTH', `${field}: the key that encrypted it is lost, so an operator must enter it again`, {
    field,
    reason: 'secret.lost',
  })
}

/**
 * Adds what a blank field keeps from the stored machine, and checks the whole.
 * @param {MachineConfig} given
 * @param {StoredMachine | undefined} stored
 * @param {string[]} cleared The fields that keep nothing.
 * @param {string} [testedKey] The host key of the server that the stored secrets have just been sent to.
 * @returns {MachineConfig} With its secrets.
 */
function completeConfig(given, stored, cleared, testedKey) {
  const kind = kindOf(given)
  let config = given
  if (stored?.config.kind === given.kind) {
    if (!cleared.includes('hostKey')) config = kind.inherit?.(given, stored.config) ?? given
    const tested = { ...stored.config, ...testedKey && { hostKey: testedKey } }
    const kept = Object.entries(stored.secrets).filter(([field]) => !(field in given) && !cleared.includes(field))
    if (isSameRecipient(config, stored.config) || isSameRecipient(config, tested)) {
      config = { ...Object.fromEntries(kept), ...config }
    } else if (kept.length > 0 && !kind.secrets.some((field) => field in given)) {
      const [[field]] = kept
      throw environmentError('INVALID', `${field}: enter it again; a stored secret never goes to another server`, {
        field,
        reason: 'secret.retype',
      })
    }
  }
  kind.validate?.(config)
  refuseUnprotected(config)
  refuseUnreachable(config)
  return config
}

/** @param {MachineConfig} config */
function authorityOf(config) {
  return config.authority ?? (config.name === PRESET.name && config.kind === PRESET.kind ? 1 : 3)
}

/** @param {MachineConfig} config */
const rootOf = (config) => config.root ?? kindOf(config).defaultRoot

/** @param {MachineConfig} config */
function undoOf({ undo = true, undoMaxMb = 2048, undoDays = 7 }) {
  return { enabled: undo, maxBytes: undoMaxMb * 1024 * 1024, maxAgeMs: Math.ceil(undoDays * DAY_MS) }
}

/** @param {MachineConfig} config */
const diskQuotaOf = (config) => ('diskMb' in config && config.diskMb ? config.diskMb * 1024 * 1024 : undefined)

module.exports = {
  authorityOf, completeConfig, diskQuotaOf, fieldsOf, isSameRecipient, isSameServer, parseConfig, rootOf, undoOf,
  withSecrets,
}
