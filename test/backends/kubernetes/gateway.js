// A proxy that ends TLS before the API server, as Rancher or an ingress does, and can change the runner's execs.
const { once } = require('node:events')
const https = require('node:https')
const { text } = require('node:stream/consumers')
const tls = require('node:tls')
const { makeCertificate } = require('../../support/certificate')

/**
 * Set `gateway.onExec` to a function that edits `{ url, headers }`, or adds `cutAfter`, a count of bytes sent. It may
 * return a reply to stand for the server's. `gateway.execs` has the protocol that each offered, and the bytes it sent.
 */
async function startGateway(t, cluster, { name, token }) {
  const { ca, port } = cluster
  const certificate = makeCertificate('IP:127.0.0.1').tls
  const upstream = { host: '127.0.0.1', port, ca }
  const sockets = new Set()

  const server = https.createServer(certificate, async (request, response) => {
    const { method, url, headers } = request
    const body = gateway.editBody(await text(request).catch(() => ''))
    https.request({ ...upstream, method, path: url, headers }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode, reply.headers))
    }).on('error', () => response.destroy()).end(body)
  })
  server.on('secureConnection', (socket) => sockets.add(socket))
  server.on('upgrade', ({ url, headers }, client) => {
    const exec = { protocol: headers['sec-websocket-protocol'], sent: 0 }
    const startsRunner = url.includes('command=start&')
    if (startsRunner) gateway.execs.push(exec)
    const request = { url, headers: { ...headers } }
    const reply = startsRunner && gateway.onExec(request)
    client.on('error', () => client.destroy())
    if (reply) return client.write(reply, 'latin1')

    const api = tls.connect(upstream).on('error', () => client.destroy())
    const lines = Object.entries(request.headers).map(([key, value]) => `${key}: ${value}\r\n`)
    api.write(`GET ${request.url} HTTP/1.1\r\n${lines.join('')}\r\n`)
    client.on('close', () => api.destroy()).pipe(api).pipe(client)
    client.on('data', ({ length }) => {
      exec.sent += length
      if (exec.sent > request.cutAfter) client.destroy()
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })

  const route = {
    'server': `https://127.0.0.1:${server.address().port}`,
    'certificate-authority-data': certificate.cert.toString('base64'),
  }
  const gateway = {
    kubeconfig: cluster.kubeconfig({ user: { token }, namespace: name, cluster: route }),
    execs: [],
    onExec() {},
    /** For other requests. It must keep the length. */
    editBody: (body) => body,
  }
  return gateway
}

module.exports = { startGateway }
