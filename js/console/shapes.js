// What the inputs of several of the page's methods have in common.
const { z } = require('zod')

const MAX_NAME_LENGTH = 255

const name = z.string().min(1).max(MAX_NAME_LENGTH)
/** A machine, and perhaps one conversation on it. */
const site = z.object({ name, conversationId: name.optional() })

module.exports = { MAX_NAME_LENGTH, name, site }
