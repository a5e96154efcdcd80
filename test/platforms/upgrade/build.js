// A released commit, built by its own scripts.
const fs = require('node:fs')
const path = require('node:path')
const { cached } = require('../../../scripts/lib/cache')
const { ROOT } = require('../../../scripts/lib/paths')
const { log, run } = require('../../../scripts/lib/run')

/** Returns the plugin's folder. It uses this checkout's Koishi and ChatLuna, as one bot would across an upgrade. */
function buildRelease(commit) {
  return cached(`releases/${commit}`, ROOT, (folder) => {
    log(`Building the release ${commit}, once`)
    const archive = path.join(folder, 'source.tar')
    run(['git', 'archive', `--output=${archive}`, commit])
    run(['tar', '-xf', archive], { cwd: folder })
    fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(folder, 'node_modules'))
    run([process.execPath, 'scripts/build/index.js', 'addon', 'runner'], { cwd: folder })
  })
}

module.exports = { buildRelease }
