// The Files tab's transfers between Chromium and a bot with plugin-auth and SQLite. No debugger drives the browser,
// since one would copy every message of the console's socket to this process.
const assert = require('node:assert/strict')
const { spawn } = require('node:child_process')
const { EventEmitter, once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { buildSync } = require('esbuild')
const { addConsole, addPlugin } = require('../scripts/demo/scratch')
const { startService, temporaryFolder, until } = require('../test/support/service')
const { figure, longestStall, measure, report } = require('./measure')

const MIB = 1024 * 1024
const SMALL_MIB = 64
const LARGE_MIB = 512
const ADMIN = { enabled: true, username: 'admin', password: 'bench-password' }

/** The page's own transport, on the console's own client. It does each piece of work that the bot sends it. */
const SCRIPT = `
import { connect, receive, send } from '@koishijs/client'
import { call } from './call'
import { openStream } from './stream'

const file = { name: 'local', path: 'file', overwrite: true, acceptsLoss: true }
const block = new Blob([new Uint8Array(${MIB}).map(() => Math.random() * 256)])
const works = {
  upload(mib) {
    const { readable, writable } = openStream('upload', { ...file, size: mib * ${MIB} })
    return Promise.all([readable.getReader().read(), new Blob(Array(mib).fill(block)).stream().pipeTo(writable)])
  },
  download: () => new Promise((resolve, reject) => call('downloadFile', file, {
    onStep: ({ detail }) => detail && resolve(fetch(detail).then(({ body }) => body.pipeTo(new WritableStream()))),
  }).catch(reject)),
}
const answer = (work) => work.then(() => send('bench/done'), (error) => send('bench/done', error.message))
receive('bench/work', ({ name, mib }) => answer(works[name](mib)))
answer(connect({ emit() {} }, () => new WebSocket('ws://' + location.host + '/status'))
  .then(() => send('login/password', '${ADMIN.username}', '${ADMIN.password}')))`

function bundle() {
  const client = path.dirname(require.resolve('@koishijs/client/package.json'))
  const { outputFiles: [{ text }] } = buildSync({
    stdin: { contents: SCRIPT, resolveDir: path.join(__dirname, '../js/console/client/server') },
    alias: { '@koishijs/client': path.join(client, 'client/data.ts') },
    define: { KOISHI_CONFIG: '{}' },
    tsconfigRaw: {},
    bundle: true,
    write: false,
  })
  return text
}

/**
 * @param {import('koishi').Context} app
 * @param {string} url
 */
async function startBrowser(app, url) {
  const [server, page] = [Object(app.get('server')), Object(app.get('console'))]
  const answers = new EventEmitter()
  const script = bundle()
  page.addListener('bench/done', (/** @type {string} */ failure) => void answers.emit('done', failure))
  server.get('/bench', (/** @type {{ body: string }} */ koa) => koa.body = `<script>${script}</script>`)
  const options = ['--no-sandbox', '--remote-debugging-port=0', `--user-data-dir=${temporaryFolder()}`]
  const offline = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']
  const args = [...options, ...offline, `${url}/bench`]
  // Not through the script in /usr/bin, which passes no signal on.
  const browser = spawn('/usr/lib/chromium/chromium-headless-shell', args, { stdio: 'ignore' })
  const exited = once(browser, 'exit')
  const answered = async () => assert.ifError((await Promise.race([once(answers, 'done'), exited]))[0])
  await answered()
  return {
    /** @type {(name: string, mib: number) => Promise<void>} */
    work(name, mib) {
      page.broadcast('bench/work', { name, mib })
      return answered()
    },
    stop: () => browser.kill() && exited,
  }
}

/** @param {() => Promise<unknown>} work */
async function strainOf(work) {
  const before = process.memoryUsage.rss()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 5)
  const stallMs = await longestStall(work).finally(() => clearInterval(sampler))
  return { growthMb: (peak - before) / 1e6, stallMs }
}

async function run() {
  const host = await startService()
  const served = await addConsole(host.app)
  addPlugin(host.app, '@koishijs/plugin-auth', { admin: ADMIN })
  await until(async () => (await host.app.database.get('user', { name: ADMIN.username })).length, 'the account')
  const root = temporaryFolder()
  await host.environment.save({ kind: 'local', name: 'local', root })
  const browser = await startBrowser(host.app, served.url)
  const rows = []
  try {
    for (const [name, atLeast] of /** @type {const} */ ([['upload', 30], ['download', 100]])) {
      if (name === 'download') fs.truncateSync(`${root}/file`, SMALL_MIB * MIB)
      const { ours } = await measure({ ours: () => browser.work(name, SMALL_MIB) }, { rounds: 3, warmUps: 1 })
      if (name === 'download') fs.truncateSync(`${root}/file`, LARGE_MIB * MIB)
      const { growthMb, stallMs } = await strainOf(() => browser.work(name, LARGE_MIB))
      assert.equal(fs.statSync(`${root}/file`).size, LARGE_MIB * MIB)
      rows.push(
        figure(`The page's ${name} of ${SMALL_MIB} MiB`, SMALL_MIB * MIB / 1000 / ours, 'MB/s', { atLeast }),
        figure(`The same of ${LARGE_MIB} MiB: growth of the bot's memory`, growthMb, 'MB', { atMost: 64 }),
        figure(`The same of ${LARGE_MIB} MiB: longest loop stall`, stallMs, 'ms'),
      )
    }
    return rows
  } finally {
    await browser.stop()
    served.close()
    await host.stop()
  }
}

if (require.main === module) void report(run)
