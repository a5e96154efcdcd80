// The page's calls that rebuild sandboxes. A rebuild goes on when the browser leaves.
const { z } = require('zod')

const MAX_NAME_LENGTH = 255

const name = z.string().min(1).max(MAX_NAME_LENGTH)
const input = z.object({ name, conversationId: name.optional() })

/**
 * @param {import('koishi').Context} ctx
 * @returns {Pick<import('./types').MethodTable, 'rebuild' | 'cancelRebuild'>}
 */
function rebuildMethods(ctx) {
  return {
    rebuild: { input, run: ({ name, conversationId }, { environment }) => environment.rebuild(name, conversationId) },
    cancelRebuild: {
      input,
      run: ({ name, conversationId }) => ctx.chatluna_environment.cancelRebuild(name, conversationId),
    },
  }
}

module.exports = { rebuildMethods }
