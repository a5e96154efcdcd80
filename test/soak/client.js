// How the members of a crew call the bot, and how their steps fail.
/** Ends a step. The crew lets it pass if a fault was under way, and any other exception is a breach. */
class Failure extends Error {
  /** `site` is where the fault must be, if that is not the member's own. */
  constructor(error, site) {
    super(JSON.stringify(error))
    Object.assign(this, { error, site })
  }
}

/** For an answer that is honest, but that only a fault may cause. */
const failure = (code, message) => new Failure({ code, message })

function valueOf({ value, error }) {
  if (error) throw new Failure(error)
  return value
}

/** One activity's calls in one conversation. The methods are those of `Machine`, and of special-calls.js. */
class Client {
  #bot
  #tally

  constructor({ bot, tally, machine }, activity, conversation) {
    this.#bot = bot
    this.#tally = tally
    Object.assign(this, { machine, activity, conversation })
  }

  /** Resolves to `{ value }` or `{ error }`. */
  attempt(method, ...args) {
    this.#tally.countCall(this.activity)
    return this.#bot.attempt('machine', this.machine, this.conversation, method, ...args)
  }

  async call(method, ...args) {
    return valueOf(await this.attempt(method, ...args))
  }

  /** Removes it with all that is in it, if it is there. */
  async discard(path) {
    const answer = await this.attempt('remove', path, { recursive: true })
    if (answer.error?.code !== 'NOT_FOUND') valueOf(answer)
  }

  /** Frees what the conversation's change sets hold. */
  async releaseAll() {
    for (const { id } of (await this.call('changeSets')).sets) await this.call('release', id)
  }
}

module.exports = { Client, Failure, failure, valueOf }
