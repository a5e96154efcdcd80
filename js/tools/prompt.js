// Tells the model which machines it has. It uses what was last seen of them, so it opens nothing.
const { forModel } = require('../text/bounds')
const { describePosted } = require('./attachments/describe')

/** @import { MachineSummary } from '../service/types' */
/** @import { Shared, Turn } from './types' */

const NETWORKS = { host: 'the host\'s network', internet: 'internet', none: 'no network' }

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
  const { config, isolated, description, lastSeen } = machine
  const os = lastSeen?.os ?? description.os
  const shell = config.shell ?? lastSeen?.shell ?? (os === 'win32' ? 'PowerShell' : 'bash or sh')
  const facts = [
    isolated ? `${config.kind} sandbox of this conversation` : `${config.kind}, shared`,
    os,
    `shell ${shell}`,
    showWorkspace(machine),
    NETWORKS[description.network],
  ]
  const note = config.note ? ` Note: ${config.note}` : ''
  return `- ${config.name}${isDefault ? ' (default)' : ''}: ${facts.filter(Boolean).join('; ')}.${note}`.replace(/\s+/g, ' ')
}

/**
 * @param {Turn} turn
 * @param {string[]} offered The tools that the model has.
 * @param {Shared} shared
 */
async function describe(turn, offered, { policy, attachments }) {
  const { machines, defaultMachine, problem } = await policy.overview(turn)
  if (!machines.length) return forModel(`The machine_* tools cannot be used here. ${problem}`)
  const lines = [
    'Machines for the machine_* tools (choose with `machine`; relative paths start at the workspace):',
    ...machines.map((machine) => showMachine(machine, machine.config.name === defaultMachine)),
  ]
  if (problem) lines.push(problem)
  const { session } = turn
  if (session && offered.includes('machine_save_attachment')) {
    lines.push(...describePosted(attachments.list(session), session))
  }
  return forModel(lines.join('\n'))
}

module.exports = { describe }
