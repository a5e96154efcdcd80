// What has happened on one site, and the tables of it that end a run.
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)
const totalOf = (counts) => sum(Object.values(counts))

function addOne(counts, name) {
  counts[name] = (counts[name] ?? 0) + 1
}

class Tally {
  /** By activity. */
  calls = {}
  /** The checks that were passed, by name. */
  checks = {}
  /** How often each error has ended a step. */
  failures = {}

  countCall(activity) {
    addOne(this.calls, activity)
  }

  countCheck(name) {
    addOne(this.checks, name)
  }

  countFailure({ code, reason = '' }) {
    addOne(this.failures, `${code} ${reason}`.trim())
  }
}

/** `columns` has the counts of each column, by the names of the rows. */
function tableOf(title, columns) {
  const counts = Object.values(columns)
  const names = [...new Set(counts.flatMap(Object.keys))].sort()
  const rowOf = (name, cells) => [name, ...cells, sum(cells)]
  const rows = [
    [title, ...Object.keys(columns), 'total'],
    ...names.map((name) => rowOf(name, counts.map((column) => column[name] ?? 0))),
    rowOf('total', counts.map(totalOf)),
  ]
  const width = Math.max(...rows.map(([name]) => name.length))
  return rows.map(([name, ...cells]) => name.padEnd(width) + cells.map((cell) => `${cell}`.padStart(11)).join(''))
    .join('\n')
}

module.exports = { Tally, addOne, sum, tableOf, totalOf }
