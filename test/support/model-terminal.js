// Uses a terminal through the tools, as a model does: where a result lacks what it expects, it waits for more.
const assert = require('node:assert/strict')
const { jobIdIn } = require('./machine-kinds')

const MAX_WAITS = 10

/** `call(tool, args)` gives a tool's result. Each method gives the results up to the one that matches `expected`. */
function terminalOf(call, id) {
  async function expect(first, expected) {
    let shown = first
    for (let waits = 0; !expected.test(shown); waits++) {
      assert.ok(waits < MAX_WAITS && /still running|in a terminal/.test(shown), `no ${expected} in:\n${shown}`)
      shown += `\n${await call('machine_job', { action: 'wait', id })}`
    }
    return shown
  }
  const type = async (input, expected) => expect(await call('machine_job', { action: 'write', id, input }), expected)
  return { id, expect, type }
}

async function startTerminal(call, command, expected, more) {
  const result = await call('machine_exec', { command, tty: true, ...more })
  const terminal = terminalOf(call, jobIdIn(result))
  return { ...terminal, first: await terminal.expect(result, expected) }
}

/**
 * A shell with no start-up files, and the prompt `ok>`. It takes the script's place, since a kill that reached the
 * script first would hang up on it, and it would print a newline.
 */
const SHELL = 'PS1=\'ok> \' exec bash --norc'
const PROMPT = /\nok>$/

module.exports = { PROMPT, SHELL, startTerminal }
