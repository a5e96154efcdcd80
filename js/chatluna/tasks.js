// The task that each running turn belongs to.
/** @import { Context, Session } from 'koishi' */
const { Task } = require('../policy/task')

class Tasks {
  /** @type {WeakMap<object, { task: Task, release(): void }>} By the turn's event, which no proxy wraps. */
  #running = new WeakMap()

  /**
   * ChatLuna names the session only of a turn that succeeds. Koishi tells when it has finished with any message.
   * @param {Context} ctx
   */
  constructor(ctx) {
    ctx.on('chatluna/after-chat', async (...args) => this.leave(/** @type {Session | undefined} */ (args.at(-1))))
    ctx.on('middleware', (session) => this.leave(session))
  }

  /** @param {Session} session */
  of(session) {
    return this.#running.get(session.event)?.task ?? this.join(session, new Task())
  }

  /**
   * @param {Session} session Of a turn that has made no call yet.
   * @param {Task} task
   */
  join(session, task) {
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
