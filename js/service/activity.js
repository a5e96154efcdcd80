/** Which conversations are using a machine: those with a call in flight, a recent one, or a running job. */
class Activity {
  /** @type {Map<string, { calls: number, lastCallAt: number, mayHaveJob: boolean }>} */
  #conversations = new Map()
  #onChange

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange
  }

  /** @param {string} conversation */
  #entry(conversation) {
    let entry = this.#conversations.get(conversation)
    if (!entry) {
      entry = { calls: 0, lastCallAt: 0, mayHaveJob: false }
      this.#conversations.set(conversation, entry)
      this.#onChange()
    }
    return entry
  }

  /**
   * @param {string} conversation
   * @returns {(hasArrived: boolean) => void} Ends the call. One that never reached the machine does not count.
   */
  beginCall(conversation) {
    const entry = this.#entry(conversation)
    entry.calls++
    return (hasArrived) => {
      entry.calls--
      if (hasArrived) entry.lastCallAt = Date.now()
      else this.#onChange()
    }
  }

  /** @param {string} conversation */
  noteJob(conversation) {
    this.#entry(conversation).mayHaveJob = true
  }

  /** @param {string} [conversation] All, when left out. */
  forget(conversation) {
    if (conversation === undefined) this.#conversations.clear()
    else this.#conversations.delete(conversation)
    this.#onChange()
  }

  /** @param {number} idleMs */
  #quiet(idleMs) {
    const since = Date.now() - idleMs
    return [...this.#conversations].filter(([, entry]) => entry.calls === 0 && entry.lastCallAt <= since)
  }

  /** @param {number} idleMs */
  count(idleMs) {
    return this.#conversations.size - this.#quiet(idleMs).filter(([, entry]) => !entry.mayHaveJob).length
  }

  /**
   * Forgets the conversations that have gone quiet.
   * @param {number} idleMs
   * @param {(conversation: string) => Promise<boolean>} hasRunningJob
   */
  async sweep(idleMs, hasRunningJob) {
    for (const [conversation, entry] of this.#quiet(idleMs)) {
      const { lastCallAt } = entry
      if (entry.mayHaveJob && await hasRunningJob(conversation)) continue
      if (entry.calls === 0 && entry.lastCallAt === lastCallAt) this.forget(conversation)
    }
  }
}

module.exports = { Activity }
