// For each target: the longest input worth trying, valid inputs to start from, and inputs that once found a bug.
const kubernetesScripts = require('./kubernetes-seeds')

const MARKER = '\x01chatluna-environment runner\n'

const u32 = (number) => String.fromCharCode(number >>> 24, (number >>> 16) & 255, (number >>> 8) & 255, number & 255)
const moves = (...numbers) => String.fromCharCode(...numbers.flat())
const json = JSON.stringify

const frame = (type, id, payload = '') => moves(type) + u32(id) + u32(payload.length) + payload
const dockerFrame = (channel, payload) => moves(channel, 0, 0, 0) + u32(payload.length) + payload
const envelope = (message, flag = 0) => moves(flag) + u32(json(message).length) + json(message)
const lines = (...values) => values.map((value) => `${json(value)}\n`).join('')
const indexNode = (shared, rest, type, more = '') => (
  `${moves(shared)}${rest}\0${moves(type, 4, 64, 0, 0, 3, 1, 9, 1, 0, 1, 0)}${more}`
)
const tar = (type, content) =>
  `${'passwd'.padEnd(124, '\0')}${content.length.toString(8).padStart(11, '0')}`.padEnd(156, '\0')
  + type.padEnd(356, '\0') + content.padEnd(512, '\0')

const archived = (type, name = '', target = '') => (
  [type, 0o6755, 0, 1000, 0, name.length, target.length].map(u32).join('') + name + target
)
const archivedFile = (name) => `${archived(1, name)}${u32(1)}x`
const archivedFolder = (name, ...entries) => archived(2, name) + entries.join('') + archived(3)

/** As test/fuzz/support/service.h reads them. */
const reply = (head, body = '') => `${head}\n${typeof body === 'string' ? body : json(body)}`
const script = (op, ...replies) => op + replies.join('\x1e')

const PASSWD = 'root:x:0:0::/root:/bin/sh\napp:x:1234:2345::/home/app:/bin/sh\n'
const PULL = lines(
  { status: 'Downloading', id: 'a', progressDetail: { current: 1, total: 9 } },
  { status: 'Download complete', id: 'a' },
)
const EXEC = `HTTP/1.1 101 UPGRADED\r\nUpgrade: tcp\r\n\r\n${dockerFrame(1, MARKER)}${dockerFrame(2, 'x')}`
/** The answer to the key of RFC 6455's example. */
const UPGRADED = 'HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n'
  + 'Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\nSec-WebSocket-Protocol: v4\r\n\r\n'
const socketFrame = (first, payload) => (
  moves(first, payload.length < 126 ? payload.length : [126, payload.length >> 8, payload.length & 255]) + payload
)

function dockerScripts() {
  const version = reply(200, { ApiVersion: '1.41', MinAPIVersion: '1.12', Os: 'linux', Arch: 'amd64' })
  const label = (name, value) => ({ [`chatluna-environment.${name}`]: value })
  const Labels = { ...label('installation', 'i'), ...label('machine', 'm'), ...label('conversation', 'c') }
  const inspected = (Status) => reply(200, {
    Id: 'id1', Name: '/chatluna-i-m-c', Image: 'sha256:1', State: { Status }, Config: { User: 'app', Labels },
    HostConfig: { Mounts: [{ Target: '/mnt' }] },
  })
  const gone = reply(404, { message: 'No such container' })
  const image = reply(200, { Architecture: 'amd64' })
  const info = reply(200, { NCPU: 2, MemoryLimit: true, SwapLimit: true, CpuCfsQuota: true, PidsLimit: true })
  return [
    ['a', reply(201, { Id: 'e' }), EXEC],
    ['a', reply(409), inspected('running'), image, reply(200), reply(409), inspected('running'), reply(204)],
    ['c', info, reply(201, { Id: 'id1', Warnings: ['w'] })],
    ['c', info, reply(409), gone, reply(500, { message: 'already in use' }), inspected('exited')],
    ['c', info, reply(404), version, image, 'x', inspected('created')],
    ['d', reply(409), reply(400), version, gone],
    ['i', reply(404), reply(200, PULL), image],
    ['l', reply(200, [{ Id: 'id1', State: 'paused', Names: ['/chatluna-i-m-c'], Labels }])],
    ['p', inspected('running'), reply(500), inspected('running'), reply(500), inspected('running'), reply(500)],
    ['r', inspected('created'), image, reply(200, tar('0', PASSWD)), reply(200), reply(204)],
    ['s', inspected('paused'), reply(204), inspected('restarting'), inspected('running'), reply(304)],
  ].map(([op, ...replies]) => script(op, version, ...replies))
}

