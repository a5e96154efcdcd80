import type { Duplex, Readable } from 'node:stream'
import type {} from '@koishijs/plugin-auth'
import type { Client } from '@koishijs/plugin-console'
import type { ZodType } from 'zod'
import type { TestStep } from '../..'
import type { Changes } from '../service/types'
import type { Change } from '../store/audit'
import type { Endpoints, Methods, Problem } from './api'

declare module '@koishijs/console' {
  interface Events {
    'chatluna-environment/call'(this: Client, request: unknown): Promise<{ problem?: Problem }>
    'chatluna-environment/cancel'(this: Client, id: unknown): void
    'chatluna-environment/open-stream'(this: Client, request: unknown): { problem?: Problem }
    'chatluna-environment/stream'(this: Client, frame: unknown): object
  }
}

/** Who is at a browser that has been admitted. */
export interface Visitor {
  /** For the audit log: `console:<name>`, or `console` where nobody signs in. */
  actor: string
  authority: number
  /** Koishi's id of the user, where someone has signed in. */
  accountId?: number
}

/** The ways to change something, which the audit log puts down to one visitor. */
export interface Powers {
  environment: Changes
  record(change: Omit<Change, 'by'>): void
  reviewPeople(): Promise<void>
}

export type ActingAs = (actor: string) => Powers

export interface Call extends Visitor, Powers {
  /** Fires when the operator cancels, the browser leaves or loses access, or the plugin unloads. */
  signal: AbortSignal
  /** Admits the browser again, for a change that comes after slow work. */
  confirmAccess(): Promise<Visitor>
  onStep(step: TestStep): void
}

export interface Method<Input = unknown, Result = unknown> {
  input: ZodType<Input>
  /** It is admitted as a stream is, whatever `allowAnonymousConsole` says. */
  refusesAnonymous?: boolean
  run(input: Input, call: Call): Promise<Result>
}

export type MethodTable = { [Name in keyof Methods]: Method<Methods[Name][0], Methods[Name][1]> }

/** What a browser can open a stream to. The stream is destroyed when `signal` fires, and is over when its output is. */
export interface Endpoint<Input = unknown> {
  input: ZodType<Input>
  /** It carries files, in larger chunks. */
  isBulk?: boolean
  open(input: Input, call: Pick<Call, 'actor' | 'signal'>): Promise<Readable | Duplex>
}

export type EndpointTable = { [Name in keyof Endpoints]: Endpoint<Endpoints[Name]> }
