// What the tests of file methods share. It uses only the Machine API.
const assert = require('node:assert/strict')

/** Runs a command that must succeed, and gives its output. */
async function sh(machine, command) {
  const { exitCode, stdout, stderr } = await machine.exec({ command })
  assert.equal(exitCode, 0, `${command}: ${stderr}`)
  return stdout
}

const readText = async (machine, path, options) => Buffer.from(await machine.read(path, options)).toString()

const namesIn = async (machine, path, options) => (await machine.list(path, options)).map(({ name }) => name)

async function writeAll(machine, files) {
  await Promise.all(Object.entries(files).map(([path, content]) => machine.write(path, content)))
}

/** The error of a call that must fail. */
const failureOf = (promise) => promise.then(() => assert.fail('the call succeeded'), (error) => error)

/** Contents for `write` that stop after `first`, until `finish` is called with the rest or with an error. */
function pausedContents(first) {
  let finish
  const rest = new Promise((resolve) => {
    finish = resolve
  })
  async function* contents() {
    yield Buffer.from(first)
    const last = await rest
    if (last instanceof Error) throw last
    yield Buffer.from(last)
  }
  return { contents: contents(), finish }
}

const hasDraft = async (machine, folder) => (await namesIn(machine, folder)).some((name) => name.endsWith('.tmp'))

module.exports = { failureOf, hasDraft, namesIn, pausedContents, readText, sh, writeAll }
