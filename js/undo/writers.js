// Who has changed files in each workspace lately. A harmless command may run what they left there, so its approver is
// told. This does not follow the change sets: releasing one, or turning undo off, hides nobody.
/** @import { Context } from 'koishi' */
/** @import { Config, Speaker, Writer } from '../..' */
/** @import { Permit, Policy } from '../policy/types' */
const { uidOf } = require('../policy/people')
const { clipLine, headOf } = require('../text/bounds')
const { openExpiringRecords } = require('./expiring-records')

/** @typedef {Awaited<ReturnType<typeof openWriters>>} Writers */
/** @typedef {Omit<Writer, 'user'> & { machine: string, workspace: string, speaker: Speaker }} Row */

const LATELY_MS = 7 * 86_400_000
const MAX_PATHS = 8
const MAX_PATH_CHARS = 160
const MAX_NAME_CHARS = 40
const MAX_NAMED = 10

/** @param {Permit} permit */
function workspaceOf({ summary: { config, isolated }, conversationId }) {
  const isOwn = isolated || ('workspacePerConversation' in config && config.workspacePerConversation)
  return JSON.stringify([config.name, isOwn ? conversationId : ''])
}

/**
 * @param {Context} ctx
 * @param {Required<Config>} config
 * @param {Policy} policy
 */
async function openWriters(ctx, { approverAuthority }, policy) {
  const rows = await openExpiringRecords(ctx, 'writer', (/** @type {Row} */ _row) => LATELY_MS)

  return {
    /**
     * Any of those who spoke in the turn may have asked for the change.
     * @param {Permit} permit
     * @param {Pick<Writer, 'paths' | 'isPartial'>} change
     */
    note(permit, change) {
      const [machine, workspace, time] = [permit.summary.config.name, workspaceOf(permit), Date.now()]
      const latest = change.paths.map((path) => clipLine(path, MAX_PATH_CHARS))
      for (const { speaker, name } of permit.people) {
        const id = workspace + uidOf(speaker)
        const earlier = rows.get(id)
        const all = [...new Set([...latest, ...earlier?.paths ?? []])]
        const isPartial = change.isPartial || all.length > MAX_PATHS || Boolean(earlier?.isPartial)
        const paths = all.slice(0, MAX_PATHS)
        rows.set(id, { machine, workspace, speaker, name: headOf(name, MAX_NAME_CHARS), time, paths, isPartial })
      }
    },

    /**
     * Those who cannot approve now, the latest first.
     * @param {Permit} permit
     * @returns {Promise<Writer[] | undefined>}
     */
    async of(permit) {
      const workspace = workspaceOf(permit)
      const named = []
      for (const { speaker, name, time, paths, isPartial } of rows.where((row) => row.workspace === workspace)) {
        const { authority } = await policy.explain(speaker)
        if (authority < approverAuthority) named.push({ user: uidOf(speaker), name, time, paths, isPartial })
        if (named.length === MAX_NAMED) break
      }
      return named.length ? named : undefined
    },

    /** @param {string} machine */
    forgetMachine: (machine) => rows.removeWhere((row) => row.machine === machine),
  }
}

module.exports = { openWriters }
