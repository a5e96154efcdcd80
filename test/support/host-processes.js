const fs = require('node:fs')

/** The ids of the live processes whose command line holds the text. */
function processesWith(text) {
  return fs.readdirSync('/proc').filter((entry) => /^\d+$/.test(entry)).filter((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').includes(text)
    } catch {
      return false
    }
  }).map(Number)
}

module.exports = { processesWith }
