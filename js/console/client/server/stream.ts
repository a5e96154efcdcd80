// The browser's end of js/console/streams.js.
import { receive, socket } from '@koishijs/client'
import { watch } from 'vue'
import type { Endpoints, Problem, StreamFrame, StreamLimits } from '../../api'
import { DISCONNECTED, newId, submit } from './call'

const MESSAGE = 'chatluna-environment/stream'
const CLOSED: Problem = { code: 'CANCELLED', message: 'the stream is closed' }

const receivers = new Map<string, (frame: StreamFrame) => void>()

receive<StreamFrame>(MESSAGE, (frame) => receivers.get(frame.id)?.(frame))
watch(socket, () => receivers.forEach((receiver, id) => receiver({ id, close: true, problem: DISCONNECTED })))

const encode = (bytes: Uint8Array) => btoa(String.fromCharCode(...bytes))
const decode = (text: string) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0))

/**
 * Opens a stream on the server, which sends no faster than `readable` is read. Both halves fail with a Problem.
 * Cancelling `readable` closes the stream, and closing `writable` only ends the input.
 */
export function openStream<Name extends keyof Endpoints>(endpoint: Name, input: Endpoints[Name]) {
  const id = newId()
  const arrived: Uint8Array[] = []
  let limits: StreamLimits = { window: 0, chunkBytes: 0 }
  let credit = 0
  let ending: { problem?: Problem } | undefined
  let wake = () => {}
  let changed = new Promise<void>((resolve) => wake = resolve)

  function onFrame(frame: Omit<StreamFrame, 'id'>) {
    limits = frame.opened ?? limits
    credit += frame.opened?.window ?? frame.credit ?? 0
    if (frame.data) arrived.push(decode(frame.data))
    if (frame.close && receivers.delete(id)) ending = frame
    wake()
    changed = new Promise((resolve) => wake = resolve)
  }

  async function post(type: string, body: object) {
    const problem = ending ? undefined : await submit(type, { id, ...body })
    if (problem) onFrame({ close: true, problem })
  }

  function close() {
    void post(MESSAGE, { close: true })
    onFrame({ close: true })
  }

  async function awaitCredit() {
    while (credit === 0 && !ending) await changed
    if (ending) throw ending.problem ?? CLOSED
  }

  receivers.set(id, onFrame)
  void post('chatluna-environment/open-stream', { endpoint, input })

  const readable = new ReadableStream<Uint8Array>({
    async pull(controller) {
      while (arrived.length === 0 && !ending) await changed
      const chunk = arrived.shift()
      if (chunk) {
        controller.enqueue(chunk)
        void post(MESSAGE, { credit: 1 })
      } else if (ending?.problem) {
        controller.error(ending.problem)
      } else {
        controller.close()
      }
    },
    cancel: close,
  }, { highWaterMark: 0 })

  const writable = new WritableStream<Uint8Array>({
    async write(bytes) {
      for (let at = 0; at < bytes.length; at += limits.chunkBytes) {
        await awaitCredit()
        credit--
        void post(MESSAGE, { data: encode(bytes.subarray(at, at + limits.chunkBytes)) })
      }
    },
    close: () => awaitCredit().then(() => post(MESSAGE, { end: true })),
    abort: close,
  })

  return { readable, writable }
}
