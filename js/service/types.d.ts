import type {
  Environment, Machine, MachineConfig, MachineInfo, OpenOptions, SandboxInfo, TargetFacts, TestStep, Warning,
} from '../..'
import type { StoredMachine } from '../store/machines'
import type { Description } from './kinds/types'
import type { CallOptions } from './machine/call'
import type { Layout } from './rebuild/types'

/** A saved machine, without its secrets. */
export interface MachineSummary {
  config: MachineConfig
  isolated: boolean
  description: Description
  /** The workspace as configured, or the kind's default. */
  root: string
  /** The authority that `machine:<name>` needs. */
  authority: number
  /** The machines that it is reached through. */
  route: MachineConfig[]
}

/** The service's methods that change something. */
export type Changes
  = Pick<Environment, 'save' | 'close' | 'remove' | 'rebuild' | 'setDefault' | 'saveScene' | 'removeScene'
  | 'revokeGrant'>

/** One of those, with a last argument that says who makes the change. */
export type Attributed<Method extends (subject: never, options: never) => unknown>
  = (subject: Parameters<Method>[0], options: Parameters<Method>[1], by: string) => ReturnType<Method>

/** `by` is empty for a host key that the first connection pinned. */
export interface MachineEdit { by: string, before?: StoredMachine, after?: StoredMachine }

/** For the page, whose calls must not make a sandbox, however long it keeps the machine. */
export interface Overrides { ofEachCall?: { passive?: boolean, neverCreates?: boolean } }

/** Hears how the rebuild of each sandbox ended. */
export type OnRebuilt = (conversationId: string, error?: unknown) => void

/** The machines, without any policy. */
export interface Machines extends Pick<Environment, 'test' | 'close' | 'sandboxes' | 'jobs' | 'cancelRebuild'> {
  rebuild(name: string, conversationId?: string, onEach?: OnRebuilt): Promise<void>
  save: Attributed<Environment['save']>
  remove: Attributed<Environment['remove']>
  /** The listener hears of each change to the settings once it is made. */
  onEdit(listener: (edit: MachineEdit) => void): void
  /** The listener hears of each sandbox's first connection to a host, and of those that were refused or failed. */
  onEgress(listener: (sandbox: { machine: string, conversationId: string }, event: EgressEvent) => void): void
  /** The listener hears when the plugin ends a sandbox's work to protect others. */
  onIntervention(listener: (sandbox: { machine: string, conversationId: string }, what: Intervention) => void): void
  /** Adds to the machine's `allowHosts`. */
  allowHosts(name: string, hosts: string[], by: string): Promise<void>
  /** Replaces the hosts that single conversations may reach besides those. It is not stored. */
  setConversationHosts(name: string, hosts: ReadonlyMap<string, string[]>): void
  open(name: string, conversationId: string, options?: OpenOptions & Overrides): Promise<Machine>
  /** With `workspacePerConversation`: those that have a folder. */
  workspaces(name: string, signal?: AbortSignal): Promise<{ conversationId: string, lastUsedAt: number }[]>
  /** From memory: these open nothing. */
  summaries(): MachineSummary[]
  summary(name: string): MachineSummary | undefined
  /** What this conversation may be told of the machine. On a sandbox these are its own words. */
  factsOf(name: string, conversationId: string): TargetFacts | undefined
  /** `lacksNetwork`: it was made before the machine was given one. `origin` names its workspace, across rebuilds. */
  sandboxOf(name: string, conversationId: string): { origin: string, lacksNetwork: boolean } | undefined
  list(options?: { revisions?: boolean }): Omit<MachineInfo, 'isDefault'>[]
  /** The sandboxes that outlast their connection tests, by the name that was tested. */
  testLeftovers(): { name: string, id?: string }[]
  /** Asks the connected shared machines about their disks. A change is announced. */
  measureDisks(): void
  terminals: ReturnType<typeof import('./terminals').createTerminals>
  /** Whether the conversation has a running job there, or its target cannot say. */
  mayHaveJob(name: string, conversationId: string): Promise<boolean>
}

/** On whose behalf calls are made. */
export type Caller = Pick<OpenOptions, 'quotaOwner' | 'user' | 'priority' | 'waitMs'>

/** In the audit log's terms. `by` is the user for whose sake it happened, or ''. */
export interface Intervention {
  change: 'sandbox-preempted' | 'quota-ended-jobs' | 'quota-stopped-sandbox'
  by: string
  subject?: { kind: 'user', id: string }
}

/** One conversation's way to its target. */
export interface RunnerClient {
  /** Gives the reply's text. A null method only opens the target. */
  call(method: string | null, params: object, options: CallOptions): Promise<string | undefined>
  /** The conversation may have a running job. */
  noteJob(): void
}

/** `host` has only the characters of a name or an address, but the sandbox chose it. */
export interface EgressEvent {
  type: 'egress'
  conversation: string
  outcome: 'allowed' | 'refused' | 'failed'
  host: string
  port: number
  cause?: 'host' | 'address' | 'connections' | 'rate' | 'bytes' | 'request' | 'plain-https'
    | 'dns' | 'connect' | 'proxy'
  address?: string
  /** How many events were left out since the last. */
  dropped?: number
}

/** What src/target/ reports about a machine. Shared machines have the conversation ''. */
export type MachineEvent =
  | { type: 'link', conversation: string, facts?: unknown }
  | { type: 'sandbox', conversation: string, record?: SandboxRecord }
  | { type: 'upkeep', conversation: string, failure?: string }
  | { type: 'lost' | 'restarted', conversation: string }
  | { type: 'preempted', conversation: string, users: { holder: string, taker: string } }
  | { type: 'verified', failure?: string }
  | { type: 'spares', ready: number, failure?: string }
  | ({ type: 'step' } & TestStep)
  | ({ type: 'warning' } & Warning)
  | EgressEvent
  | { type: 'hostKey', fingerprint: string }
  | { type: 'hopKey', name: string, place: string, fingerprint: string }

export interface SandboxRecord {
  conversation: string
  id: string
  state: SandboxInfo['state']
  stamp: string
  /** Whose quota it counts against, or ''. */
  owner: string
  lastUsedAt: number
  /** How many links its runner has counted; 0 if unknown. The addon knows no field from here on. */
  generation?: number
  /** It went back to an earlier state, and the model has not been told. */
  hasRollbackNotice?: boolean
  /** As last measured, to about a megabyte; 0 if unknown. Only the bot knows it. */
  diskBytes?: number
  /** It was rebuilt, and the model has not been told. */
  hasRebuildNotice?: boolean
  /** After a rebuild, the id of the first sandbox that had this workspace. Otherwise ''. */
  origin?: string
  layout?: Layout
}
