import type {
  Action, Approval, AuditEntry, Config, TreeContents, CopyOptions, Environment, ExecRequest, ExecResult, Explanation,
  FileOptions, JobInfo, Machine, Scene, Speaker, WriteOptions,
} from '../..'
import type { Attributed, EgressEvent, Machines, MachineSummary } from '../service/types'
import type { Audit, Change } from '../store/audit'
import type { Grants } from './grants'
import type { HostGrants, HostRequest, Sandbox } from './hosts'
import type { openLastSandboxes } from './last-sandboxes'
import type { Ending, Questions } from './questions'
import type { createQuota } from './quota'
import type { RunningCopies } from './running-copies'
import type { Task } from './task'
import type { createWhileLoaded } from './while-loaded'

/** These are closures, so the service can copy them off the object. */
export interface Policy
  extends Pick<Environment, 'scenes' | 'approvals' | 'answer' | 'grants' | 'revokeGrant'> {
  audit: Audit['read']
  copies: Pick<RunningCopies, 'of'>
  saveScene: Attributed<Environment['saveScene']>
  removeScene: Attributed<Environment['removeScene']>
  setDefault(name: string, by: string): Promise<void>
  usable(speaker: Speaker): Promise<string[]>
  explain(speaker: Speaker): Promise<Explanation>
  /** The global scene's default. */
  defaultMachine(): string | undefined
  /** Erases a deleted machine from scenes and questions. It never widens a scene. */
  forgetMachine(name: string, by: string): Promise<void>
  forgetConversation(conversationId: string): Promise<void>
  /**
   * Decides who is calling and on which machine, and opens nothing. This and every method of the
   * permit reject a refusal with the code DENIED and a message that is the whole text for the model.
   */
  admit(caller: Caller, call: { tool: string, machine?: string } & Attempt): Promise<Permit>
  /** For the system prompt. It opens nothing and writes no audit entry. */
  overview(
    caller: Pick<Caller, 'participants' | 'isFilteredOut' | 'conversationId' | 'chosenMachine'>,
  ): Promise<Overview>
  /** Allows hosts with no question, as the page does. */
  allowHosts(request: HostRequest, scope: 'conversation' | 'always', by: string): Promise<void>
  /** Newest first, without the hosts that have been allowed since. */
  recentRefusals(machine: string): Refusal[]
  /** Those that the sandbox's model has not been told of. They count as told from now on. */
  takeRefusals(sandbox: Sandbox): Refusal[]
  /** Ends the grants and questions of those who have lost what they rested on. */
  reviewPeople(): Promise<void>
  /** Adds to the audit log. */
  record(entry: Omit<AuditEntry, 'id' | 'time'>): void
  /** Adds an operator's change to the audit log. */
  recordChange(change: Change): void
}

/** A connection of a sandbox that was refused, or that failed. */
export interface Refusal {
  conversationId: string
  /** `host:port` in the sandbox's words, or '' if it named none. */
  target: string
  cause: NonNullable<EgressEvent['cause']>
  address?: string
  /** What would allow it, if listing a host can. */
  entry?: string
  count: number
  time: number
}

/** What a call is about, for the audit log. */
export type Attempt = Pick<AuditEntry, 'detail' | 'cwd' | 'operation' | 'copy'>

export type Operation = NonNullable<AuditEntry['operation']>

export interface Parts {
  config: Required<Config>
  machines: Machines
  audit: Audit
  grants: Grants
  hosts: HostGrants
  questions: Questions
  copies: RunningCopies
  quota: ReturnType<typeof createQuota>
  lastSandboxes: Awaited<ReturnType<typeof openLastSandboxes>>
  /** With only the machines that are named, which is enough to judge a call on one of them. By default, with all. */
  rules(machines?: string[]): Rules
  lookUp(participant: Participant): Promise<Person>
  /** Tests the permissions of only these machines. They may depend on the person's authority. */
  lookUpFor(participant: Participant, machines: string[] | ((person: Person) => string[])): Promise<Person>
  whileLoaded: ReturnType<typeof createWhileLoaded>
}

/** All that the policy knows of a turn of the model. */
export interface Caller {
  /** Everyone who spoke in it. The first one started it. */
  participants: Participant[]
  /** Koishi's filter of this plugin leaves one of them out. */
  isFilteredOut: boolean
  conversationId?: string
  /** With `machine.use`. */
  chosenMachine?: string
  signal?: AbortSignal
  /** Missing where a person acts, and not the model. */
  task?: Task
  waiter?: Waiter
  /** Shows a question in the chat. `ended` never rejects. */
  announce(question: Approval, ended: Promise<Ending>): void
  /** Whether another conversation is one that no chat is in any more. */
  isLeftBehind(conversationId: string): Promise<boolean>
}

