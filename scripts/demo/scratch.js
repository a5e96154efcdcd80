// The parts of a scratch Koishi that the demo and the browser tests share.
/** @import { Context } from 'koishi' */
const { once } = require('node:events')
const fs = require('node:fs')
const net = require('node:net')
const path = require('node:path')
const { pack } = require('../lib/pack')
const { ROOT } = require('../lib/paths')
const { ScriptError, run } = require('../lib/run')

const LOOPBACK = '127.0.0.1'

/**
 * Unpacks the package as it would be published, and gives its path. A link to the checkout would not do:
 * the console serves a page only from a real path that contains node_modules.
 * @param {string} folder an empty one
 */
function installPackedPlugin(folder) {
  const plugin = path.join(folder, 'packed/node_modules', require('../../package.json').name)
  fs.mkdirSync(plugin, { recursive: true })
  // A run of many test files packs it once for all of them.
  const tarball = process.env.PACKED_PLUGIN ?? pack(folder).tarball
  run(['tar', '--extract', '--strip-components=1', '--file', tarball, '--directory', plugin])
  // Its dependencies are the checkout's, so that there is one Koishi and nothing to download.
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(folder, 'node_modules'))
  return plugin
}

/**
 * Loads a plugin by its name or path, as Koishi's loader does.
 * @param {Context} app
 * @param {string} name
 * @param {object} [config]
 */
function addPlugin(app, name, config = {}) {
  const exported = require(name)
  return app.plugin(exported.default ?? exported, config)
}

/**
 * Gives the wanted port if it is free on loopback, or any free one for 0.
 * @param {number} wanted
 */
async function claimPort(wanted) {
  const server = net.createServer().listen(wanted, LOOPBACK)
  await once(server, 'listening').catch((error) => {
    throw new ScriptError(`cannot listen on port ${wanted}: ${error.message}`)
  })
  const { port } = /** @type {net.AddressInfo} */ (server.address())
  await once(server.close(), 'close')
  return port
}

/**
 * Adds the console, on loopback. `close` must come before the app stops, or its server never does.
 * @param {Context} app
 * @param {number} [wantedPort]
 */
async function addConsole(app, wantedPort = 0) {
  const port = await claimPort(wantedPort)
  const server = addPlugin(app, '@koishijs/plugin-server', { host: LOOPBACK, port })
  addPlugin(app, '@koishijs/plugin-console', { open: false, devMode: false })
  return { url: `http://${LOOPBACK}:${port}`, close: () => server.dispose() }
}

module.exports = { addConsole, addPlugin, claimPort, installPackedPlugin }
