// The browser's end of js/console/streams.js.
import { receive, socket } from '@koishijs/client'
import { watch } from 'vue'
import type { Endpoints, Problem, StreamFrame, StreamLimits } from '../../api'
import { DISCONNECTED, newId, submit } from './call'

const MESSAGE = 'chatluna-environment/stream'
const MAX_ARGUMENTS = 8192
const CLOSED: Problem = { code: 'CANCELLED', message: 'the stream is closed' }

const receivers = new Map<string, (frame: StreamFrame) => void>()

receive<StreamFrame>(MESSAGE, (frame) => receivers.get(frame.id)?.(frame))
watch(socket, () => receivers.forEach((receiver, id) => receiver({ id, close: true, problem: DISCONNECTED })))

// Neither of these iterates over the bytes, which is many times as slow.
function encode(bytes: Uint8Array & { toBase64?(): string }) {
  if (bytes.toBase64) return bytes.toBase64()
  let text = ''
  for (let at = 0; at < bytes.length; at += MAX_ARGUMENTS) {
    text += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + MAX_ARGUMENTS))
  }
  return btoa(text)
}

function decode(base64: string) {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at)
  return bytes
}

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

  /** The console's `send` would put each frame in the browser's log. The server closes a stream that it refuses. */
  function post(frame: Omit<StreamFrame, 'id'>) {
    if (!ending) socket.value?.send(JSON.stringify({ type: MESSAGE, args: [{ id, ...frame }] }))
  }

  function close() {
    post({ close: true })
    onFrame({ close: true })
  }

  async function awaitCredit() {
    while (credit === 0 && !ending) await changed
    if (ending) throw ending.problem ?? CLOSED
  }

  receivers.set(id, onFrame)
  void submit('chatluna-environment/open-stream', { id, endpoint, input })
    .then((problem) => problem && onFrame({ close: true, problem }))

  const readable = new ReadableStream<Uint8Array>({
    async pull(controller) {
      while (arrived.length === 0 && !ending) await changed
      const chunk = arrived.shift()
      if (chunk) {
        controller.enqueue(chunk)
        post({ credit: 1 })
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
        post({ data: encode(bytes.subarray(at, at + limits.chunkBytes)) })
      }
    },
    close: () => awaitCredit().then(() => post({ end: true })),
    abort: close,
  })

  return { readable, writable }
}
