import type { Context, Session } from 'koishi'
import type { z } from 'zod'
import type { Config } from '../..'
import type { Waker } from '../chatluna/waker'
import type { Caller, Permit, Policy } from '../policy/types'
import type { createSequence } from '../sequence'
import type { Machines } from '../service/types'
import type { Recorder } from '../undo/recorder'
import type { Undo } from '../undo/types'
import type { RecentAttachments } from './attachments/recent'
import type { Snapshots } from './attachments/snapshots'
import type { Background } from './background'
import type { ChatBudget } from './budget'
import type { CopyQueue } from './files/copy-queue'
import type { JobWatcher } from './jobs/watcher'
import type { PendingCall } from './pending-call'

export interface Parts { config: Required<Config>, machines: Machines, policy: Policy, undo: Undo, waker: Waker }

/** What the tools share while the plugin is loaded. */
export interface Shared extends Parts {
  ctx: Context
  attachments: RecentAttachments
  snapshots: Snapshots
  background: Background
  budget: ChatBudget
  copyQueue: CopyQueue
  watcher: JobWatcher
  /** A call's own lets others pass while its question is in the background. */
  inTurn: ReturnType<typeof createSequence>
  /** Limits the calls that run at once. */
  inSlot: ReturnType<typeof createSequence>
  inReadOnlySlot: ReturnType<typeof createSequence>
}

/** One turn of the model, as js/chatluna/ reads it. */
export interface Turn extends Caller {
  session?: Session
  takesImages: boolean
  /** ChatLuna 1.3 gives no sign when a conversation is deleted. */
  isDeleted?(): Promise<boolean>
  /** Gives the words that make a woken turn show this picture. */
  keepPicture?(url: string): string
  /** Makes a woken turn part of this one's task. */
  continueIn?(woken: Session): void
}

/** What the model gets of a call. `image` is a data URL. */
export interface Outcome { text: string, image?: string }

export interface Toolbox {
  tools: ToolEntry[]
  /** The system prompt's lines. */
  describe(turn: Turn, offeredTools: string[]): Promise<string>
}

export interface ToolEntry {
  name: string
  description: string
  schema: z.AnyZodObject
  /** Takes the arguments as the model gave them. */
  call(input: unknown, readTurn: () => Promise<Turn>): Promise<Outcome>
}

/** One admitted call. */
export interface Call extends Shared {
  /** All that is changed under it goes into the turn's change set. */
  permit: Permit
  recorder: Recorder
  session: Session
  modelTakesImages: boolean
  pending: PendingCall
  /** What was assumed. The result starts with these, also if the tool fails. */
  remarks: string[]
  /** Admits the same call on another machine, or throws. `detail` is for the audit entry of a refusal. */
  on(machine: string, detail: string): Promise<Call>
}

/** `image` is a data URL. */
export type Result = string | { text: string, image: string }

export interface Tool<Shape extends z.ZodRawShape = z.ZodRawShape> {
  name: string
  /** Every request to the model pays for it. */
  description: string
  /** Without `machine`, which every tool takes. */
  parameters: Shape
  /** Its result names the connections that the sandbox was refused since the last such result. */
  reportsNetwork?: boolean
  /** Where a call without `machine` goes, if not to the conversation's default. */
  chooseMachine?(input: z.infer<z.ZodObject<Shape>>, turn: Turn, shared: Shared): string | undefined
  /** What it throws is told to the model. */
  run(input: z.infer<z.ZodObject<Shape>> & { machine?: string }, call: Call): Promise<Result>
}