/** A tool call that keeps its turn waiting, and can go on without it. */
export interface Waiter {
  /** Of its arguments. */
  readonly heldBytes: number
  /** Whether its turn has stopped waiting. */
  readonly isDetached: boolean
  /** Whether it was cancelled because the tools were unloaded. */
  readonly isDropped: boolean
  /** A question of it begins to wait. */
  onAsked(): void
  /** That question goes to the background. */
  suspend(question: Approval): void
  /** It has ended there. Resolves when the call may go on. */
  resume(ending: Ending): Promise<void>
}

/** A tool call whose people may use its machine. */
export interface Admission extends Caller {
  tool: string
  conversationId: string
  people: Person[]
  machine: string
  opened?: Machine
  note?: AuditEntry['note']
}

/** How this conversation's sandbox differs from what the model would take it for. */
export interface SandboxState {
  isGone?: boolean
  lacksNetwork?: boolean
  /** All that it may reach, where its machine goes by named hosts. */
  hosts?: string[]
}

export interface Overview {
  /** Those that everyone who spoke in the turn may use. */
  machines: (MachineSummary & SandboxState)[]
  people: Person[]
  /** Where a call without `machine` goes. It is one of `machines`. */
  defaultMachine?: string
  /** Those where a read-only command would spare a question. */
  readOnlyUnasked?: string[]
  /** For the model: why there is no default, or no machine at all. */
  problem?: string
}

/** The signal aborts when the turn is stopped or the plugin unloads. */
export interface Cancellable { signal: AbortSignal }

/**
 * Pass `options` to every file call. The work is run again from its start once a person has
 * approved, so it must let NEEDS_APPROVAL through and change nothing before its last file call.
 */
export type FileWork<T> = (machine: Machine, options: FileOptions & Cancellable & Consent & Pinned) => Promise<T>

/** What a write must be given, to fail unless the file is still the one that an approver was shown. */
type Pinned = Pick<WriteOptions, 'ifVersion' | 'exclusive'>

/** What a call would do, as things are. Two that are equal mean that nothing has changed between them. */
export interface Forecast extends Pick<Approval, 'preview' | 'privatePreview'> {
  /** Whatever else must not change, such as a file's version. It is never shown. */
  state?: unknown
  pinned?: Pinned
}

/**
 * Called only for a question, and again after its approval. `options` reach what the requester may read unasked.
 * It throws where the requester may know that the call would fail, and then nobody is asked.
 */
export type Forecaster = (open: () => Promise<Machine>, options: FileOptions & Cancellable) => Promise<Forecast>

/** A person has agreed to a change that cannot be undone, after the work failed with the reason `undo.not-covered`. */
interface Consent { acceptsLoss: boolean }

/** The undoing or releasing of a change set. */
export interface Reversal {
  changeSet: NonNullable<Approval['changeSet']>
  /** As they were given, for the audit log. */
  paths?: string[]
  /** Who started the set's turn, as `session.uid`, if that is known. */
  owner?: string
  /** The real paths that a question shows. */
  places(machine: Machine, options: Cancellable): Promise<string[]>
}

/** A copy as its tool keeps it. */
export interface CopyJob {
  id: string
  /** Once it has begun to send. */
  sent?: { bytes: number, size: number }
  cancel(by: 'chat' | 'operator'): void
}

export interface RunningCopy extends Pick<CopyOrder, 'job' | 'from' | 'to'> {
  conversationId: string
  people: Person[]
  /** Its source and its destination. */
  machines: string[]
}

export interface CopyOrder {
  job: CopyJob
  from: string
  to: string
  /** Admitted for the same call. It may be the source's own permit. */
  destination: Permit
  measure(source: Machine, options: Parameters<Machine['measure']>[1]): Promise<TreeContents>
  /** For a question about the destination. */
  forecaster(contents: TreeContents): Forecaster
  /** Runs the transfer once it may. Both ends are judged again then. */
  inTurn<T>(signal: AbortSignal, transfer: () => Promise<T>): Promise<T>
}

/** As `FileWork`, for the one call of `copy` on the destination. */
export type CopyWork<T> = (
  destination: Machine, options: Cancellable & FileOptions & Required<Pick<CopyOptions, 'source'>>,
  contents: TreeContents,
) => Promise<T>

/** Called only for a question. */
interface WithWriters { changedBy?(): Promise<Approval['changedBy']> }

export interface Command extends WithWriters {
  command: string
  cwd?: string
  stdin?: string
  unconfined?: boolean
  /** Where that cannot be enforced, it is an ordinary command. */
  readOnly?: boolean
  /** The model's words for the approver. */
  reason?: string
  forecaster?: Forecaster
}

/** What was allowed. Add limits such as `timeoutMs` to it, and change nothing. */
export type AllowedCommand
  = Pick<ExecRequest, 'command' | 'cwd' | 'stdin' | 'readOnly' | 'accountHome'> & { confine: boolean }

/** How a terminal was started. The bot keeps this, since a sandbox can forge a job's record. */
export interface Origin { command: string, action: Action, confined: boolean }

