// Sits at a job's terminal as a person would: types, and waits for something to show.
const assert = require('node:assert/strict')
const { finished } = require('node:stream/promises')
const { until } = require('./service')

/** The attachment ends with the test. */
function attach(t, machine, id, options) {
  const stream = machine.attachJob(id, options)
  t.after(() => stream.destroy())
  const chunks = []
  let seen = 0
  let failure
  const text = () => Buffer.concat(chunks).toString()
  const ended = finished(stream.on('data', (chunk) => chunks.push(chunk)), { writable: false }).then(text)
  ended.catch((error) => (failure = error))

  /** Waits for a match in what has come since the last one. */
  async function expect(pattern) {
    const find = () => pattern.exec(text().slice(seen))
    await until(() => find() ?? failure, String(pattern)).catch(() => {})
    const match = find()
    assert.ok(match, failure ?? `${pattern} is not in ${JSON.stringify(text().slice(seen).slice(-2000))}`)
    seen += match.index + match[0].length
    return match
  }

  return { id, stream, ended, expect, type: (keys) => stream.write(keys) }
}

async function startTerminal(t, machine, command, options) {
  const job = await machine.startJob({ command, tty: true, ...options })
  return { job, ...attach(t, machine, job.id) }
}

module.exports = { attach, startTerminal }
