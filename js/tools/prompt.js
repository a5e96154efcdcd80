// Tells the model which machines it has. It uses what was last seen of them, so it opens nothing.
const { forModel } = require('../text/bounds')
const { describePosted } = require('./attachments/describe')
const { readOnlyAdvice } = require('./jobs/read-only')
const { showConfinement } = require('./jobs/confinement')
const { showNetwork } = require('./jobs/network')
const { quote } = require('./quote')

/** @import { TargetFacts } from '../..' */
/** @import { SandboxState } from '../policy/types' */
/** @import { MachineSummary } from '../service/types' */
/** @import { Shared, Turn } from './types' */

const SYSTEMS = ['linux', 'darwin', 'win32']
const MAX_QUOTED_CHARS = 200
const OLD_POWERSHELL = /(?:^|[\\/])powershell(?:\.exe)?$/i
const OLD_POWERSHELL_ADVICE = 'Windows PowerShell 5.1: no && or ||; read and write text with the file tools, since '
  + 'Set-Content and > add a BOM and Get-Content garbles GBK'

/**
 * @param {MachineSummary} machine
 * @param {TargetFacts | undefined} seen
 */
function showWorkspace({ config, root }, seen) {
  const isDivided = 'workspacePerConversation' in config && config.workspacePerConversation
  if (isDivided) return `workspace: this conversation's folder under ${root}`
  return `workspace ${seen && seen.root !== root ? quote(seen.root, MAX_QUOTED_CHARS) : root}`
}

/**
 * @param {MachineSummary & SandboxState} machine
 * @param {TargetFacts | undefined} seen
 * @param {boolean} isDefault
 */
function showMachine(machine, seen, isDefault) {
  const { config, isolated, description } = machine
  const os = SYSTEMS.find((system) => system === seen?.os) ?? description.os
  const usualShell = os === 'win32' ? 'PowerShell' : 'bash or sh'
  const shell = config.shell ?? (seen?.shell ? quote(seen.shell, MAX_QUOTED_CHARS) : usualShell)
  // Until it has been seen, the default shell is most likely 5.1.
  const isOld = os === 'win32' && OLD_POWERSHELL.test(config.shell ?? seen?.shell ?? 'powershell')
  const certainty = config.shell ?? seen?.shell ? '' : 'probably '
  const facts = [
    isolated ? `${config.kind} sandbox of this conversation` : `${config.kind}, shared`,
    os,
    isOld ? `shell ${shell} (${certainty}${OLD_POWERSHELL_ADVICE})` : `shell ${shell}`,
    showWorkspace(machine, seen),
    showConfinement(machine, seen),
    showNetwork(machine),
    'diskMb' in config && `disk limit ${config.diskMb} MB`,
    description.keepsOnly && `it sleeps when idle, which ends its jobs and keeps only ${description.keepsOnly}, so `
    + 'install packages there',
    machine.isGone && 'it was reset or lost, so its earlier files and jobs are gone',
  ]
  const note = config.note ? ` Note: ${config.note}` : ''
  return `- ${config.name}${isDefault ? ' (default)' : ''}: ${facts.filter(Boolean).join('; ')}.${note}`.replace(/\s+/g, ' ')
}

/**
 * @param {Turn} turn
 * @param {string[]} offered The tools that the model has.
 * @param {Shared} shared
 */
async function describe(turn, offered, { policy, attachments, waker, machines: { factsOf } }) {
  const { machines, defaultMachine, problem, readOnlyUnasked = [] } = await policy.overview(turn)
  if (!machines.length) return forModel(`The machine_* tools cannot be used here. ${problem}`)
  const lines = [
    'Machines for the machine_* tools (choose with `machine`; relative paths start at the workspace):',
    ...machines.map((machine) => {
      const { name } = machine.config
      return showMachine(machine, factsOf(name, String(turn.conversationId)), name === defaultMachine)
    }),
  ]
  if (problem) lines.push(problem)
  if (offered.includes('machine_exec')) lines.push(...readOnlyAdvice(readOnlyUnasked))
  const { session } = turn
  if (session && offered.includes('machine_save_attachment')) {
    lines.push(...describePosted(attachments.list(session), session))
  }
  lines.push(...await waker.takeNotes(turn, machines.map(({ config }) => config.name)))
  return forModel(lines.join('\n'))
}

module.exports = { describe }