const STARTED = envelope({ event: { start: { pid: 7 } } })
const ENDED = envelope({ event: { end: { status: 'exit status 1' } } })
const output = (text, name = 'stdout') => ({ event: { data: { [name]: btoa(text) } } })

function e2bScripts() {
  const access = { sandboxID: 'id1', envdAccessToken: 't', envdVersion: '0.3.1', domain: 'sandbox.invalid' }
  const labels = { installation: 'i', machine: 'm', conversation: 'c', stamp: '0' }
  const metadata = Object.fromEntries(Object.entries(labels).map(([name, value]) => [`chatluna-${name}`, value]))
  const listed = [{ sandboxID: 'id1', state: 'paused', metadata }]
  const problem = (code, message, header = '') => reply(`${code} ${header}`, { code, message })
  const running = reply('200 date: Fri, 02 Jan 2026 03:04:00 GMT', { state: 'running', endAt: '2026-01-02T03:04:05Z' })
  const said = (...messages) => messages.map((message) => `\nchatluna-environment: ${message}\n`).join('')
  const shell = (text) => reply(200, STARTED + envelope(output(text)))
  return [
    script('a', shell(said('started', 'skipped /a: b', 'upload linux-x64', 'ready') + MARKER), reply(200)),
    script('a', shell(said('started', 'unsupported Linux mips'))),
    script('a', shell(said('started', 'skipped /a: b', 'failed'))),
    script('a', reply(200, STARTED + envelope(output('no', 'stderr')) + ENDED)),
    script('a', problem(502, 'not found'), problem(507, 'full')),
    script('c', reply(200, []), problem(404, 'no matching operation'), reply(201, access)),
    script('c', reply(200, []), problem(500, 'oops'), reply(200, []), reply(200, listed)),
    script('c', reply(200, []), problem(429, 'concurrent sandboxes')),
    script('c', reply(200, []), problem(403, 'template')),
    script('d', problem(429, 'slow', 'retry-after: 1'), problem(503, 'busy', 'should-retry: false')),
    script('d', problem(401, 'wrong key e2b_k3y')),
    script('i', reply(204), running, reply(204)),
    script('l', reply('200 x-next-token: a+/=', listed), reply(200, [{ ...listed[0], sandboxID: 'Id_2' }])),
    script('p', problem(409, 'paused'), running, problem(404, 'none'), problem(404, 'none')),
    script('r', reply(200, access), running, reply(204), reply(201, access)),
  ]
}

const [GREET, CALL, SETTLE, STREAMS] = [0, 1, 11, 12]
const FAILURE = json({ code: 'IO', message: 'm', reason: 'r' })
const FILE_STATE = '1 1a4 0 0 1 3 7 5f5e100 0 ab'
const FOLDER_STATE = '2 1ed 0 0 2 0 8 5f5e100 0 0'
const JOB = { format: 1, id: 'a', conversation: 'c', command: 'true', state: 'running', startedAt: 1 }

