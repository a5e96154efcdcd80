// npm start            sets up, builds, and runs a scratch Koishi until Ctrl-C
// PORT=5140 npm start  the same on a chosen port
// With MODEL_URL, MODEL_KEY and MODEL_NAME, it talks to that OpenAI-compatible model.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { build } = require('../build')
const { ScriptError, main } = require('../lib/run')
const { EXAMPLES } = require('./phrases')

/** @import { RealModel } from './koishi' */

const MAX_PORT = 65535
const EXAMPLE_COLUMNS = 44
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP']

function wantedPort() {
  const text = process.env.PORT || '0'
  if (/^\d+$/.test(text) && Number(text) <= MAX_PORT) return Number(text)
  throw new ScriptError(`PORT must be a number up to ${MAX_PORT}, not "${text}"`)
}

/** @returns {RealModel | undefined} */
function wantedModel() {
  const names = ['MODEL_URL', 'MODEL_KEY', 'MODEL_NAME']
  const values = names.map((name) => process.env[name]?.trim() ?? '')
  if (!values.some(Boolean)) return undefined
  const missing = names.filter((_, index) => !values[index])
  if (missing.length) throw new ScriptError(`a real model also needs ${missing.join(' and ')}`)
  const [url, apiKey, model] = values
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new ScriptError('MODEL_URL must be an http or https address, such as https://api.example.com/v1')
  }
  // Providers' manuals give the address with this part as often as without.
  return { baseUrl: url.replace(/\/chat\/completions\/?$/, ''), apiKey, model }
}

/**
 * @param {string} url
 * @param {string} folder
 * @param {RealModel | undefined} real
 */
function instructions(url, folder, real) {
  const model = real
    ? `Its model is ${real.model}, at ${new URL(real.baseUrl).host}.`
    : 'Its model is a scripted stand-in; set MODEL_URL, MODEL_KEY and MODEL_NAME for a real one. All else is real.'
  return `
Koishi is running at ${url}
${model}

1. Open ${url}/sandbox, click 添加用户 (add user), and type phrases like these, in either chat mode:

${EXAMPLES.map(([english, chinese]) => `     ${english.padEnd(EXAMPLE_COLUMNS)}${chinese}`).join('\n')}

2. A command, or a write outside the workspace, waits for an approver. To become one, open
   ${url}/environment in another tab, click 指定审批人 (name an approver) and choose Alice.
   Then answer in the chat with 同意 or "yes", or on that page under 审批 (approvals).

The console starts in Chinese; ${url}/settings has English.
The workspace is ${path.join(folder, 'data/chatluna/workspace')}
Ctrl-C stops everything and deletes ${folder}
`
}

async function demo() {
  const port = wantedPort()
  const model = wantedModel()
  build()
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'chatluna-environment-demo-')))
  process.on('exit', () => fs.rmSync(folder, { recursive: true, force: true }))
  // As under `koishi start`, another plugin's stray rejection does not end the bot.
  process.on('unhandledRejection', (error) => console.warn(error))
  const stopRequested = new Promise((resolve) => STOP_SIGNALS.forEach((signal) => process.on(signal, resolve)))

  // Koishi can be loaded only once the build has installed it.
  const { url, stop } = await require('./koishi').startKoishi(folder, port, model)
  console.log(instructions(url, folder, model))
  await stopRequested
  await stop()
}

// ChatLuna's timers would keep the process alive.
main(module, demo).then(() => process.exit(), (error) => {
  console.error(error)
  process.exit(1)
})
