const fs = require('node:fs')
const path = require('node:path')
const { namedFiles } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { capture } = require('../lib/run')

/** Every file that git tracks or would track. */
function projectFiles() {
  const listed = capture(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']).split('\0')
  return listed.filter((file) => file && fs.existsSync(path.join(ROOT, file)))
}

/**
 * Sorts the named files, or else all of them, by language.
 * @param {string[]} args
 */
function selectFiles(args) {
  const files = args.length > 0 ? namedFiles(args) : projectFiles()
  return {
    scripts: files.filter((file) => /\.([cm]?js|ts|vue)$/.test(file)),
    c: files.filter((file) => /\.[ch]$/.test(file)),
  }
}

module.exports = { selectFiles }