module.exports = {
  frames: {
    maxBytes: 1024,
    inputs: [
      frame(1, 1, '{}') + frame(2, 1, 'data') + frame(3, 1) + frame(4, 1, u32(9)) + frame(8, 0),
      frame(10, 0x80000001, '{}') + frame(4, 0x80000000, u32(9)),
    ],
  },
  link: {
    maxBytes: 256,
    inputs: [
      moves(GREET, CALL, SETTLE, [5, 2, 1, 4, 7], SETTLE, [3, 0, 0, 6], SETTLE, [5, 6, 1, 1, 0], SETTLE),
      moves(GREET, CALL, [3, 0, 3, 6], [3, 0, 3, 6], [3, 0, 3, 6], SETTLE, [5, 4, 1, 6, 0], [3, 0, 2, 0], [8, 2]),
      moves(GREET, [8, 1], [5, 9, 0, 0, 0], [2, 140], SETTLE, [6, 1, FAILURE.length]) + FAILURE + moves([3, 1, 1, 0]),
      moves(GREET, [STREAMS, 3], [3, 0, 3, 6], [3, 1, 3, 6], [3, 2, 3, 1], SETTLE, [13, 4, 0, 4, 0], SETTLE),
      moves(GREET, [STREAMS, 1], SETTLE, [13, 2, 1, 4, 1], SETTLE, [3, 0, 0, 6], SETTLE, [13, 6, 1, 1, 0], SETTLE),
      moves(GREET, [2, 130], [STREAMS, 9], SETTLE, [10, 0], SETTLE),
      moves(GREET, [15, 1, 16, 0], SETTLE, [14, 2, 1, 4, 1], [14, 7, 1, 1, 0], [15, 200, 1, 0]),
      moves(GREET, [15, 1, 100, 1], SETTLE, [8, 2], [15, 1, 126, 1]),
    ],
  },
  lifecycle: {
    maxBytes: 128,
    inputs: [
      moves([0, 0], [5, 0], [1, 0], [5, 0], [6, 2], [5, 0], [0, 0], [5, 0], [7, 0], [5, 0]),
      moves([0, 0], [0, 1], [5, 0], [1, 0], [1, 1], [5, 0], [0, 2], [5, 0], [8, 6], [10, 0], [0, 0], [7, 3]),
      moves([0, 12], [0, 37], [5, 0], [9, 0], [5, 0], [0, 12], [0, 37], [5, 0], [6, 2], [5, 0], [6, 3], [5, 0]),
      // A rename whose reply is lost, and an approver who finds every slot busy.
      moves([5, 0], [0, 0], [11, 0], [3, 8], [11, 0], [3, 4], [5, 0], [6, 2], [5, 0]),
      moves([0, 6], [0, 1], [5, 0], [0, 50], [5, 0], [6, 2], [5, 0], [6, 0], [5, 0]),
    ],
    findings: {
      'a reload as a spare is handed over':
        atob('WwD/B///BQAAAAEAKgANAAAIBgAABQAHAAAAAAAAAwAABQAAAAEHAAAACgAAAAAHAA=='),
      'a reload during a close': moves([0, 0], [5, 0], [1, 0], [5, 0], [7, 3], [11, 0], [10, 0]),
      'a listing crosses a destruction': moves([0, 0], [5, 0], [7, 0], [11, 0], [7, 3], [11, 0], [0, 0]),
      'the reply to a create is lost': moves([5, 0], [0, 0], [11, 0], [3, 8], [5, 0]),
      'its caller then waits for a slot, and every listing is in doubt': atob('BQAAAnJPAgAKLgBPAGgAAAsAAwgLAgAL'),
      'a new sandbox is lost, and the next create fails': atob('AAAGAIaGXwAn/zvw/4Z1UjsPgPD/Xzvw/18='),
    },
  },
  docker_stream: {
    maxBytes: 6000,
    inputs: [EXEC, 'HTTP/1.1 409 Conflict\r\n\r\nnot running'],
    findings: { 'a refusal that quotes the greeting': `HTTP/1.1 500 Oops\r\n\r\n${MARKER}` },
  },
  kubernetes_stream: {
    maxBytes: 1500,
    inputs: [
      UPGRADED + socketFrame(0x82, '\x01') + socketFrame(0x82, `\x01${MARKER}`) + socketFrame(0x82, '\x02x')
      + socketFrame(0x82, `\x03${json({ status: 'Success' })}`) + socketFrame(0x88, '\x03\xe8'),
      UPGRADED + socketFrame(0x02, '') + socketFrame(0, '\x01a') + socketFrame(0x89, 'ping') + socketFrame(0x8a, '')
      + socketFrame(0x80, 'b'.repeat(130)) + moves(0x82, 127) + u32(0) + u32(2) + moves(1, 99),
      UPGRADED + socketFrame(0x82, `\x03${json({ details: { causes: [{ reason: 'ExitCode', message: '137' }] } })}`),
      UPGRADED + socketFrame(0x82, `\x03${json({ message: 'container not found ("sandbox")' })}`),
      'HTTP/1.1 404 Not Found\r\nContent-Length: 18\r\n\r\npod does not exist',
      'HTTP/1.1 500 Oops\r\nTransfer-Encoding: chunked\r\n\r\n4\r\noops\r\n0\r\n\r\n',
    ],
  },
  kubernetes_launch: {
    maxBytes: 500,
    inputs: [
      `${MARKER}frames`,
      `loader: upload linux-x64\nloader: skipped full\nloader: upload linux-x64\n${MARKER}`,
      'loader: upload linux-x64\nloader: upload linux-x64\nloader: upload linux-x64\n',
      'loader: skipped noexec\nloader: skipped unwritable\nloader: skipped unrunnable\n',
      'loader: unsupported linux-arm\n',
      'loader: upload linux-x64\nloader: incomplete\n',
    ],
  },
  reply_head: { maxBytes: 1024, inputs: ['HTTP/1.1 429 Slow\r\nRetry-After: 1\r\nDate:\tnow \r\n\r\nbody'] },
  docker_formats: {
    maxBytes: 2100,
    inputs: [
      `\0${tar('x', 'a')}${tar('0', PASSWD)}`,
      '\x01a/b\n\xffcontent',
      `\x02app:7\n${PASSWD}`,
      `\x03${PULL}${lines({ errorDetail: { message: 'm' }, error: 'e' })}`,
    ],
  },
  envelopes: {
    maxBytes: 1024,
    inputs: [STARTED + envelope(output('hi')) + ENDED, envelope({ error: { message: 'm' } }, 2), json(output('a'))],
  },
  docker_replies: { maxBytes: 4096, inputs: dockerScripts() },
  kubernetes_replies: { maxBytes: 4096, inputs: kubernetesScripts(reply).map((words) => script(...words)) },
  e2b_replies: { maxBytes: 2048, inputs: e2bScripts() },
  path_rules: {
    maxBytes: 128,
    inputs: ['h/a/w\nh/a/w/.s\n\0h/a\n\x02h/a/w\n', 'h/a\nh/A/.s/k\n\x03h\n\x01h/a/d\n', '\xff\n\xee\xbe\x80'],
  },
  globs: { maxBytes: 96, inputs: ['**/*.{c,h}\na/b.c', 'a?[!b-d][[:digit:]]\\*\naxe1*', 'a*/?\nab/c'] },
  gitignore: {
    maxBytes: 96,
    inputs: ['a/b.c\n*.c', 'a/b/c\n**/b/**', 'a1\n[!b-d][[:digit:]]', 'a \n!\\a\\ \r\n#\n/a/'],
  },
  settings: {
    maxBytes: 256,
    inputs: [
      '\0[user]\n\tname = "A B" # c\n\tpassword = x\n[url "https://a/"]\n\tinsteadOf = b\\\n c\n',
      '\x01[global]\nindex-url = https://u:p@a/\ntrusted-host =\n  a\n',
      '\x02registry=https://a/\n//a/:_authToken=x\n',
      '\x03[source.crates-io]\nreplace-with = "a"\n[registry]\ntoken = "x"\n',
      '\x04GOPROXY=https://a,direct\n',
      '\x05channels:\n  - a\n',
      '\x06[[index]]\nurl = "https://a/"\n',
      '\x07<settings><!-- a --><mirrors><mirror><id>a</id><url>https://a/</url></mirror></mirrors></settings>',
    ],
  },
  prefilter: {
    maxBytes: 96,
    inputs: [
      '\\w+_MS\na_MS', '(?i)ask|b{2,}\nA\xc5\xbf\xe2\x84\xaa', '(?:ab|c)+d?[]x[:alpha:]]\nabx',
      '(?<n>a)(?!b)\\x{41}\\.\naA.',
      'a\\Qb\\E*(?#c)\na', '(?x) a b\nab', 'a(*ACCEPT)b\na', '\\p{L}{0}a{,2}\\x62\nb',
    ],
  },
  text: {
    maxBytes: 600,
    inputs: [
      '\0\0plain \xe4\xb8\xad\xf0\x9f\x98\x80',
      '\0\0\xd6\xd0\xce\xc4\x81\x30\x81\x30\x95\x32\x82\x36',
      '\0\0\xff\xfea\0\x3d\xd8\0\xde',
      '\0\0\xfe\xff\0a',
      '\0\0\xef\xbb\xbfa',
      '\0\0\x84\x31\x95\x33a\r\n\xc5\xae',
    ],
  },
  undo_journal: {
    maxBytes: 1500,
    inputs: [
      lines(
        { format: 1, by: {} },
        { step: '1', path: '/w/a', before: FILE_STATE, after: FILE_STATE, held: '2 0 1 0' },
        { step: '2', path: '/w/a', before: FILE_STATE, after: FILE_STATE, lost: 'overwritten' },
        { step: '3', path: '/w/b', from: '/w/a', before: FILE_STATE, after: FILE_STATE },
        { step: '3', path: '/w/a', after: '3 1ff 0 0 1 1 9 0 0 0', afterTarget: 'b' },
        { step: '2', retracted: true },
        { flags: 1 },
      ),
      lines(
        { format: 1 },
        { step: '1', path: '/w/d/a', after: FILE_STATE },
        { step: '2', path: '/w/d/a', before: FILE_STATE, lost: 'too-large' },
        { step: '3', path: '/w/e', from: '/w/d', before: FOLDER_STATE, after: FOLDER_STATE },
        { step: '4', path: '/w/e', before: FOLDER_STATE },
        { step: '1', path: '/w', before: FOLDER_STATE, after: FOLDER_STATE },
      ),
    ],
  },
  proxy_request: {
    maxBytes: 600,
    inputs: [
      'CONNECT Files.Example.test.:443 HTTP/1.1\r\nHost: x\r\n\r\n\x16\x03',
      'CONNECT [::ffff:10.0.0.1]:443 HTTP/1.0\n\n',
      'GET https://example.test/ HTTP/1.1\r\n\r\n',
      'PUT http://10.0.0.1:81/a?b HTTP/1.1\r\nHost: b\r\nProxy-Connection: x\r\nContent-Length: 2\r\n\r\nhiGET',
      'POST http://a.example.test HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\nT: v\r\n\r\nGET',
      'HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 2\r\n\r\nok',
    ],
  },
  archive: {
    maxBytes: 600,
    inputs: [
      archivedFile(''),
      archivedFolder('', archivedFile('a'), archived(5, 'b', 'a'), archivedFolder('secret', archivedFile('c'))),
      archivedFolder('', archivedFolder('a', archived(4, 'b', '..')), archived(4, 'c', 'A/b/..')),
      archivedFolder('', archived(4, 'a', '.'), archivedFolder('A', archivedFile('b'))),
      archivedFolder('', archivedFolder('a', archivedFile('.git'))),
    ],
  },
  baseline_index: {
    maxBytes: 600,
    inputs: [[
      '\x01/w\0',
      indexNode(0, '', 2),
      indexNode(0, '/d', 2),
      indexNode(2, '/file', 1, moves(7, 1, 0)),
      indexNode(3, 'link', 3, 'file\0'),
      indexNode(1, 'pipe', 4),
      indexNode(1, 'd', 1, moves(0, 0, 0)),
      '\x01pipe\0\0',
    ].join('')],
  },
  baseline_notes: {
    maxBytes: 400,
    inputs: [json({
      conversation: 'c',
      record: { id: 'a1', by: {} },
      job: '0123abcd',
      expiresAt: 1,
      changes: { id: 'a1', added: 1, paths: ['a'], lostPaths: [{ path: 'b' }], linked: true },
    })],
  },
  job_records: {
    maxBytes: 512,
    inputs: [`\0${lines(JOB)}`, `\0${lines(JOB, { state: 'exited', exitCode: 0 })}`, '\x024 10\nhead\xadtail'],
    findings: { 'a record without its command': `\0${lines({ ...JOB, command: undefined })}` },
  },
}
