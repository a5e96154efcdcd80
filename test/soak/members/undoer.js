// An undoer changes a folder with file calls and a command, while workers change others in the same workspace. It
// then undoes that, as often as faults make it take, and every byte must be back.
const { Failure, failure } = require('../client')
const { checkTree, noiseOf, treeOf, writeTree } = require('../trees')
const { Member } = require('./member')

const SIZES = { 'replaced': 3000, 'moved': 500, 'appended': 2000, 'deleted': 40_000, 'folder/in/side': 1000 }
const SCRIPT = 'echo more >> appended && rm deleted && mkdir made && echo new > made/file'

/** Another sandbox may replace a file on their shared disk just as it is indexed. The set then says that it is lost. */
function covers(folder, { unfinished, lost, lostPaths }) {
  return !unfinished && lostPaths.filter(({ path }) => !path.startsWith(folder)).length === lost
}

class Undoer extends Member {
  restMs = 1500
  #client
  #sets = 0
  /** The set that has been made and not yet checked. */
  #changed

  constructor(crew, conversation) {
    super(crew, 'undoer')
    this.#client = crew.client('undo', conversation)
  }

  async step() {
    const set = this.#changed ??= await this.#change()
    const { id, folder, tree } = set
    if (!set.isUndone) await this.#undo(set)
    await checkTree(this.#client, folder, tree, `the undo of ${id} on ${this.crew.machine}`)
    this.passed('an undo restores every byte')
    this.#changed = undefined
    await this.#client.call('release', id)
    await this.#client.discard(folder)
  }

  /** Each set has a new folder, since a change whose outcome was unknown may still come. */
  async #change() {
    const record = { id: `set${++this.#sets}` }
    const folder = `undo/${record.id}`
    const tree = treeOf(this.newToken(), SIZES)
    await writeTree(this.#client, folder, tree)
    const changes = [
      await this.#client.call('write', `${folder}/replaced`, noiseOf(this.newToken(), 3000), { record }),
      await this.#client.call('move', `${folder}/moved`, `${folder}/elsewhere`, { record }),
      await this.#client.call('remove', `${folder}/folder`, { recursive: true, record }),
    ]
    const ran = await this.#client.call('exec', { command: SCRIPT, cwd: folder, record })
    if (ran.exitCode !== 0) throw failure('COMMAND', `the changes failed: ${ran.signal ?? ran.stderr}`)
    const uncovered = [...changes, ran.changes].filter((part) => !part || !covers(folder, part))
    if (uncovered.length > 0) throw failure('UNDO', `not all was kept: ${JSON.stringify(uncovered)}`)
    return { id: record.id, folder, tree }
  }

  async #undo(set) {
    const { value, error } = await this.#client.attempt('undo', set.id, { paths: [set.folder] })
    // A full disk takes the store's room.
    if (error?.reason === 'undo.no-such-set' || value?.left) this.#changed = undefined
    if (error) throw new Failure(error)
    if (value.left) throw failure('UNDO', `it left ${JSON.stringify(value.leftPaths)}`)
    set.isUndone = true
  }

  async audit() {
    if (this.#changed) await this.step()
    await this.#client.releaseAll()
    await this.#client.discard('undo')
  }
}

module.exports = { Undoer }
