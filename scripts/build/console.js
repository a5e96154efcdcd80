// Builds the console's page from js/console/client into js/console/dist, unless that is up to date.
const { createHash } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { listFiles, updateFile } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { log, main } = require('../lib/run')

const INPUTS = ['js/console/client', 'js/locales', 'package-lock.json', __filename]
const PAGE = path.join(ROOT, 'js/console/dist/index.js')
const STAMP = path.join(ROOT, 'build/console.stamp')

function digestOfInputs() {
  const hash = createHash('sha256')
  for (const file of INPUTS.flatMap(listFiles)) hash.update(`${file}\0`).update(fs.readFileSync(path.join(ROOT, file)))
  return hash.digest('hex')
}

async function buildConsole() {
  const digest = digestOfInputs()
  if (fs.existsSync(PAGE) && fs.existsSync(STAMP) && fs.readFileSync(STAMP, 'utf8') === digest) return
  log('Building the console page')
  fs.rmSync(STAMP, { force: true })
  // The console's builder still loads Vite through `require`, which Vite warns about.
  process.env.VITE_CJS_IGNORE_WARNING = 'true'
  await require('@koishijs/client/lib').build(path.join(ROOT, 'js/console'), { logLevel: 'warn' })
  updateFile(STAMP, digest)
}

main(module, buildConsole)
