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
const PACKAGE_FOLDER = /^[^\0]*\/node_modules\/(?:@[^/]+\/)?[^/]+/

function digestOfInputs() {
  const hash = createHash('sha256')
  for (const file of INPUTS.flatMap(listFiles)) hash.update(`${file}\0`).update(fs.readFileSync(path.join(ROOT, file)))
  return hash.digest('hex')
}

/**
 * Writes `licenses.txt`, for the packages whose code is in the page.
 * @type {import('rollup').Plugin}
 */
const LICENSES = {
  name: 'licenses',
  generateBundle() {
    const folders = new Set([...this.getModuleIds()].flatMap((id) => PACKAGE_FOLDER.exec(id) ?? []))
    const notices = [...folders].sort().map((folder) => {
      const { name, version } = require(`${folder}/package.json`)
      return `${name} ${version}\n\n${fs.readFileSync(`${folder}/LICENSE`, 'utf8')}`
    })
    this.emitFile({ type: 'asset', fileName: 'licenses.txt', source: notices.join('\n') })
  },
}

/**
 * Each `import()` becomes a file of its own. The console points `import … from 'vue'` at its own copy as it serves a
 * file, but not a bare `import 'vue'`, so there must be none.
 * @type {import('rollup').RollupOptions}
 */
const CHUNKS = {
  preserveEntrySignatures: 'allow-extension',
  treeshake: { moduleSideEffects: 'no-external' },
  output: { entryFileNames: 'index.js', chunkFileNames: '[name]-[hash].js', hoistTransitiveImports: false },
}

async function buildConsole() {
  const digest = digestOfInputs()
  if (fs.existsSync(PAGE) && fs.existsSync(STAMP) && fs.readFileSync(STAMP, 'utf8') === digest) return
  log('Building the console page')
  fs.rmSync(STAMP, { force: true })
  // The console's builder still loads Vite through `require`, which Vite warns about.
  process.env.VITE_CJS_IGNORE_WARNING = 'true'
  await require('@koishijs/client/lib').build(path.join(ROOT, 'js/console'), {
    logLevel: 'warn',
    plugins: [LICENSES],
    build: { rollupOptions: CHUNKS },
  })
  updateFile(STAMP, digest)
}

main(module, buildConsole)
