// The model's tools on the real policy and service, without ChatLuna. A stand-in plays the chat platform.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { setTimeout: sleep } = require('node:timers/promises')
const { Context } = require('koishi')
const { Config } = require('..')
const { participantOf } = require('../js/chat/identity')
const { createConversations } = require('../js/chatluna/conversations')
const { createPolicy } = require('../js/policy')
const { Task } = require('../js/policy/task')
const { createMachines } = require('../js/service/machines')
const { createToolbox } = require('../js/tools')
const { createUndo } = require('../js/undo')
const { temporaryFolder } = require('../test/support/service')

const UPLOAD_MS = 200

/** @param {{ isDirect?: boolean, settings?: object }} [options] By default, a stranger calls from a group. */
async function startTools({ isDirect = false, settings = {} } = {}) {
  const app = new Context()
  app.baseDir = temporaryFolder()
  app.plugin(Object(require('@minatojs/driver-sqlite').default), { path: path.join(app.baseDir, 'koishi.db') })
  const platform = app.plugin(Object(require('@koishijs/plugin-mock').default))
  await app.start()
  const config = /** @type {any} */ (Config)(settings)
  const machines = await createMachines(app)
  const policy = await createPolicy(app, config, machines)
  const undo = await createUndo(app, { config, machines, policy })
  const announcer = { announce() {}, repeatAfter() {} }
  const { waker } = await createConversations(app, { config, machines, policy, announcer })
  const { tools, describe } = createToolbox(app, { config, machines, policy, undo, waker })
  const root = temporaryFolder()
  await machines.save({ name: 'local', kind: 'local', root }, {}, 'bench')
  await policy.saveScene({ id: 'bench', match: { platform: 'mock' }, execShared: 'allow' }, {}, 'bench')
  await app.database.createUser('mock', 'stranger', { authority: 1 })

  const [bot] = app.bots
  bot.sendMessage = async (_channel, elements) => {
    // As an adapter does, it holds the encoded request until the platform answers.
    const request = Buffer.from(JSON.stringify(elements))
    await sleep(UPLOAD_MS)
    return [String(request.length)]
  }
  const channel = isDirect ? { id: 'private:stranger', type: 1 } : { id: 'group', type: 0 }
  const session = bot.session({ type: 'message', user: { id: 'stranger' }, channel })
  const turn = /** @type {any} */ ({
    session, takesImages: true, conversationId: 'bench', participants: [participantOf(session)], task: new Task(),
  })
  let endTurn = turn.task.hold()
  return {
    app,
    machines,
    policy,
    async stop() {
      // Its bot fails to leave an app that is already stopping.
      platform.dispose()
      await app.stop()
    },
    nextTurn() {
      endTurn()
      turn.task = new Task()
      endTurn = turn.task.hold()
    },
    prompt: () => describe(turn, tools.map(({ name }) => name)),
    /** @type {(name: string, content: string | Buffer) => void} */
    write: (name, content) => fs.writeFileSync(path.join(root, name), content),
    /** @type {(tool: string, input: object, expected: RegExp) => Promise<void>} */
    async call(tool, input, expected) {
      const result = await tools.find(({ name }) => name === tool)?.call(input, async () => turn)
      assert.match(String(result?.text), expected)
    },
  }
}

module.exports = { startTools }
