// What the page and the server say to each other.
import type {
  Approval, AuditEntry, AuditQuery, Choice, EnvironmentError, Explanation, Grant, JobInfo, MachineInfo, SandboxInfo,
  Scene, Speaker, TerminalSize, TestResult, TestStep, Warning,
} from '../..'
import type { Refusal } from '../policy/types'
import type { KindPage, Pasted } from '../service/kinds/types'
import type { FileEndpoints, FileMethods } from './files/api'
import type { Holder, HolderKey, PeopleMethods, PlaceReach } from './people-api'

/** A failure as the browser sees it: never a stack. */
export type Problem = Omit<EnvironmentError, 'name' | 'stack' | 'cause'>

export interface AccountId { platform: string, userId: string }

/** Someone who has written to the bot. */
export interface Account extends AccountId { name: string, authority: number, permissions: string[] }

export interface MachineRow extends MachineInfo {
  /** The authority that `machine:<name>` needs. */
  neededAuthority: number
  address: string
}

export interface KindRow extends KindPage { name: string, isolated: boolean }

export interface RecipeRow {
  name: RecipeChoices['recipe']
  /** The kinds of machine that it takes, best first. */
  kinds: string[]
  /** What it asks for besides a machine. */
  asks: (keyof RecipeChoices)[]
  /** Whether it takes `allowsReadOnly`. */
  offersReadOnly?: boolean
}

export interface Notice {
  kind: 'no-approver' | 'default-not-allowed' | 'unusable-machines' | 'unasked-host-commands' | 'topic-without-group'
    | 'no-sign-in' | 'unasked-strangers' | 'scene-unmatchable' | 'scene-overruled'
    | 'no-default' | 'unusable-default'
  scene?: string
  machines?: string[]
}

export interface SceneWarning {
  /** `unseen` is only a hint: the bot may yet meet that group or user. */
  kind: 'bad-id' | 'unknown-platform' | 'direct-in-group' | 'no-settings'
    | 'shadowed' | 'clash' | 'outranked' | 'unseen'
  condition?: keyof NonNullable<Scene['match']>
  /** The scene that it is at odds with, whether it wins, and over which settings. */
  other?: string
  wins?: boolean
  fields?: string[]
}

export interface SetUp { machines: MachineRow[], scenes: Scene[], approverAuthority: number }

export interface Overview extends SetUp {
  notices: Notice[]
  /** The sandboxes that outlast their connection tests. `name` is the machine that was tested. */
  testLeftovers?: { name: string, id?: string }[]
  kinds: KindRow[]
  recipes: RecipeRow[]
}

/** A shared machine, or with `conversationId` a sandbox. */
export interface TerminalPlace { name: string, conversationId?: string }

export interface RecipeChoices {
  recipe: 'personal' | 'home' | 'public' | 'parallel'
  machine: string
  /** The workspace, for `personal`. */
  root?: string
  /** For `public`: one group instead of every chat. */
  guildId?: string
  /** Becomes an approver. */
  owner?: AccountId
  /** Get the machine's permission. */
  members?: AccountId[]
  /** Makes strangers ask, if the recipe leaves them a workspace that others use too. */
  guardsStrangers?: boolean
  /** For a recipe that offers it: read-only commands run unasked. Left out, that setting stays as it is. */
  allowsReadOnly?: boolean
  /** For a recipe for one group: takes away what its strangers could reach in a direct chat. */
  closesDirect?: boolean
}

interface Edit { field: string, from?: unknown, to: unknown }

export type Change =
  | Edit & { on: 'machine', name: string }
  | Edit & { on: 'scene', name: string, match?: Scene['match'] }
  | Edit & { on: 'account', name: string, holder: HolderKey }

export interface Plan {
  changes: Change[]
  /** Narrower scenes that keep a default or whitelist of their own. */
  exceptions: string[]
  /** For one group: what its strangers can reach in a direct chat afterwards. */
  direct?: PlaceReach[]
  /** For a recipe that is only for those named: who else holds the machine afterwards. */
  others: Pick<Holder, 'kind' | 'names'>[]
  /** Where files land afterwards, on a machine that is no sandbox. */
  workspace?: { root?: string, isPerConversation: boolean }
  /** Of the machine and the scene that it was made for. */
  revision: string
}

