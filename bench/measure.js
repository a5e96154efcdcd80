// Measures contenders side by side. They take turns, so a change in the machine's load falls on all alike.
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { monitorEventLoopDelay, performance } = require('node:perf_hooks')
const { finished } = require('node:stream/promises')
const { setTimeout: sleep } = require('node:timers/promises')

const BUSY_BOT_HEAP_BYTES = 300e6
const MAX_STALL = { atMost: 10 }

/** For `measure`. Without the sync, a contender would wait for the disk to write what the one before it left. */
const LARGE_TRANSFERS = { rounds: 9, warmUps: 1, before: () => void execFileSync('sync') }

/** @typedef {{ totalMs: number, busyMs: number }} Timing `busyMs` is how long the event loop was not idle. */
/** @typedef {({ atLeast: number } | { atMost: number }) & { floor?: number }} Target */

/**
 * One line of the report.
 * @typedef {object} Row
 * @property {string} work What was measured.
 * @property {Record<string, number>} [medians] Milliseconds, by contender.
 * @property {number} value
 * @property {string} unit Says what `value` is, such as `ms` or `× as fast as ssh2`.
 * @property {Target} [target]
 * @property {boolean} [holds] Whether `value` meets the target, if there is one.
 */

/** @param {number[]} values */
function median(values) {
  const sorted = [...values].sort((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (Number(sorted[Math.floor(middle)]) + Number(sorted[Math.ceil(middle)])) / 2
}

/**
 * Times each contender once in every round. Each round starts with a different one.
 * @template {string} Name
 * @param {Record<Name, () => unknown>} contenders
 * @param {{ rounds?: number, warmUps?: number, clock?: () => number, before?: () => unknown }} [options] `before` runs
 *   ahead of each contender, and is not timed.
 * @returns {Promise<Record<Name, number>>} Median milliseconds.
 */
async function measure(contenders, { rounds = 21, warmUps = 2, clock = () => performance.now(), before } = {}) {
  const names = /** @type {Name[]} */ (Object.keys(contenders))
  const entries = names.map((name) => ({ name, times: /** @type {number[]} */ ([]) }))
  for (let round = 0; round < warmUps + rounds; round++) {
    const first = round % entries.length
    for (const { name, times } of [...entries.slice(first), ...entries.slice(0, first)]) {
      await before?.()
      const start = clock()
      await contenders[name]()
      if (round >= warmUps) times.push(clock() - start)
    }
  }
  return /** @type {Record<Name, number>} */ (
    Object.fromEntries(entries.map(({ name, times }) => [name, median(times)]))
  )
}

/** A clock for `measure`: the processor time of this process, on all its threads. */
function processorMs() {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** @type {number[][]} */
const ballast = []

/** Forking gets slower as the heap grows, so this gives the process the heap of a busy bot. */
function fillHeap() {
  while (process.memoryUsage().heapUsed < BUSY_BOT_HEAP_BYTES) ballast.push(Array.from({ length: 1e5 }, Math.random))
}

/**
 * @param {() => Promise<unknown>} work
 * @returns {Promise<Timing>}
 */
async function timeOnLoop(work) {
  const before = performance.eventLoopUtilization()
  await work()
  const { idle, active } = performance.eventLoopUtilization(before)
  return { totalMs: idle + active, busyMs: active }
}

/**
 * The longest that the event loop stood still during `work`, in milliseconds, to within one.
 * @param {() => Promise<unknown>} work
 */
async function longestStall(work) {
  const histogram = monitorEventLoopDelay({ resolution: 1 })
  // The histogram records the time between two of its ticks, so one must fall on each side of the work.
  const tick = () => new Promise((resolve) => setTimeout(resolve, 2))
  histogram.enable()
  await tick()
  await work()
  await tick()
  histogram.disable()
  return histogram.max / 1e6
}

/**
 * The median of three runs' longest stalls, since a shared host's own pauses can be as long as the target.
 * @param {() => Promise<unknown>} work
 */
async function typicalLongestStall(work) {
  return median([await longestStall(work), await longestStall(work), await longestStall(work)])
}

/** The target for a stall, above that of a loop that has nothing to do. */
async function stallTarget() {
  return orFloor(MAX_STALL, await typicalLongestStall(() => sleep(2000)))
}

/**
 * The same for reading 1 GiB, in which V8 collects garbage for every few dozen megabytes of buffers that it is given.
 * @param {string} folder For a sparse file.
 */
async function readStallTarget(folder) {
  const file = path.join(folder, 'floor')
  fs.writeFileSync(file, '')
  fs.truncateSync(file, 2 ** 30)
  const floor = await typicalLongestStall(() => finished(fs.createReadStream(file).resume()))
  fs.rmSync(file)
  return orFloor(MAX_STALL, floor)
}

/** @type {(value: number, target: Target) => boolean} */
const meets = (value, target) => ('atLeast' in target ? value >= target.atLeast : value <= target.atMost)

/**
 * A row for any figure.
 * @param {string} work
 * @param {number} value
 * @param {string} unit
 * @param {Target} [target]
 * @returns {Row}
 */
function figure(work, value, unit, target) {
  if (!target) return { work, value, unit }
  return { work, value, unit, target, holds: meets(value, target) }
}

/**
 * The target, unless the floor misses it too. The floor is what the same run measured for the part of the work that is
 * not ours. Then nothing could meet the target here, so it becomes `allowance` times as bad as the floor.
 * @param {Target} target
 * @param {number} floor In the target's unit.
 * @param {number} [allowance] By default, as much as a ratio moves from run to run.
 * @returns {Target}
 */
function orFloor(target, floor, allowance = 1.25) {
  if (meets(floor, target)) return { ...target, floor }
  return 'atLeast' in target ? { atLeast: floor / allowance, floor } : { atMost: floor * allowance, floor }
}

/**
 * A row that says how many times as fast as `peer` the contender `ours` is.
 * @template {string} Name
 * @param {string} work
 * @param {Record<Name | 'ours', number>} medians
 * @param {Name} peer
 * @param {number} [atLeast]
 * @param {number} [floorMs] The time of the part of the work that is not ours.
 * @returns {Row}
 */
function speedup(work, medians, peer, atLeast, floorMs) {
  const plain = atLeast === undefined ? undefined : { atLeast }
  const target = plain && floorMs ? orFloor(plain, medians[peer] / floorMs) : plain
  return { ...figure(work, medians[peer] / medians.ours, `× as fast as ${peer}`, target), medians }
}

/** @param {number} value */
const rounded = (value) => String(Number(value.toPrecision(3)))

/** @param {Row} row */
function verdict({ target, holds }) {
  if (!target) return ''
  const bound = 'atLeast' in target ? `at least ${rounded(target.atLeast)}` : `at most ${rounded(target.atMost)}`
  const floor = target.floor === undefined ? '' : ` (the floor is ${rounded(target.floor)})`
  return `${bound}${floor}: ${holds ? 'holds' : 'MISSED'}`
}

/**
 * The rows as a Markdown table.
 * @param {Row[]} rows
 */
function formatRows(rows) {
  const cells = rows.map((row) => [
    row.work,
    Object.entries(row.medians ?? {}).map(([name, ms]) => `${name} ${rounded(ms)}`).join(', '),
    `${rounded(row.value)} ${row.unit}`,
    verdict(row),
  ])
  const head = [['Work', 'Medians (ms)', 'Result', 'Target'], ['---', '---', '---', '---']]
  return [...head, ...cells].map((line) => `| ${line.join(' | ')} |`).join('\n')
}

/**
 * Runs a benchmark and prints its rows. A missed target sets the exit code.
 * For the end of a file: `if (require.main === module) void report(run)`.
 * @param {() => Promise<Row[]>} run
 */
async function report(run) {
  const rows = await run()
  process.stdout.write(`${formatRows(rows)}\n`)
  if (rows.some((row) => row.holds === false)) process.exitCode = 1
}

module.exports = {
  LARGE_TRANSFERS, figure, fillHeap, longestStall, measure, median, orFloor, processorMs, readStallTarget, report,
  speedup, stallTarget, timeOnLoop, typicalLongestStall,
}
