// The audit log, as the page reads it.
/** @import { Services } from '../chat' */
/** @import { Directory } from './names' */
/** @import { MethodTable } from './types' */
const { z } = require('zod')
const { showChat } = require('../policy/people')
const { querySchema } = require('../store/audit')
const { chatsIn, completeEntry, deedOf, usersIn } = require('../store/audit-entries')
const { revealed } = require('./revealed')

const MAX_PAGE = 200

/**
 * @param {Services} parts
 * @param {Directory} directory
 */
function auditMethods(parts, directory) {
  /** Gives the names in an entry. One query looks each id up once. */
  function createNamer() {
    /** @type {Map<string, string | undefined>} */
    const known = new Map()
    /** @type {(kind: import('./people-api').NameKind, id?: string) => string | undefined} */
    function nameOf(kind, id = '') {
      const key = `${kind}:${id}`
      if (!known.has(key)) known.set(key, directory.knownName(kind, id))
      return known.get(key)
    }
    return (/** @type {import('../..').AuditEntry} */ entry) => [
      ...usersIn(entry).map((id) => nameOf('user', id)),
      ...chatsIn(entry).map((id) => nameOf('chat', id)),
      nameOf('conversation', entry.conversationId),
    ]
  }

  return /** @satisfies {Partial<MethodTable>} */ ({
    audit: {
      input: querySchema.extend({ limit: z.number().int().min(1).max(MAX_PAGE) }),
      async run(query) {
        const entries = (await parts.policy.audit(query, createNamer())).map(completeEntry)
        return revealed(entries.map((entry) => ({ ...entry, chat: showChat(entry), deed: deedOf(entry) })))
      },
    },
  })
}

module.exports = { auditMethods }
