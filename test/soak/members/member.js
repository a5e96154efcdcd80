// What the members of a crew have in common. Each takes one step after another, and checks every answer.
const { seededRandom } = require('../../support/random')

class Member {
  /** The longest rest before a step. It keeps a costly activity from crowding out the others. */
  restMs = 0
  #tokens = 0

  constructor(crew, role) {
    this.crew = crew
    this.name = `${crew.machine}-${role}`
    this.random = seededRandom(`${crew.seed} ${this.name}`)
  }

  /** A name for one write, command or the like, which no other in the run has. */
  newToken() {
    return `${this.name}-${++this.#tokens}`
  }

  passed(check) {
    this.crew.tally.countCheck(check)
  }

  /** Before the first fault. */
  async prepare() {}

  /** Between two rounds, when no fault is under way. It leaves nothing running. */
  async audit() {}
}

module.exports = { Member }