export interface Typing extends WithWriters {
  jobId: string
  origin: Origin
  /** As a keyboard sends them. */
  keys: string
  /** The keys since the last Enter, whoever typed them. */
  unfinished: string
  /** Gives the screen's last lines, up to the one with the cursor. It is called again after a question. */
  look(machine: Machine, options: Cancellable): Promise<string[]>
}

/**
 * The only way from a tool to a machine. Each method judges its action, asks a person where it must,
 * opens the machine, runs the work and writes one audit entry. The work's own errors pass through.
 */
export interface Permit {
  readonly conversationId: string
  /** Everyone who spoke in the turn, as they were when it was admitted. The first one started it. */
  readonly people: Person[]
  readonly summary: MachineSummary
  readonly task?: Task
  /** For js/policy/ alone. */
  readonly admission: Admission
  /** Reads, lists, searches or sends `path`. */
  read<T>(path: string, work: FileWork<T>): Promise<T>
  /** Writes or edits the file that `path` leads to. */
  change<T>(path: string, work: FileWork<T>, forecaster: Forecaster): Promise<T>
  /** Moves or removes `paths`. A link among them stands for itself. */
  rearrange<T>(paths: string[], work: FileWork<T>, forecaster: Forecaster): Promise<T>
  /** Reads here and writes at the destination, and so leaves two audit entries. */
  copy<T>(order: CopyOrder, work: CopyWork<T>): Promise<T>
  /** As a write, and only for the set's owner or those with the authority for another person's turn. */
  reverse<T>(reversal: Reversal, work: FileWork<T>): Promise<T>
  exec<T extends ExecResult | JobInfo>(
    command: Command,
    work: (machine: Machine, request: AllowedCommand, options: Cancellable & { action: Action }) => Promise<T>,
  ): Promise<T>
  /**
   * Has an approver allow those of the hosts that the sandbox lacks, for a command that is judged afterwards. Resolves
   * to false, with nobody asked, where the machine does not go by named hosts.
   */
  reach(hosts: string[], command: Pick<Command, 'command' | 'reason'>): Promise<boolean>
  /** Types into a terminal, which is judged as a command. The caller lets nothing else type until this has ended. */
  type<T>(typing: Typing, work: (machine: Machine, options: Cancellable) => Promise<T>): Promise<T>
  /** Releases a job from its conversation. `commandOf` gives what a question shows, or throws if it cannot be. */
  release<T>(
    jobId: string,
    commandOf: (machine: Machine) => Promise<string>,
    work: (machine: Machine, options: Cancellable) => Promise<T>,
  ): Promise<T>
  /** Lists, reads, awaits or kills the conversation's jobs, or lists its change sets. */
  inspect<T>(operation: Operation, work: (machine: Machine, options: Cancellable) => Promise<T>): Promise<T>
  /** Looks at what needs no question, to prepare an action. Only a failure, which ends the call, is audited. */
  peek<T>(detail: string, work: (machine: Machine, options: FileOptions & Cancellable) => Promise<T>): Promise<T>
  /** Marks the audit entry of the work that is running. */
  note(note: AuditEntry['note']): void
  /** As the machine's own; false if the machine was never opened. */
  takeLossNotice(): Promise<boolean>
  takeRollbackNotice(): boolean
  diskUse(): Machine['disk']
  takePreemptionNotice(): boolean
  takeSleepNotice(): boolean
  takeRebuildNotice(): boolean
}

/** Someone who spoke in a turn. */
export interface Participant { speaker: Speaker, name: string }

/** A participant, as the database knows them now. */
export interface Person extends Participant {
  /** Missing when Koishi has no such user. */
  authority?: number
  /** The machines whose permission `machine:<name>` they hold, among those that were tested. */
  permitted: string[]
}

export interface Rules {
  /** One of them is the global scene, which sets every mode and `allowedMachines`. */
  scenes: Scene[]
  machines: { name: string, authority: number, isolated?: boolean }[]
}

export type ModeField =
  | 'readOutside' | 'write' | 'writeOutsideIsolated' | 'execShared' | 'execReadOnly' | 'execIsolated' | 'changeShared'

/** `changes` tells changing a protected path from reading it. */
export interface Need {
  action: Action
  changes?: boolean
  /** For `execReadOnly`: the machine should confine other commands and cannot, so each of those asks. */
  cannotConfine?: boolean
  /** For `writeOutside`: the paths are in a sandbox's own file system, which no other conversation sees. */
  isPrivate?: boolean
}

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
  /** The machine is the one that `machine.use` chose. */
  isChosen?: boolean
}

export interface Allowance {
  verdict: 'allow' | 'ask'
  machine: string
  /** Those for whom a person must approve. */
  askers: Person[]
  /** Not all of the people may read outside the workspace unasked. */
  guardOutside: boolean
}

export type Decision = Denial | Allowance
