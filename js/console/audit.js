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
  /** @param {import('../..').AuditEntry} entry */
  const namesIn = (entry) => [
    ...usersIn(entry).map((id) => directory.knownName('user', id ?? '')),
    ...chatsIn(entry).map((id) => directory.knownName('chat', id)),
    directory.knownName('conversation', entry.conversationId ?? ''),
  ]
  return /** @satisfies {Partial<MethodTable>} */ ({
    audit: {
      input: querySchema.extend({ limit: z.number().int().min(1).max(MAX_PAGE) }),
      async run(query) {
        const entries = (await parts.policy.audit(query, namesIn)).map(completeEntry)
        return revealed(entries.map((entry) => ({ ...entry, chat: showChat(entry), deed: deedOf(entry) })))
      },
    },
  })
}

module.exports = { auditMethods }
