/** @import { Context } from 'koishi' */
/** @import { Changes } from './types' */
const { Service } = require('koishi')
const { participantOf } = require('../chat/identity')
const { changesBy, recordMachineEdit } = require('./audited')

/** @param {import('koishi').Session | import('../..').Speaker} who */
const speakerOf = (who) => (who instanceof Object && 'event' in who ? participantOf(who).speaker : who)

/**
 * Each change is recorded under the name of the plugin that took the service from its context. Koishi gives that
 * context as `this.ctx`, which a method that was copied off the service lacks.
 * @param {import('../chat').Services} parts
 * @returns {Changes}
 */
function changesByCaller(parts) {
  const methods = Object.keys(changesBy(parts, '')).map((method) => [
    method,
    /** @type {(this: { ctx?: Context } | undefined, ...args: unknown[]) => unknown} */
    function (...args) {
      const plugin = this?.ctx?.name ?? 'root'
      return Reflect.get(changesBy(parts, plugin === 'root' ? 'service' : `service:${plugin}`), method)(...args)
    },
  ])
  return { ...Object.fromEntries(methods), [Service.tracker]: { property: 'ctx' } }
}

/**
 * The public service: the machines, and the policy about them.
 * @param {import('../chat').Services} parts
 * @returns {import('../..').Environment}
 */
function createService(parts) {
  const { machines, policy } = parts
  const { test, open, sandboxes, jobs, cancelRebuild } = machines
  const { scenes, approvals, answer, grants } = policy
  machines.onEdit((edit) => recordMachineEdit(policy, edit))
  return {
    ...changesByCaller(parts),
    test, open, sandboxes, jobs, cancelRebuild, scenes, approvals, answer, grants,
    audit: (query) => policy.audit(query),
    usable: async (session) => policy.usable(speakerOf(session)),
    explain: async (who) => policy.explain(speakerOf(who)),

    async list(options) {
      const defaultMachine = policy.defaultMachine()
      return machines.list(options).map((info) => ({ ...info, isDefault: info.name === defaultMachine }))
    },
  }
}

module.exports = { createService }
