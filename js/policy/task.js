// What "this turn" means to a person: one turn of the model, its calls that wait in the background, and the turns that
// those wake. Each of them holds the task, which is over when the last lets go.
const { setMaxListeners } = require('node:events')

class Task {
  /** Whether one of its calls has gone to the background, so that other turns may have run since. */
  wasInBackground = false
  #holds = 0
  #controller = new AbortController()

  constructor() {
    // Each of its grants listens.
    setMaxListeners(Infinity, this.signal)
  }

  /** Aborts when the task is over. */
  get signal() { return this.#controller.signal }

  /** @returns {() => void} Lets go. Only its first call counts. */
  hold() {
    let isHeld = true
    this.#holds++
    return () => {
      if (isHeld && --this.#holds === 0) this.#controller.abort()
      isHeld = false
    }
  }
}

module.exports = { Task }
