// One host for a file of tests on permissions, put back to a new installation's rules after each test.
const fs = require('node:fs')
const path = require('node:path')
const { after, afterEach, before } = require('node:test')
const { startHost } = require('./host')
const { temporaryFolder } = require('./service')

/**
 * Gives an object that has, while tests run: `host`, the direct chats `admin` (authority 4), `trusted`
 * (2) and `member` (1), and for the machine `local` an empty `workspace` with an empty `out` beside it.
 */
function usePolicyHost(options) {
  const world = {
    /** Saves the machine `local` with these settings. */
    configure(settings) {
      return world.host.environment.save({ kind: 'local', name: 'local', root: world.workspace, ...settings })
    },

    /** The newest audit entry. */
    lastEntry: async () => (await world.host.environment.audit({ limit: 1 }))[0],

    /** Calls a tool as ChatLuna would, but with a context of the test's choosing. */
    invoke(tool, args, configurable) {
      return world.host.app.chatluna.platform.getTool(tool).createTool({}).invoke(args, { configurable })
    },

    /** Starts a call, and waits for its question. Gives that and the promise of the call's result. */
    async ask(chat, tool, args) {
      const known = (await world.host.environment.approvals()).map(({ code }) => code)
      const result = chat.call(tool, args)
      const finished = result.then((text) => Promise.reject(new Error(`nobody was asked: ${text}`)))
      return { result, ...await Promise.race([world.host.question(({ code }) => !known.includes(code)), finished]) }
    },

    /** Makes a call that must ask, and has the admin answer. Gives the question and the call's result. */
    async answer(answer, chat, tool, args) {
      const question = await world.ask(chat, tool, args)
      const command = answer === 'deny' ? 'deny' : 'approve'
      await world.admin.say(`machine.${command} ${question.code}${answer === 'hour' ? ' hour' : ''}`)
      return { ...question, result: await question.result }
    },
  }
  let presets

  async function reset() {
    const { host, host: { environment } } = world
    const folder = fs.realpathSync(temporaryFolder())
    for (const name of ['workspace', 'out']) fs.mkdirSync(world[name] = path.join(folder, name))
    for (const { code } of await environment.approvals()) await environment.answer(code, 'deny', 'test')
    for (const { id } of await environment.grants()) await environment.revokeGrant(id)
    for (const { name } of await environment.list()) if (name !== 'local') await environment.remove(name)
    await world.configure()
    for (const { id } of await environment.scenes()) if (id !== 'global') await environment.removeScene(id)
    for (const scene of presets) await environment.saveScene(scene)
    for (const [name, authority] of Object.entries({ admin: 4, trusted: 2, member: 1 })) {
      world[name] = await host.user(name, authority, { permissions: [], locales: [] })
    }
  }

  before(async () => {
    world.host = await startHost(options)
    presets = await world.host.environment.scenes()
    await reset()
  })
  afterEach(reset)
  after(() => world.host.stop())
  return world
}

module.exports = { usePolicyHost }
