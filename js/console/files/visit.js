// An operator's way to a machine's files. It never makes a sandbox, and it writes the audit log.
/** @import { AuditedChange, Changes, FileOptions, Machine, Recording } from '../../..' */
/** @import { Services } from '../../chat' */
/** @import { Ending } from '../../store/audit-entries' */
/** @import { Call } from '../types' */
/** @import { Consent, Site } from './api' */
const { z } = require('zod')
const { environmentError, isEnvironmentError } = require('../../errors')
const { isAbsolute } = require('../../policy/paths')
const { failureOf } = require('../../store/audit-entries')
const { childPath } = require('../../text/names')
const { invalid, text } = require('../../validate')
const { name, site } = require('../shapes')

/** Owns what the page changes in a workspace that all conversations share, so that no chat can list it. */
const PAGE_CONVERSATION = 'console-page'

const path = text(32_768).min(1)
const flag = z.boolean().optional()
const consented = site.extend({ approved: z.array(path).max(64).optional(), acceptsLoss: flag, overwrite: flag })
const page = { offset: z.number().int().min(0), limit: z.number().int().min(1).max(500) }
const shapes = { name, path, site, consented, page, atPath: consented.extend({ path }) }

/**
 * The page asks the operator and tries again, so such a failure is not an outcome.
 * @param {unknown} error
 */
const isQuestion = (error) => isEnvironmentError(error)
  && (error.code === 'NEEDS_APPROVAL' || error.reason === 'undo.not-covered' || error.reason === 'file.exists')

/** @param {import('../../service/types').MachineSummary | undefined} summary */
function isPerConversation(summary) {
  return Boolean(summary && (summary.isolated || Reflect.get(summary.config, 'workspacePerConversation')))
}

/**
 * @param {Services} services
 * @param {Required<Site>} site
 */
function requireSandbox({ machines }, { name, conversationId }) {
  if (machines.summary(name)?.isolated && !machines.sandboxOf(name, conversationId)) {
    throw environmentError('NOT_FOUND', 'the conversation has no sandbox there', { reason: 'console.no-sandbox' })
  }
}

class Visit {
  #services
  #request
  #caller

  /**
   * @param {Services} services
   * @param {Machine} machine
   * @param {Required<Site> & Consent} request
   * @param {Pick<Call, 'actor' | 'signal'>} caller
   */
  constructor(services, machine, request, caller) {
    this.#services = services
    this.#request = request
    this.#caller = caller
    this.machine = machine
    this.target = { machine: machine.name, conversationId: request.conversationId }
    /** @type {FileOptions} The runner judges each path against what was confirmed. */
    this.options = { approved: request.approved, signal: caller.signal }
  }

  /** @param {string} path As a listing or a change set has it, where `~` is only a name. */
  absolute(path) {
    return isAbsolute(path) ? path : childPath(this.machine.root, path)
  }

  /** @param {string} path As a request has it, where `~` is the home folder. */
  spelled(path) {
    return /^~(?:\/|$)/.test(path) ? this.machine.home + path.slice(1) : this.absolute(path)
  }

  /**
   * @param {AuditedChange} change
   * @param {string[]} lines
   * @param {Ending} [ending]
   */
  log(change, lines, ending) {
    const { conversationId, approved = [], acceptsLoss } = this.#request
    this.#services.policy.recordChange({
      change,
      by: this.#caller.actor,
      machine: this.machine.name,
      conversationId: conversationId === PAGE_CONVERSATION ? undefined : conversationId,
      detail: [...new Set([...lines, ...approved])].map((line) => line.replaceAll('\n', '⟨U+000A⟩')).join('\n'),
      rule: acceptsLoss ? 'confirmed-loss' : approved.length ? 'confirmed-path' : undefined,
      ...ending,
    })
  }

  /**
   * Logs the work once it is over, also if it fails.
   * @template T
   * @param {AuditedChange} change
   * @param {string[]} lines
   * @param {Promise<T>} work
   * @param {(result: T) => Ending} [endingOf]
   */
  async logged(change, lines, work, endingOf) {
    const result = await work.catch((error) => {
      if (!isQuestion(error)) this.log(change, lines, failureOf(error))
      throw error
    })
    this.log(change, lines, endingOf?.(result))
    return result
  }

  /**
   * Makes a change that can be undone, unless the operator has accepted otherwise.
   * @param {(options: FileOptions & { record: Recording }) => Promise<Changes | undefined>} change
   */
  recorded(change) {
    return this.#services.undo.page.record(this.target, this.#caller.actor, (record) => (
      change({ ...this.options, record: { ...record, required: !this.#request.acceptsLoss } })
    ), (changes) => changes)
  }
}

/**
 * Fails with the reason `console.asleep` where it would have to wake a sandbox.
 * @param {Services} services
 * @param {Site & Consent} request
 * @param {Pick<Call, 'actor' | 'signal'>} caller
 * @param {{ keepsAwake?: boolean, needsNoFolder?: boolean }} [use]
 */
async function visit(services, request, caller, { keepsAwake, needsNoFolder } = {}) {
  const { machines } = services
  const { name, conversationId = PAGE_CONVERSATION } = request
  const summary = machines.summary(name)
  if (conversationId === PAGE_CONVERSATION && isPerConversation(summary) && !needsNoFolder) {
    throw invalid('conversationId', 'is needed, since each conversation has a workspace of its own there')
  }
  requireSandbox(services, { name, conversationId })
  const ofEachCall = keepsAwake && summary?.isolated ? { neverCreates: true } : { passive: true }
  const options = { passive: true, ofEachCall, signal: caller.signal }
  const machine = await machines.open(name, conversationId, options).catch((error) => {
    throw error.reason === 'sandbox.suspended' ? Object.assign(error, { reason: 'console.asleep' }) : error
  })
  return new Visit(services, machine, { ...request, conversationId }, caller)
}

/**
 * @param {Visit} visit
 * @param {string} path
 */
async function statFile({ machine, options }, path) {
  const stat = await machine.stat(path, options)
  if (stat?.type === 'file') return stat
  if (!stat || stat.type === 'symlink') throw environmentError('NOT_FOUND', `${path}: there is no such file`)
  const reason = stat.type === 'directory' ? 'file.is-folder' : 'file.special'
  throw environmentError('INVALID', `${path}: is not a regular file`, { reason })
}

module.exports = { PAGE_CONVERSATION, Visit, isPerConversation, requireSandbox, shapes, statFile, visit }
