// The model. It makes the calls that the soak has planned, and its answer stands for all that it was told.
const PLAN = /\[plan (\S+)]/
const REPORT = /^report (\d+)$/

class Model {
  #plans = new Map()
  #reports = new Map()
  #lastReport = 0

  /** Gives the message that makes it call these tools, one after another. */
  plan(token, calls) {
    this.#plans.set(token, calls)
    return `[plan ${token}]`
  }

  /** As scripted-model.js asks. A message with no plan is news from the plugin. */
  reply({ text, results, system }) {
    const token = PLAN.exec(text)?.[1]
    const call = this.#plans.get(token)?.shift()
    if (call) return [call]
    this.#plans.delete(token)
    this.#reports.set(++this.#lastReport, token ? { token, results, system } : { news: text, system })
    return `report ${this.#lastReport}`
  }

  /** What the model had been told when it gave this answer. Undefined for any other message. */
  takeReport(text) {
    const number = Number(REPORT.exec(text)?.[1])
    const report = this.#reports.get(number)
    this.#reports.delete(number)
    return report
  }
}

module.exports = { Model }