/** `deed` is what was done: a change, a tool, a chat command, or one such as `job.kill`. */
export interface AuditRow extends AuditEntry { deed: string }

/** Without a revision, a change is made to whatever is there. */
interface Seen { revision?: string }

export interface MachineDraft extends Seen { config: Record<string, unknown>, create: boolean, clearSecrets: string[] }

/** Each method's input and result. */
export interface Methods extends FileMethods, PeopleMethods {
  overview: [object, Overview]
  test: [MachineDraft, TestResult]
  save: [MachineDraft & { clearSecretsOf?: string[] }, { name: string }]
  paste: [{ kind: string, text: string }, Pasted]
  /** Whether anyone whom the bot knows may use the machine. */
  hasUser: [{ name: string }, boolean]
  setDefault: [{ name: string, allow: boolean } & Seen, void]
  close: [{ name: string, conversationId?: string }, { warnings: Warning[] }]
  remove: [{ name: string, force?: boolean } & Seen, { warnings: Warning[] }]
  activity: [{ name: string }, { sandboxes: SandboxInfo[], jobs: (JobInfo & { conversationId: string })[] }]
  rebuild: [{ name: string, conversationId?: string }, void]
  cancelRebuild: [{ name: string, conversationId?: string }, void]
  killJob: [{ name: string, conversationId: string, id: string }, void]
  terminals: [{ name: string }, { conversationId?: string, endsAt: number }[]]
  resizeTerminal: [TerminalPlace & { size: TerminalSize }, void]
  closeTerminal: [TerminalPlace, void]
  checkScene: [{ scene: Record<string, unknown>, create: boolean }, SceneWarning[]]
  saveScene: [{ scene: Record<string, unknown>, create: boolean }, void]
  removeScene: [{ id: string } & Seen, void]
  /** `choice` is the machine that the chat chose with `machine.use`. */
  explain: [Speaker, Explanation & { choice?: string }]
  clearChoice: [Speaker, void]
  planRecipe: [RecipeChoices, Plan]
  applyRecipe: [{ choices: RecipeChoices, shown: unknown[] } & Seen, void]
  accounts: [{ search: string }, Account[]]
  nameApprover: [AccountId & { guardsStrangers?: boolean }, void]
  guardStrangers: [object, void]
  approvals: [object, { approvals: Approval[], grants: Grant[] }]
  answer: [{ code: string, answer: Choice, reason?: string }, void]
  refusals: [{ name: string }, Refusal[]]
  allowHost: [{ name: string, conversationId: string, host: string, scope: 'conversation' | 'always' }, void]
  revokeGrant: [{ id: string }, void]
  audit: [AuditQuery & { limit: number }, AuditRow[]]
}

export type Outcome = { result: unknown } | { problem: Problem }

/** The messages that follow a call, under the id that the browser gave it. */
export type Report = { id: string } & (Outcome | { step: TestStep })

/** The input that opens each kind of stream. */
export interface Endpoints extends FileEndpoints {
  /** Takes keys. Its output starts with the length of what was printed earlier, in 4 bytes, big-endian. */
  terminal: TerminalPlace & { size: TerminalSize, mayStart: boolean }
  /** UTF-8. It takes no input. */
  jobOutput: { name: string, conversationId: string, id: string }
}

/** Each side may send `window` chunks of up to `chunkBytes`, and one more for each credit that it is given. */
export interface StreamLimits { window: number, chunkBytes: number }

/** A message of a stream, either way, under the id that the browser gave it. */
export interface StreamFrame {
  id: string
  /** The server's first frame, before which the browser may only close. */
  opened?: StreamLimits
  /** A chunk, in base64. */
  data?: string
  credit?: number
  /** The browser has no more input. */
  end?: true
  /** The last frame. Without a problem, the output is complete. */
  close?: true
  problem?: Problem
}

export type Part = 'machines' | 'scenes' | 'approvals' | 'audit'
