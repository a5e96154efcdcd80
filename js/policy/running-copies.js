// The copies that are counting, queued or sending, for those who may end one: people in its chat, and an operator.
/** @import { Parts, RunningCopy } from './types' */
const { randomCode } = require('../random-code')

const ID_PREFIX = 'copy-'
const ID_LENGTH = 4

const newCopyId = () => ID_PREFIX + randomCode(ID_LENGTH)

/** @param {string | undefined} id */
const isCopyId = (id) => Boolean(id?.startsWith(ID_PREFIX))

class RunningCopies {
  /** @type {Set<RunningCopy>} */
  #copies = new Set()

  /**
   * @template T
   * @param {RunningCopy} copy
   * @param {() => Promise<T>} step
   */
  async during(copy, step) {
    this.#copies.add(copy)
    try {
      return await step()
    } finally {
      this.#copies.delete(copy)
    }
  }

  /** @param {string | undefined} conversationId */
  of(conversationId) {
    return [...this.#copies].filter((copy) => copy.conversationId === conversationId)
  }

  /**
   * Cancels the copies of those who have lost the permission for either machine.
   * @param {Parts['lookUp']} lookUp
   */
  async review(lookUp) {
    for (const { job, people, machines } of [...this.#copies]) {
      const now = await Promise.all(people.map(lookUp))
      if (now.some(({ permitted }) => machines.some((name) => !permitted.includes(name)))) job.cancel('operator')
    }
  }
}

module.exports = { RunningCopies, isCopyId, newCopyId }
