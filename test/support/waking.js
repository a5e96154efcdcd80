// For tests in which the model is woken: what it was sent, and what it then does.
const fs = require('node:fs')
const path = require('node:path')
const { after, before } = require('node:test')
const { ChatPlatform } = require('./chat-platform')
const { startHost, textOf } = require('./host')
const { jobIdIn } = require('./machine-kinds')
const { awaitFile } = require('./processes')
const { until } = require('./service')

const REPORT = '[Automatic report'

/**
 * One host for a file of tests. Commands on `local` run unasked, and users of authority 1 may use it.
 * A follow-up that is a mark of `host.director.plan` has the woken model play those steps.
 */
function useWakingHost(options) {
  const platform = new ChatPlatform()
  let count = 0
  const world = {
    platform,
    newChat: (authority = 4) => world.host.user(`person-${++count}`, authority),

    /** The arguments of a job that runs until `end()`. */
    prepare(args = {}, rest = 'true') {
      const name = `end-${++count}`
      const end = () => fs.writeFileSync(path.join(world.host.workspace, name), '')
      return { args: { command: `${awaitFile(name)}; ${rest}`, ...args }, end }
    },

    /** Starts such a job, by promotion unless `args` say otherwise. */
    async start(chat, args, rest) {
      const job = world.prepare(args, rest)
      const result = await chat.call('machine_exec', job.args)
      return { ...job, result, id: jobIdIn(result) }
    },

    /** Resolves once every job's end has been dealt with. */
    settled: () => until(async () => !(await world.host.watches()).length, 'every watch to end'),

    /** The messages that woke the model for this chat's user, each once. */
    wakesOf({ userId }) {
      const firsts = world.host.requests.filter(({ text, results }) => text.includes(REPORT) && !results.length)
      return firsts.map(({ messages }) => messages.findLast((message) => textOf(message).includes(REPORT)))
        .filter(({ id }) => id === userId).map(textOf)
    },

    /** The notes in the prompt of a new turn. */
    async notesOf(chat) {
      await chat.run()
      return world.host.prompt.match(/^Job .*/gm) ?? []
    },

    /** The rule that refused the newest wake, or its verdict. */
    async lastVerdict() {
      const { rule, verdict } = (await world.host.environment.audit({ limit: 20 })).find(({ tool }) => tool === 'wake')
      return rule ?? verdict
    },
  }

  before(async () => {
    const host = world.host = await startHost({ plugins: platform.install, config: { foregroundMs: 100 }, ...options })
    await host.environment.save({ kind: 'local', name: 'local', root: host.workspace, authority: 1 })
    const scene = { id: 'unasked', match: { platform: 'mock' }, execShared: 'allow', changeShared: 'allow' }
    await host.environment.saveScene({ ...scene, allowedMachines: ['local'], defaultMachine: 'local' })
  })
  after(async () => {
    await world.host.environment.close('local')
    await world.host.stop()
  })
  return world
}

module.exports = { useWakingHost }
