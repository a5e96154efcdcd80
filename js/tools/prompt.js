// Tells the model which machines it has. It uses what was last seen of them, so it opens nothing.
const { SystemMessage } = require('@langchain/core/messages')
const { forModel } = require('../text/bounds')

/** @import { Session } from 'koishi' */
/** @import { MachineSummary } from '../service/types' */
/** @import { Turn } from '../policy/types' */
/** @import { Shared } from './types' */

const LISTED_ATTACHMENTS = 10

/** @param {MachineSummary} machine */
function showNetwork({ config }) {
  if (config.kind === 'docker') return config.network ? 'internet' : 'no network'
  if (config.kind === 'e2b') return config.network === false ? 'no network' : 'internet'
  return 'the host\'s network'
}

/** @param {MachineSummary} machine */
function showWorkspace({ config, root, lastSeen }) {
  const isDivided = 'workspacePerConversation' in config && config.workspacePerConversation
  return isDivided ? `workspace: this conversation's folder under ${root}` : `workspace ${lastSeen?.root ?? root}`
}

/**
 * @param {MachineSummary} machine
 * @param {boolean} isDefault
 */
function showMachine(machine, isDefault) {
  const { config, isolated, lastSeen } = machine
  const os = lastSeen?.os ?? (config.kind === 'local' ? process.platform : undefined)
  const shell = config.shell ?? lastSeen?.shell ?? (os === 'win32' ? 'PowerShell' : 'bash or sh')
  const facts = [
    isolated ? `${config.kind} sandbox of this conversation` : `${config.kind}, shared`,
    os,
    `shell ${shell}`,
    showWorkspace(machine),
    showNetwork(machine),
  ]
  const note = config.note ? ` Note: ${config.note}` : ''
  return `- ${config.name}${isDefault ? ' (default)' : ''}: ${facts.filter(Boolean).join('; ')}.${note}`.replace(/\s+/g, ' ')
}

/**
 * @param {Turn} turn
 * @param {Shared} shared
 */
async function describe(turn, { policy, attachments }) {
  const { machines, defaultMachine, problem } = await policy.overview(turn)
  if (!machines.length) return `The machine_* tools cannot be used here. ${problem}`
  const lines = [
    'Machines for the machine_* tools (choose with `machine`; relative paths start at the workspace):',
    ...machines.map((machine) => showMachine(machine, machine.config.name === defaultMachine)),
  ]
  if (problem) lines.push(problem)
  const posted = attachments.list(/** @type {Session} */ (turn.configurable?.session)).slice(0, LISTED_ATTACHMENTS)
  if (posted.length) {
    const names = posted.map(({ name }) => JSON.stringify(name)).join(', ')
    lines.push(`Files posted in this chat, newest first, which machine_save_attachment can fetch: ${names}`)
  }
  return lines.join('\n')
}

/** @param {Shared} shared */
function registerPrompt(shared) {
  const { ctx } = shared
  const { contextManager } = ctx.chatluna
  ctx.effect(() => contextManager.pipeline('after_system_prompts', async (runtime, next) => {
    // Only an agent has a scratchpad. In plain chat mode the model has no tools to be told about.
    if (runtime.agentScratchpad !== undefined && runtime.configurable?.session) {
      try {
        const text = forModel(await describe(runtime, shared))
        runtime.usedTokens += await runtime.tokenCounter(text)
        runtime.result.push(new SystemMessage(text))
      } catch (error) {
        ctx.logger('chatluna-environment').warn(error)
      }
    }
    await next()
  }))
}

module.exports = { registerPrompt }
