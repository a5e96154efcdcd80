// The model's tools at their limits, as a stranger would call them.
const { spawnSync } = require('node:child_process')
const { randomBytes } = require('node:crypto')
const { JPEG } = require('../test/support/pictures')
const { figure, longestStall, report } = require('./measure')
const { startTools } = require('./toolbox')

/** @import { Row } from './measure' */
/** @typedef {Awaited<ReturnType<typeof startTools>>} Bot */

const MIB = 1024 * 1024

/**
 * @param {number} count
 * @param {() => Promise<unknown>} call
 */
const atOnce = (count, call) => () => Promise.all(Array.from({ length: count }, call))

/**
 * @param {string} content
 * @param {object} edit
 * @param {RegExp} expected
 */
const editing = (content, edit, expected) => (/** @type {Bot} */ { write, call }) => {
  write('file', content)
  return () => call('machine_edit', { path: 'file', new_text: 'new', ...edit }, expected)
}

/** @type {Record<string, { maxMs: number, maxMb: number, prepare(bot: Bot): () => Promise<unknown> }>} */
const CASES = {
  'An edit of 8 MB that nearly matches everywhere': {
    maxMs: 1000,
    maxMb: 100,
    prepare: (bot) => editing('a'.repeat(8e6), { old_text: `${'a'.repeat(3000)}b${'a'.repeat(3000)}` }, /not found/)(bot),
  },
  'An edit that fails on 8 MB of spaces and line ends': {
    maxMs: 1000,
    maxMb: 100,
    prepare: (bot) => editing(' \r\n'.repeat(2.7e6), { old_text: 'missing' }, /not found/)(bot),
  },
  'A job\'s log of 250 KB in short lines of GBK, shown': {
    maxMs: 500,
    maxMb: 60,
    prepare({ write, call }) {
      write('file', Buffer.alloc(249_999, 'b2bb0a', 'hex'))
      return () => call('machine_exec', { command: 'cat file', background: true }, /不/)
    },
  },
  'Twelve files of 20 MB, sent at once': {
    maxMs: 5000,
    maxMb: 300,
    prepare({ write, call }) {
      write('file', randomBytes(20 * MIB))
      return atOnce(12, () => call('machine_send_file', { path: 'file' }, /^Sent/))
    },
  },
  'A hundred pictures of 3 MB, read at once': {
    maxMs: 3000,
    maxMb: 150,
    prepare({ write, call }) {
      // A marker's first byte is as frequent in its scan as in a photo's.
      const scan = Buffer.from(randomBytes(3 * MIB).toString('latin1').replaceAll('\xff', '\xff\0'), 'latin1')
      write('file', Buffer.concat([JPEG.subarray(0, -2), scan, JPEG.subarray(-2)]))
      return atOnce(100, () => call('machine_read', { path: 'file' }, /JPEG image, 16 × 12 pixels, [\d.]+ MB\.$/))
    },
  },
  'A zip of 10,000 tiny files': {
    maxMs: 3000,
    maxMb: 150,
    prepare({ write, call }) {
      for (let index = 0; index < 10_000; index++) write(`file-${index}`, `content ${index}`)
      return () => call('machine_send_file', { path: '.' }, /holds 10000 files/)
    },
  },
}

/**
 * @param {string} name
 * @returns {Promise<Row[]>}
 */
async function measureCase(name) {
  const { maxMs, maxMb, prepare } = CASES[name]
  const bot = await startTools()
  await bot.call('machine_read', { path: '.' }, /empty/)
  const work = prepare(bot)
  const [before, start] = [process.memoryUsage.rss(), process.cpuUsage()]
  const stallMs = await longestStall(work)
  const { user, system } = process.cpuUsage(start)
  const growthMb = (process.resourceUsage().maxRSS * 1024 - before) / 1e6
  return [
    figure(`${name}: the bot's processor time`, (user + system) / 1000, 'ms', { atMost: maxMs }),
    figure(`${name}: longest loop stall`, stallMs, 'ms'),
    figure(`${name}: growth of the bot's memory`, growthMb, 'MB', { atMost: maxMb }),
  ]
}

/** Each case has a process of its own, whose peak of memory is then its own too. */
const run = async () => Object.keys(CASES).flatMap((name) => {
  const { stdout } = spawnSync(process.execPath, [__filename, name], { stdio: ['ignore', 'pipe', 'inherit'] })
  return JSON.parse(String(stdout).split('\n').at(-1) ?? '')
})

const [, , chosen] = process.argv
if (chosen) void measureCase(chosen).then((rows) => process.stdout.write(JSON.stringify(rows), () => process.exit()))
else void report(run)
