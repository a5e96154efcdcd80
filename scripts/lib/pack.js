const path = require('node:path')
const { ROOT } = require('./paths')
const { capture } = require('./run')

/**
 * Packs a package as it is now, without building.
 * @param {string} destination an existing folder
 * @param {string} [source] by default, the checkout
 * @returns {{ tarball: string, size: number, files: string[] }}
 */
function pack(destination, source = ROOT) {
  const folder = path.resolve(ROOT, destination)
  const output = capture(['npm', 'pack', '--ignore-scripts', '--json', `--pack-destination=${folder}`], { cwd: source })
  /** @type {{ filename: string, size: number, files: { path: string }[] }[]} */
  const [{ filename, size, files }] = JSON.parse(output)
  return { tarball: path.join(folder, filename), size, files: files.map((file) => file.path) }
}

module.exports = { pack }
