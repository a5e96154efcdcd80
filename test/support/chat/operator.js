// A Koishi plugin that does what an operator would do on the console, and keeps the bot on loopback.
const { setTimeout: sleep } = require('node:timers/promises')

const READY = 'the operator has finished'
const BLOCKED = 'blocked a request to'
/** No file of this name may be sent. */
const MUTED_NAME = 'muted.txt'

/** What the log says once Koishi has finished with a message. */
const handled = (id) => `handled [${id}]`

function apply(ctx, { model, users, machines = [], scenes = [] }) {
  for (const event of ['http/fetch-init', 'http/websocket-init']) {
    ctx.on(event, ({ hostname }) => {
      if (['127.0.0.1', ''].includes(hostname)) return
      console.log(BLOCKED, hostname)
      throw new Error(`${BLOCKED} ${hostname}`)
    }, { global: true })
  }

  ctx.before('send', ({ elements }) => elements.some(({ attrs }) => attrs.title === MUTED_NAME))
  ctx.on('middleware', ({ messageId }) => console.log(handled(messageId)))

  // ChatLuna goes on starting after Koishi has.
  const isChatLunaReady = ({ platform, preset }) => platform.findModel(model).value
    && preset.getPreset('empty', false).value && platform.getTools().value.includes('machine_send_file')
    && ctx.$commander.get('chatluna.room.clear')

  ctx.inject(['database', 'chatluna', 'chatluna_environment'], async ({ database, chatluna, chatluna_environment }) => {
    for (const { platform, id, authority } of users) {
      if (!await database.getUser(platform, id, ['id'])) await database.createUser(platform, id, { authority })
    }
    for (const machine of machines) await chatluna_environment.save(machine)
    for (const scene of scenes) await chatluna_environment.saveScene(scene)
    while (!isChatLunaReady(chatluna) || ctx.bots.some(({ status }) => status !== 1)) await sleep(20)
    console.log(READY)
  })
}

module.exports = { name: 'operator', apply, BLOCKED, MUTED_NAME, READY, handled }
