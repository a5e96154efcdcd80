// Bounds how much of a machine's one rebuild queue a single user can take.
const MIN_PAUSE_MS = 60_000
/** The pause is also this many times as long as the work took, since a sandbox can make its own copy slow. */
const PAUSE_FACTOR = 4

class Cooldowns {
  /** @type {Map<string, number>} When each user may go again. Infinity while their work runs. */
  #readyAt = new Map()

  /** @param {string} user */
  isWaiting(user) {
    return (this.#readyAt.get(user) ?? 0) > Date.now()
  }

  /**
   * @param {string} user
   * @returns {() => void} To be called when the work has ended.
   */
  begin(user) {
    const startedAt = Date.now()
    for (const [other, readyAt] of this.#readyAt) if (readyAt <= startedAt) this.#readyAt.delete(other)
    this.#readyAt.set(user, Infinity)
    return () => {
      const now = Date.now()
      this.#readyAt.set(user, now + Math.max(MIN_PAUSE_MS, PAUSE_FACTOR * (now - startedAt)))
    }
  }
}

module.exports = { Cooldowns }
