// npm start            sets up, builds, and runs a scratch Koishi until Ctrl-C
// PORT=5140 npm start  the same on a chosen port
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { build } = require('../build')
const { ScriptError, main } = require('../lib/run')
const { EXAMPLES } = require('./phrases')

const MAX_PORT = 65535
const EXAMPLE_COLUMNS = 44
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP']

function wantedPort() {
  const text = process.env.PORT || '0'
  if (/^\d+$/.test(text) && Number(text) <= MAX_PORT) return Number(text)
  throw new ScriptError(`PORT must be a number up to ${MAX_PORT}, not "${text}"`)
}

/**
 * @param {string} url
 * @param {string} folder
 */
function instructions(url, folder) {
  return `
Koishi is running at ${url}
Its model is a scripted stand-in, not a real one. Everything else is real.

1. Open ${url}/sandbox, click 添加用户 (add user), and type phrases like these:

${EXAMPLES.map(([english, chinese]) => `     ${english.padEnd(EXAMPLE_COLUMNS)}${chinese}`).join('\n')}

2. A command, or a write outside the workspace, waits for an approver. To become one, open
   ${url}/environment in another tab, click 指定审批人 (name an approver) and choose Alice.
   Then answer in the chat with "machine.approve <code>", or on that page under 审批 (approvals).

The console starts in Chinese; ${url}/settings has English.
The workspace is ${path.join(folder, 'data/chatluna/workspace')}
Ctrl-C stops everything and deletes ${folder}
`
}

async function demo() {
  const port = wantedPort()
  build()
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'chatluna-environment-demo-')))
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }))
  // As under `koishi start`, another plugin's stray rejection does not end the bot.
  process.on('unhandledRejection', (error) => console.warn(error))
  const stopRequested = new Promise((resolve) => STOP_SIGNALS.forEach((signal) => process.on(signal, resolve)))

  // Koishi can be loaded only once the build has installed it.
  const { url, stop } = await require('./koishi').startKoishi(folder, port)
  console.log(instructions(url, folder))
  await stopRequested
  await stop()
}

// ChatLuna's timers would keep the process alive.
main(module, demo).then(() => process.exit(), (error) => {
  console.error(error)
  process.exit(1)
})
