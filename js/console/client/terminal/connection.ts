// Joins a screen to the terminal on a machine.
import type { Terminal } from '@xterm/xterm'
import { onScopeDispose, shallowReactive } from 'vue'
import type { Problem, TerminalPlace } from '../../api'
import { call } from '../server/call'
import { openStream } from '../server/stream'
import { draw } from './screen'

const LENGTH_BYTES = 4
const MAX_SIDE = 1000

export function useConnection(screen: Terminal, place: TerminalPlace) {
  const encoder = new TextEncoder()
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined
  let writer: WritableStreamDefaultWriter<Uint8Array> | undefined
  let resizing: Promise<unknown> = Promise.resolve()
  let sentSize = ''

  const sizeNow = () => ({ columns: Math.min(screen.cols, MAX_SIDE), rows: Math.min(screen.rows, MAX_SIDE) })
  // The reader fails with the same problem, and that is shown.
  const ignore = () => {}

  /** While the backlog is drawn, the screen's answers to old queries must not be typed. */
  function send(bytes: Uint8Array) {
    if (connection.state === 'open') writer?.write(bytes).catch(ignore)
  }

  function sendSize() {
    resizing = resizing.then(() => {
      const size = sizeNow()
      if (connection.state !== 'open' || JSON.stringify(size) === sentSize) return undefined
      sentSize = JSON.stringify(size)
      return call('resizeTerminal', { ...place, size })
    }).catch(ignore)
  }

  async function follow(reader: ReadableStreamDefaultReader<Uint8Array>) {
    let backlog: number | undefined
    for (let next; !(next = await reader.read()).done;) {
      let bytes = next.value
      if (backlog === undefined) {
        backlog = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0)
        bytes = bytes.subarray(LENGTH_BYTES)
        screen.reset()
      }
      const old = bytes.subarray(0, backlog)
      if (old.length > 0) await draw(screen, old)
      backlog -= old.length
      if (backlog === 0 && connection.state !== 'open') {
        connection.state = 'open'
        sendSize()
      }
      if (bytes.length > old.length) await draw(screen, bytes.subarray(old.length))
    }
  }

  const connection = shallowReactive({
    state: 'connecting' as 'connecting' | 'open' | 'ended' | 'failed',
    problem: undefined as Problem | undefined,

    async connect(mayStart: boolean) {
      Object.assign(connection, { state: 'connecting', problem: undefined })
      const size = sizeNow()
      sentSize = JSON.stringify(size)
      const { readable, writable } = openStream('terminal', { ...place, size, mayStart })
      reader = readable.getReader()
      writer = writable.getWriter()
      try {
        await follow(reader)
        connection.state = 'ended'
      } catch (error) {
        const problem = error as Problem
        if (problem.reason === 'terminal.ended') connection.state = 'ended'
        else Object.assign(connection, { state: 'failed', problem })
      }
    },
  })

  screen.onData((text) => send(encoder.encode(text)))
  screen.onBinary((text) => send(Uint8Array.from(text, (character) => character.charCodeAt(0))))
  screen.onResize(sendSize)
  onScopeDispose(() => reader?.cancel().catch(ignore))
  return connection
}
