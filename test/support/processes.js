// Watches processes on a machine through its own commands, with nothing but /proc and BusyBox.
const assert = require('node:assert/strict')
const { randomInt } = require('node:crypto')

/** A `sleep` that no other test runs, so its processes can be counted. */
function uniqueSleep() {
  const digits = randomInt(10_000_000, 100_000_000)
  return {
    command: `sleep 1${digits}`,
    async count(machine) {
      // The brackets keep grep from finding itself.
      const { stdout } = await machine.exec({ command: `grep -ls '[1]${digits}' /proc/[0-9]*/cmdline` })
      return stdout.split('\n').filter(Boolean).length
    },
  }
}

/** Shell code that waits until a file appears. */
function awaitFile(name) {
  return `until [ -e ${name} ]; do sleep 0.05; done`
}

/** After this, `sh hop` starts a process that keeps handing over to a child in a new session. */
function writeHop(machine) {
  return machine.write('hop', 'echo >>trail; [ -e hop ] && setsid sh hop &')
}

async function assertHopEnded(machine) {
  assert.equal((await machine.exec({ command: 'rm trail; sleep 0.3; ls' })).stdout, 'hop\n')
}

module.exports = { assertHopEnded, awaitFile, uniqueSleep, writeHop }
