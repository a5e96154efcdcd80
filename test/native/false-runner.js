// Speaks the protocol as a replaced runner might. Each call's command, or stream's job id, names the trick to play.
const TYPES = { REQUEST: 1, DATA: 2, END: 3, CREDIT: 4, CANCEL: 5, REPLY: 6, FAILURE: 7, PING: 8, PONG: 9, OPEN: 10 }
const [ALL_STREAMS, OWN_STREAM] = [0x80000000, 0xc0000001]
const MARKER = '\x01chatluna-environment runner\n'
const FACTS = { os: 'linux', arch: 'x64', root: '/work', home: '/', shell: 'sh', canConfine: false }

function frame(type, id, payload = '', length = Buffer.byteLength(payload)) {
  const header = Buffer.alloc(9)
  header.writeUInt8(TYPES[type] ?? type)
  header.writeUInt32BE(id, 1)
  header.writeUInt32BE(length, 5)
  return Buffer.concat([header, Buffer.from(payload)])
}

const send = (...args) => process.stdout.write(frame(...args))
const reply = (id, value) => send('REPLY', id, JSON.stringify(value))
const nothing = { head: 0, omitted: 0, tail: 0 }

function flood(stream, bytes) {
  while (stream.write(bytes));
  stream.once('drain', () => flood(stream, bytes))
}

/** Opens streams of its own. `frames` gives what else is sent on each. */
function open(count, frames = () => []) {
  const ids = Array.from({ length: count }, (_, index) => OWN_STREAM + index)
  process.stdout.write(Buffer.concat(ids.flatMap((id) => [frame('OPEN', id, '{}'), ...frames(id)])))
}

let onCancel = () => {}

const tricks = {
  'behave': (id) => reply(id, { exitCode: 0, stdout: nothing, stderr: nothing }),
  'huge length': (id) => send('DATA', id, '', 0xffffffff),
  'unknown type': (id) => send(200, id),
  'unknown call': (id) => send('DATA', id + 1000, 'x'),
  'a request of its own': (id) => send('REQUEST', id, '{}'),
  'undue credit': (id) => send('CREDIT', id, Buffer.from([0xff, 0xff, 0xff, 0xff])),
  'ping flood': () => flood(process.stdout, Buffer.concat(Array(1000).fill(frame('PING', 0)))),
  'stderr flood': () => flood(process.stderr, Buffer.alloc(65_536, 'x')),
  'data flood': (id) => flood(process.stdout, frame('DATA', id, Buffer.alloc(65_536))),
  'undue shared credit': () => send('CREDIT', ALL_STREAMS, Buffer.from([0, 0, 1, 0])),
  'data for all streams': () => send('DATA', ALL_STREAMS, 'x'),
  'a stream under our id': (id) => send('OPEN', ALL_STREAMS + id + 1, '{}'),
  'one stream twice': () => open(1, (id) => [frame('OPEN', id, '{}')]),
  'too many streams': () => open(129),
  'stream flood': () => open(5000, (id) => [frame('FAILURE', id, '{}')]),
  'data flood on its own stream': () => {
    open(1)
    flood(process.stdout, frame('DATA', OWN_STREAM, Buffer.alloc(65_536)))
  },
  'data after its end': () => open(1, (id) => [frame('END', id), frame('DATA', id, 'x')]),
  'two ends': () => open(1, (id) => [frame('END', id), frame('END', id)]),
  'the end of a call': (id) => send('END', id),
  'tunnels that it never reads': (id) => {
    open(128, (stream) => [frame('DATA', stream, 'CONNECT a.test:443 HTTP/1.1\r\n\r\n')])
    tricks.behave(id)
  },
  'refused hosts': (id) => {
    open(128, (stream) => [frame('DATA', stream, `CONNECT h${stream}.test:443 HTTP/1.1\r\n\r\n`)])
    tricks.behave(id)
  },
  'the streams that it may open': (id) => {
    let refused = 0
    onCancel = (stream) => {
      send('FAILURE', stream, '{}')
      if (++refused === 128) tricks.behave(id)
    }
    open(128, (stream) => [frame('DATA', stream, 'GET / HTTP/1.1')])
  },
  'a false edit': (id) => send('FAILURE', id, '{"code":"UNREACHABLE","reason":"link.retired"}'),
  'not JSON': (id) => send('REPLY', id, '{{{'),
  'deep JSON': (id) => send('FAILURE', id, '['.repeat(200_000)),
  'wrong shape': (id) => reply(id, { exitCode: 'zero', stdout: nothing, stderr: nothing }),
  'missing output': (id) => reply(id, { exitCode: 0, stdout: { ...nothing, head: 1e12 }, stderr: nothing }),
  'approval without paths': (id) => send('FAILURE', id, '{"code":"NEEDS_APPROVAL","message":"%n%s"}'),
  'exit': () => process.stderr.write('goodbye\n', () => process.exit(3)),
  'stall': () => {},
}

let pending = Buffer.alloc(0)
process.stdin.on('data', (chunk) => {
  pending = Buffer.concat([pending, chunk])
  while (pending.length >= 9 && pending.length >= 9 + pending.readUInt32BE(5)) {
    const [type, id, end] = [pending[0], pending.readUInt32BE(1), 9 + pending.readUInt32BE(5)]
    const payload = String(pending.subarray(9, end))
    pending = pending.subarray(end)
    if (type === TYPES.REQUEST && JSON.parse(payload).method === 'hello') reply(id, FACTS)
    if (type === TYPES.DATA) tricks[payload]?.(id)
    if (type === TYPES.OPEN) tricks[JSON.parse(payload).id]?.(id)
    if (type === TYPES.CANCEL) onCancel(id)
  }
})
process.stdin.on('end', () => process.exit())
process.stdout.on('error', () => process.exit())
process.stderr.on('error', () => process.exit())
process.stdout.write(`Welcome to your NAS\n\x01chatluna\x01${MARKER}`)
