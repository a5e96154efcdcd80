// The task that each running turn belongs to.
/** @import { Context, Session } from 'koishi' */
const { Task } = require('../policy/task')

class Tasks {
  /** @type {WeakMap<object, { task: Task, release(): void }>} By the turn's event, which no proxy wraps. */
  #running = new WeakMap()

  /**
   * ChatLuna names the session only of a turn that succeeds, so `leave` must be called for the others.
   * @param {Context} ctx
   */
  constructor(ctx) {
    ctx.on('chatluna/after-chat', async (...args) => this.leave(/** @type {Session | undefined} */ (args.at(-1))))
  }

  /** @param {Session} session */
  of(session) {
    return this.#running.get(session.event)?.task ?? this.#start(session, new Task())
  }

  /**
   * A turn that several tasks wake together continues the first.
   * @param {Session} session Of a woken turn.
   * @param {Task} task
   */
  join(session, task) {
    if (!this.#running.has(session.event)) this.#start(session, task)
  }

  /**
   * @param {Session} session
   * @param {Task} task
   */
  #start(session, task) {
    this.#running.set(session.event, { task, release: task.hold() })
    return task
  }

  /** @param {Session | undefined} session */
  leave(session) {
    if (!session?.event) return
    this.#running.get(session.event)?.release()
    this.#running.delete(session.event)
  }
}

module.exports = { Tasks }
