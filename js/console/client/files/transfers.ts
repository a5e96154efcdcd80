// Uploads and downloads, which go on while the operator looks at another part of the console.
import { shallowReactive } from 'vue'
import type { Endpoints, Problem } from '../../api'
import { call } from '../server/call'
import { openStream } from '../server/stream'
import { type Access, DECLINED } from './access'
import { childOf, nameOfPath } from './paths'

export interface Transfer {
  id: number
  direction: 'upload' | 'download'
  name: string
  done: number
  total: number
  state: 'waiting' | 'running' | 'done' | 'failed'
  problem?: Problem
  cancel(): void
}

export const transfers = shallowReactive<Transfer[]>([])
export const isUnderWay = ({ state }: Transfer) => state === 'waiting' || state === 'running'

let count = 0
/** Uploads take turns, and so do their questions. */
let lastUpload: Promise<unknown> = Promise.resolve()

addEventListener('beforeunload', (event) => transfers.some(isUnderWay) && event.preventDefault())

async function track(
  facts: Pick<Transfer, 'direction' | 'name' | 'total'>,
  work: (transfer: Transfer, signal: AbortSignal) => Promise<unknown>,
  turn?: Promise<unknown>,
) {
  const controller = new AbortController()
  const transfer = shallowReactive<Transfer>({ ...facts, id: ++count, done: 0, state: 'waiting', cancel })
  function cancel() {
    controller.abort()
    Object.assign(transfer, { state: 'failed', problem: DECLINED })
  }
  transfers.push(transfer)
  await turn
  if (controller.signal.aborted) return
  transfer.state = 'running'
  const outcome = await work(transfer, controller.signal)
    .then(() => ({ state: 'done' }), (problem: Problem) => ({ state: 'failed', problem }))
  if (!controller.signal.aborted) Object.assign(transfer, outcome)
}

async function send(file: File, request: Endpoints['upload'], transfer: Transfer, signal: AbortSignal) {
  if (signal.aborted) throw DECLINED
  const { readable, writable } = openStream('upload', request)
  const outcome = readable.getReader()
  signal.addEventListener('abort', () => outcome.cancel().catch((problem) => transfer.problem ??= problem))
  transfer.done = 0
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      controller.enqueue(chunk)
      transfer.done += chunk.length
    },
  })
  await Promise.all([outcome.read(), file.stream().pipeThrough(counter).pipeTo(writable)]).catch((error) => {
    if (!(error instanceof Error)) throw error
    const problem: Problem = { code: 'IO', message: error.message, reason: 'console.unreadable-upload' }
    throw problem
  })
}

export function upload(access: Access, folder: string, file: File) {
  const { name, size } = file
  const path = childOf(folder, name)
  return lastUpload = track({ direction: 'upload', name, total: size }, (transfer, signal) => (
    access.change(name, (request) => send(file, { ...request, path, size }, transfer, signal), true)
  ), lastUpload)
}

export function download(access: Access, path: string, size: number) {
  return track({ direction: 'download', name: nameOfPath(path), total: size }, (transfer, signal) => (
    access.read((request) => call('downloadFile', { ...request, path }, {
      signal,
      onStep({ detail: link, done, total }) {
        if (link) Object.assign(document.createElement('a'), { href: link, download: '' }).click()
        else Object.assign(transfer, { done, total })
      },
    }))
  ))
}
