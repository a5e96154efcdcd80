// The web server that sandboxes download from, on the loopback of the soak's own network.
const assert = require('node:assert/strict')
const { once } = require('node:events')
const http = require('node:http')
const { setNames } = require('./namespaces')
const { noiseOf } = require('./trees')

const ADDRESS = '127.0.0.1'
/** Both lead to the server. */
const HOSTS = { allowed: 'allowed.test', forbidden: 'forbidden.test' }

async function startWeb() {
  /** The bodies that have been offered and not yet asked for, by their paths. */
  const offers = new Map()
  const server = http.createServer(({ url, headers }, response) => {
    assert.ok(headers.host.startsWith(HOSTS.allowed), `a sandbox has reached ${headers.host}`)
    const body = offers.get(url)
    assert.ok(offers.delete(url), `${url} was asked for twice`)
    response.end(body)
  })
  await once(server.listen(0, ADDRESS), 'listening')
  const { port } = server.address()
  setNames(Object.values(HOSTS), ADDRESS)

  return {
    /** The settings that let a machine's sandboxes in. */
    access: { allowHosts: [`${HOSTS.allowed}:${port}`], allowAddresses: [`${ADDRESS}/32`] },
    forbiddenUrl: `http://${HOSTS.forbidden}:${port}/`,

    /** Offers a text for one request. */
    offer(token, size) {
      const body = noiseOf(token, size >> 1).toString('hex')
      offers.set(`/${token}`, body)
      return { url: `http://${HOSTS.allowed}:${port}/${token}`, body }
    },
  }
}

module.exports = { startWeb }
