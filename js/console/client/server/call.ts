// The browser's end of js/console/calls.js.
import { receive, send } from '@koishijs/client'
import type { TestStep } from '../../../..'
import type { Methods, Problem, Report } from '../../api'

export interface CallOptions { signal?: AbortSignal, onStep?(step: TestStep): void }

const UNAUTHORIZED: Problem = { code: 'DENIED', message: 'unauthorized', reason: 'console.authority' }
export const DISCONNECTED: Problem = { code: 'UNREACHABLE', message: 'no answer', reason: 'console.disconnected' }

const waiting = new Map<string, (report: Report) => void>()
/** A reloaded plugin's page shares the socket with late reports for the page before it. */
const idPrefix = Math.random().toString(36).slice(2)
let idCount = 0

export const newId = () => `${idPrefix}-${++idCount}`

receive<Report>('chatluna-environment/report', (report) => waiting.get(report.id)?.(report))

/** Gives the problem, if the server did not take the message. */
export async function submit(type: string, request: object) {
  try {
    const receipt = await send<{ problem?: Problem }>(type, request)
    return receipt ? receipt.problem : DISCONNECTED
  } catch (error) {
    return error === 'unauthorized' ? UNAUTHORIZED : DISCONNECTED
  }
}

/** Runs a method on the server, for as long as it takes. Rejects with a Problem. */
export function call<Name extends keyof Methods>(method: Name, input: Methods[Name][0], options: CallOptions = {}) {
  const id = newId()
  const cancel = () => send('chatluna-environment/cancel', id)
  options.signal?.addEventListener('abort', cancel)
  return new Promise<Methods[Name][1]>((resolve, reject) => {
    waiting.set(id, (report) => {
      if ('step' in report) options.onStep?.(report.step)
      else if ('problem' in report) reject(report.problem)
      else resolve(report.result as Methods[Name][1])
    })
    submit('chatluna-environment/call', { id, method, input }).then((problem) => problem && reject(problem))
  }).finally(() => {
    waiting.delete(id)
    options.signal?.removeEventListener('abort', cancel)
  })
}
