// As in Docker Desktop, a named pipe leads to an engine on Linux.
const { once } = require('node:events')
const net = require('node:net')
const { pipeline } = require('node:stream')
const { contractSuite } = require('../../../contract')

contractSuite('Docker over a named pipe', async () => {
  const { config, port } = JSON.parse(process.env.TEST_SERVER_DETAILS)
  const name = `test-engine-${process.pid}`
  const server = net.createServer((client) => {
    pipeline(client, net.connect({ host: '127.0.0.1', port, noDelay: true }), client, () => {})
  })
  await once(server.listen(`\\\\.\\pipe\\${name}`), 'listening')
  return { config: { ...config, host: `npipe:////./pipe/${name}` }, stop: () => server.close() }
})
