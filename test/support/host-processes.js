// The processes of the machine that runs the tests.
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

/** The ids of the runners that this process started, newest first. */
function ownRunners() {
  const children = fs.readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').filter(Boolean)
  const runners = children.filter((pid) => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').endsWith('\0serve\0'))
  return runners.map(Number).reverse()
}

const countThreads = (pid) => fs.readdirSync(`/proc/${pid}/task`).length

/** Cuts the links to local machines. */
function killRunners() {
  const runners = ownRunners()
  if (!runners.length) throw new Error('no runner is running')
  for (const pid of runners) process.kill(pid, 'SIGKILL')
}

module.exports = { countThreads, killRunners, ownRunners, processesWith }
