// A Koishi with the console, and a WebSocket client that speaks as the page does.
const { randomUUID } = require('node:crypto')
const { once } = require('node:events')
const WebSocket = require('ws')
const { createMethods } = require('../../js/console/methods')
const { addConsole, addPlugin } = require('../../scripts/demo/scratch')
const { startHost } = require('../support/host')
const { until } = require('../support/service')

const STREAM = 'chatluna-environment/stream'
const SIZE = { columns: 91, rows: 17 }
const METHODS = createMethods({ inject() {} }, {}, {})
const ADMIN = { username: 'admin', password: 'admin-password' }

/** As `startHost`, with `url` added. `auth` turns plugin-auth on. */
async function startConsole({ auth, ...options } = {}) {
  let served
  const host = await startHost({
    ...options,
    async plugins(app) {
      served = await addConsole(app)
      if (auth) addPlugin(app, '@koishijs/plugin-auth', { admin: { enabled: true, ...ADMIN } })
    },
  })
  await until(() => host.app.get('console')?.listeners['chatluna-environment/call'], 'the page to be served')
  const stopHost = host.stop.bind(host)
  function stop() {
    served.close()
    return stopHost()
  }
  return Object.assign(host, { url: served.url, stop })
}

/** By default its headers are those of the page itself. A header that is null is left out. */
async function connect(url, headers = {}) {
  const sent = Object.entries({ origin: url, ...headers }).filter(([, value]) => value !== null)
  const socket = new WebSocket(`${url.replace('http', 'ws')}/status`, { headers: Object.fromEntries(sent) })
  const messages = []
  socket.on('message', (data) => messages.push(JSON.parse(data)))
  await once(socket, 'open')

  async function next(type, isWanted) {
    const find = () => messages.find((message) => message.type === type && isWanted(message.body))
    await until(find, `a ${type} message`)
    return find().body
  }

  /** The console's own request. Gives `{ value }` or `{ error }`. */
  function send(type, ...args) {
    const id = randomUUID()
    socket.send(JSON.stringify({ id, type, args }))
    return next('response', (body) => body.id === id)
  }

  async function call(method, input = {}, id = randomUUID()) {
    const { value, error } = await send('chatluna-environment/call', { id, method, input })
    if (error) throw new Error(error)
    const outcome = value.problem ? value : await next('chatluna-environment/report', (it) => it.id === id && !it.step)
    if (outcome.problem) throw outcome.problem
    return outcome.result
  }

  /** Opens a stream. Nothing gives credit but `post`, and `closed` resolves to the problem, if there is one. */
  async function openStream(endpoint, input = {}) {
    const id = randomUUID()
    const { value, error } = await send('chatluna-environment/open-stream', { id, endpoint, input })
    if (error) throw new Error(error)
    const { opened, problem } = value.problem ? value : await next(STREAM, (frame) => frame.id === id)
    if (!opened) throw problem
    const frames = () => messages.filter(({ type, body }) => type === STREAM && body.id === id).map(({ body }) => body)
    return {
      ...opened,
      id,
      frames,
      chunks: () => frames().flatMap(({ data }) => (data ? [Buffer.from(data, 'base64')] : [])),
      post: (frame) => send(STREAM, { id, ...frame }),
      closed: async () => (await next(STREAM, (frame) => frame.id === id && frame.close)).problem,
    }
  }

  return { call, send, next, openStream, socket, messages, close: () => socket.terminate() }
}

async function openTerminal(client, place, options) {
  const stream = await client.openStream('terminal', { ...place, size: SIZE, mayStart: true, ...options })
  const bytes = () => Buffer.concat(stream.chunks())
  let credited = 0
  async function sees(pattern) {
    await until(async () => {
      const { length } = stream.chunks()
      if (length > credited) await stream.post({ credit: length - credited })
      credited = length
      return pattern.test(bytes().subarray(4))
    }, `${pattern} in the terminal`)
  }
  return {
    ...stream,
    sees,
    backlog: () => String(bytes().subarray(4, 4 + bytes().readUInt32BE())),
    async run(line, pattern) {
      await stream.post({ data: Buffer.from(`${line}\r`).toString('base64') })
      if (pattern) await sees(pattern)
    },
  }
}

/** Sends up to a window of bytes. `end` resolves to the problem, if there is one. */
async function upload(client, input, content) {
  const bytes = Buffer.from(content)
  const stream = await client.openStream('upload', { size: bytes.length, ...input })
  for (let at = 0; at < bytes.length; at += stream.chunkBytes) {
    await stream.post({ data: bytes.toString('base64', at, at + stream.chunkBytes) })
  }
  return { ...stream, end: () => stream.post({ end: true }).then(stream.closed) }
}

/** Gives the link's path, and the call's problem once it is over. */
async function offerDownload(client, input) {
  const id = randomUUID()
  const outcome = client.call('downloadFile', input, id).then(() => undefined, (problem) => problem)
  const { step } = await client.next('chatluna-environment/report', (report) => report.id === id && report.step)
  return { id, link: step.detail, outcome }
}

module.exports = { ADMIN, METHODS, SIZE, connect, offerDownload, openTerminal, startConsole, upload }
