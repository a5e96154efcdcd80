// What one member has been told, and so what it may find on the machine.
const assert = require('node:assert/strict')

/** After any other failure, the call must have had no effect. */
const IN_DOUBT = ['OUTCOME_UNKNOWN', 'CANCELLED', 'TIMEOUT']
/** For a call whose answer says nothing of its effect. */
const UNKNOWN = { code: 'OUTCOME_UNKNOWN' }

const isInDoubt = (error) => IN_DOUBT.includes(error?.code)

/** Every line names the write, so no part or mix of contents passes for a whole one. */
const contentsOf = (token, size) => Buffer.alloc(size, `${token} of ${size} bytes\n`)

/** Prints its token and leaves a mark in the folder. Marks are empty files, which a full tmpfs still has room for. */
const markingCommand = (folder, token) =>
  `set -C; true > ${folder}/${token} || true > ${folder}/${token}.again; echo ${token}`

class Ledger {
  #files = new Map()
  #commands = new Map()

  #file(path) {
    if (!this.#files.has(path)) this.#files.set(path, { known: undefined, inDoubt: new Set() })
    return this.#files.get(path)
  }

  noteWrite(path, write, error) {
    if (!error) this.#file(path).known = write
    else if (isInDoubt(error)) this.#file(path).inDoubt.add(write)
  }

  /** `bytes` is undefined for a missing file. A write in doubt may take effect late, but only once. */
  checkFile(path, bytes) {
    const file = this.#file(path)
    const matches = (write) => write.size === bytes?.length && contentsOf(write.token, write.size).equals(bytes)
    if (file.known ? matches(file.known) : !bytes) return
    const late = [...file.inDoubt].find(matches)
    const found = bytes ? `${bytes.length} bytes that begin "${String(bytes.subarray(0, 60))}"` : 'nothing'
    assert.ok(late, `${path} should hold the write ${JSON.stringify(file.known)}, but holds ${found}`)
    file.inDoubt.delete(late)
    file.known = late
  }

  noteCommand(token, error) {
    if (!error || isInDoubt(error)) this.#commands.set(token, { isCertain: !error })
  }

  /** For one that has turned out to be refused. */
  forgetCommand(token) {
    this.#commands.delete(token)
  }

  /** A command leaves a file named by its token, and a second run leaves one that ends in `.again`. */
  checkMarks(names) {
    const marks = new Set(names)
    for (const name of marks) assert.ok(this.#commands.has(name), `${name}: a command ran twice, or though refused`)
    for (const [token, { isCertain }] of this.#commands) assert.ok(!isCertain || marks.has(token), `${token} never ran`)
  }
}

module.exports = { Ledger, UNKNOWN, contentsOf, isInDoubt, markingCommand }
