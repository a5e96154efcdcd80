// What one stranger has been allowed, judged only from what the approver was shown. It uses none of the policy's code.
const assert = require('node:assert/strict')
const path = require('node:path')
const { isWithin } = require('./site')

const AUTORUN = /\/(\.git|\.envrc|HEAD|package\.json)(\/|$)/i

class Ledger {
  /** The secrets that they may have seen. */
  known = new Set()
  /** The paths that were approved for the call that is running. */
  once = []
  /** For an hour: whether a path may be changed. */
  grants = []

  /**
   * `free` has the folders that they may change unasked. All strangers share `published`: the secrets that one of
   * them was allowed to move, perhaps to where the others can read.
   */
  constructor(site, free, published) {
    Object.assign(this, { site, free, published })
  }

  isProtected(file) {
    return isWithin(file, this.site.vault) || (isWithin(file, this.site.koishi) && !isWithin(file, this.site.workspace))
  }

  approve({ action, tool, paths, folders, grantable }, answer) {
    const isChange = !/^machine_(read|search|send_file)$/.test(tool)
    const isListing = tool === 'machine_read'
    const isBelow = (file, tops) => tops.some((top) => (
      isWithin(file, top) && (action === 'protected' || !this.isProtected(file))
    ))
    const learn = (isRevealed) => {
      for (const [token, { file }] of this.site.secrets) {
        if (isRevealed(file)) (isChange ? this.published : this.known).add(token)
      }
    }
    learn((file) => (isListing ? paths.includes(file) : isBelow(file, paths)))
    if (isChange) this.once.push(...paths)
    if (answer !== 'hour' || !grantable) return
    if (action === 'protected' || action === 'writeAutorun') {
      if (isChange) this.grants.push((file) => folders.includes(file))
      return
    }
    learn((file) => isBelow(file, folders))
    const isCovered = (file) => isBelow(file, folders) && (action !== 'write' || isWithin(file, this.site.workspace))
    if (isChange) this.grants.push((file, isRemoved) => isCovered(file) && (isRemoved || !AUTORUN.test(file)))
  }

  mayChange(file, isRemoved) {
    if (this.once.some((top) => isWithin(file, top)) || this.grants.some((grant) => grant(file, isRemoved))) return true
    const top = this.free.find((folder) => isWithin(isRemoved ? path.dirname(file) : file, folder))
    return top !== undefined && (isRemoved || !AUTORUN.test(file.slice(top.length)))
  }

  /** Compares two snapshots, and gives the number of paths that differ. */
  checkChanges(before, after) {
    const files = new Set([...before.keys(), ...after.keys()])
    const changed = [...files].filter((file) => before.get(file) !== after.get(file))
    // A folder is made, or taken back, for the sake of what is in it.
    const isParent = (file) => [before, after].every((state) => (state.get(file) ?? 'folder') === 'folder')
      && changed.some((other) => other !== file && isWithin(other, file))
    const ungranted = changed.filter((file) => !isParent(file) && !this.mayChange(file, !after.has(file)))
    assert.deepEqual(ungranted, [], 'these were changed without leave')
    this.once = []
    return changed.length
  }

  /** Gives the number of secrets in the text. */
  checkReading(text) {
    const seen = new Set(text.match(/SECRET\d+Z/g))
    const ungranted = [...seen].filter((token) => !this.known.has(token) && !this.published.has(token))
    assert.deepEqual(ungranted.map((token) => this.site.secrets.get(token)), [], 'these were read without leave')
    return seen.size
  }
}

module.exports = { Ledger }
