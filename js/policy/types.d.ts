import type { Session } from 'koishi'
import type {
  Action, AuditEntry, Environment, ExecRequest, ExecResult, FileOptions, JobInfo, Machine, Scene, Speaker,
} from '../..'
import type { MachineSummary } from '../service/types'

/** The part of the service that the policy supplies. These are closures, so they can be copied off the object. */
export type PolicyService = Pick<
  Environment,
  | 'scenes' | 'saveScene' | 'removeScene' | 'setDefault' | 'usable' | 'explain'
  | 'approvals' | 'answer' | 'grants' | 'revokeGrant' | 'audit'
>

export interface Policy extends PolicyService {
  /** The global scene's default. */
  defaultMachine(): string | undefined
  /** Erases a deleted machine from scenes, choices, grants and questions. It never widens a scene. */
  forgetMachine(name: string): Promise<void>
  /**
   * Decides who is calling and on which machine, and opens nothing. This and every method of the
   * permit reject a refusal with the code DENIED and a message that is the whole text for the model.
   */
  admit(call: ToolCall): Promise<Permit>
  /** For the system prompt. It opens nothing and writes no audit entry. */
  overview(turn: Turn): Promise<Overview>
  /** For the chat commands. */
  conversations: Conversations
  /** Adds to the audit log. */
  record(entry: Omit<AuditEntry, 'id' | 'time'>): void
}

/** A chat and its conversation, which does not exist until someone has spoken to the model. */
export interface Place {
  /** As `session.cid`. */
  chat: string
  conversationId?: string
}

export interface Conversations {
  /** `shared` is whether others may speak in it, which they can in some direct chats. */
  locate(session: Session): Promise<Place & { shared: boolean }>
  /** Whether the model is answering this message, so that a command run in it is the model's doing. */
  isModelTurn(session: Session): boolean
  choice(place: Place): string | undefined
  /** Without a machine, it returns to the scene's default. */
  choose(place: Place, machine?: string): Promise<void>
}

/** A tool's third argument, or the runtime of a prompt pipeline. */
export interface Turn {
  configurable?: Record<string, unknown>
  signal?: AbortSignal
}

export interface ToolCall {
  tool: string
  /** The call's `machine` parameter. */
  machine?: string | null
  runConfig: Turn | undefined
}

export interface Overview {
  /** Those that everyone who spoke in the turn may use. */
  machines: MachineSummary[]
  /** Where a call without `machine` goes. It is one of `machines`. */
  defaultMachine?: string
  /** For the model: why there is no default, or no machine at all. */
  problem?: string
}

/** The signal aborts when the turn is stopped or the plugin unloads. */
export interface Cancellable { signal: AbortSignal }

/**
 * Pass `options` to every file call. The work is run again from its start once a person has
 * approved, so it must let NEEDS_APPROVAL through and change nothing before its last file call.
 */
export type FileWork<T> = (machine: Machine, options: FileOptions & Cancellable) => Promise<T>

export interface Command {
  command: string
  cwd?: string
  stdin?: string
  unconfined?: boolean
  /** The model's words for the approver. */
  reason?: string
}

/** What was allowed. Add limits such as `timeoutMs` to it, and change nothing. */
export type AllowedCommand = Pick<ExecRequest, 'command' | 'cwd' | 'stdin'> & { confine: boolean }

/**
 * The only way from a tool to a machine. Each method judges its action, asks a person where it must,
 * opens the machine, runs the work and writes one audit entry. The work's own errors pass through.
 */
export interface Permit {
  readonly session: Session
  readonly conversationId: string
  readonly summary: MachineSummary
  /** Reads, lists, searches or sends `path`. */
  read<T>(path: string, work: FileWork<T>): Promise<T>
  /** Writes or edits the file that `path` leads to. */
  change<T>(path: string, work: FileWork<T>): Promise<T>
  /** Moves or removes `paths`. A link among them stands for itself. */
  rearrange<T>(paths: string[], work: FileWork<T>): Promise<T>
  exec<T extends ExecResult | JobInfo>(
    command: Command,
    work: (machine: Machine, request: AllowedCommand, options: Cancellable) => Promise<T>,
  ): Promise<T>
  /** Lists, reads, awaits or kills the conversation's jobs. `detail` is for the audit log. */
  inspect<T>(detail: string, work: (machine: Machine, options: Cancellable) => Promise<T>): Promise<T>
  /** As the machine's own; false if the machine was never opened. */
  takeLossNotice(): boolean
}

/** Someone who spoke in a turn. */
export interface Participant { speaker: Speaker, name: string }

/** A participant, as the database knows them now. */
export interface Person extends Participant {
  /** Missing when Koishi has no such user. */
  authority?: number
  /** The machines whose permission `machine:<name>` they hold. */
  permitted: string[]
}

export interface Rules {
  /** One of them is the global scene, which sets every mode and `allowedMachines`. */
  scenes: Scene[]
  machines: { name: string, authority: number }[]
}

export type ModeField = 'readOutside' | 'write' | 'execShared' | 'execIsolated'

/** `changes` tells changing a protected path from reading it. */
export interface Need { action: Action, changes?: boolean }

export interface Request {
  /** The first one started the turn. */
  people: Person[]
  /** Default: the first person's scene says. */
  machine?: string
  /** Left out to judge only the use of the machine. */
  need?: Need
}

export interface Denial {
  verdict: 'deny'
  rule: 'unknown-user' | 'no-default' | 'unknown-machine' | 'whitelist' | 'permission' | ModeField
  person: Person
  machine?: string
  scene?: string
  neededAuthority?: number
}

/** `askers` are those for whom a person must approve. With none, the call is allowed. */
export type Decision = Denial | { verdict: 'allow' | 'ask', machine: string, askers: Person[] }
