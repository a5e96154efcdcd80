// The loader as a plain process, with a script for a runner. test/backends/kubernetes/loader.test.js has it in a pod.
const assert = require('node:assert/strict')
const { execFileSync, spawn } = require('node:child_process')
const { createHash } = require('node:crypto')
const { once } = require('node:events')
const fs = require('node:fs')
const path = require('node:path')
const { createInterface } = require('node:readline')
const { test } = require('node:test')
const { platform, prebuilds } = require('../../js/native')
const { temporaryFolder } = require('../support/service')
const { smallDisk } = require('../support/small-disk')

const LOADER = ['local', platform].map((name) => path.join(prebuilds, 'loader', name)).find(fs.existsSync)
const UPLOAD = `loader: upload ${platform}`
const OWN = `uid-${process.geteuid()}`

/** It prints its name and arguments, and then the first line of its input. */
function makeRunner(name, size = 300_000) {
  const bytes = Buffer.from(`#!/bin/sh\necho ${name} "$@"; head -n 1; exit\n`.padEnd(size, '#'))
  const hash = createHash('sha256').update(bytes).digest('hex').slice(0, 32)
  return { bytes, file: `runner-${hash}`, offer: [platform, hash, String(size)] }
}

const RUNNER = makeRunner('runner')
const STARTED = ['runner serve', 'input']

function startLoader(offer, places) {
  const child = spawn(LOADER, ['start', 'linux-other', '0'.repeat(32), '1', ...offer, '--', ...places, '--', 'serve'])
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  return { child, closed: once(child, 'close'), nextLine: async () => (await lines.next()).value }
}

/** Plays the addon, and gives all lines. */
async function load(places, runner = RUNNER) {
  const { child, closed, nextLine } = startLoader(runner.offer, places)
  const lines = []
  for (let line; (line = await nextLine());) {
    lines.push(line)
    if (line === UPLOAD) child.stdin.write(runner.bytes)
    if (line.endsWith(' serve')) child.stdin.write('input\n')
  }
  await closed
  return lines
}

/** Gives a loader that has asked for the runner, and has been sent half of it. */
async function startHalfUpload(place) {
  const loader = startLoader(RUNNER.offer, [place])
  assert.equal(await loader.nextLine(), UPLOAD)
  await new Promise((resolve) => loader.child.stdin.write(RUNNER.bytes.subarray(0, 150_000), resolve))
  return loader
}

const filesIn = (place) => fs.readdirSync(path.join(place, OWN)).sort()
const fill = (disk) => assert.throws(() => fs.writeFileSync(path.join(disk, 'filler'), Buffer.alloc(2 ** 21)), /ENOSPC/)

test('it asks for the runner once, and leaves the rest of the input to it', async () => {
  const place = temporaryFolder()
  const { child, closed, nextLine } = startLoader(RUNNER.offer, [place])
  child.stdin.write(Buffer.concat([RUNNER.bytes, Buffer.from('input\n')]))
  assert.deepEqual([await nextLine(), await nextLine(), await nextLine()], [UPLOAD, ...STARTED])
  await closed
  assert.deepEqual(await load([place]), STARTED)
  assert.deepEqual(filesIn(place), [RUNNER.file])
})

test('its hash is SHA-256 at each length around the end of a block', async () => {
  const place = temporaryFolder()
  for (const size of [55, 56, 63, 64, 65, 119, 120]) {
    assert.deepEqual(await load([place], makeRunner('runner', size)), [UPLOAD, ...STARTED], `${size} bytes`)
  }
})

const DAMAGES = {
  'one byte is changed': (file) => fs.writeFileSync(file, Buffer.from(RUNNER.bytes).fill('x', 200_000, 200_001)),
  'it is cut short': (file) => fs.truncateSync(file, 1000),
  'it has grown': (file) => fs.appendFileSync(file, '#'),
  'it may not be executed': (file) => fs.chmodSync(file, 0o600),
  'a pipe has its name': (file) => execFileSync('sh', ['-c', 'rm "$0" && mkfifo "$0"', file]),
  'a link has its name': (file) => execFileSync('ln', ['-sf', '/dev/zero', file]),
  'a folder has its name': (file) => execFileSync('sh', ['-c', 'rm "$0" && mkdir -p "$0/inner"', file]),
  'a file has its folder\'s name': (file) => execFileSync('sh', ['-c', 'rm -r "$0" && touch "$0"', path.dirname(file)]),
}

for (const [what, damage] of Object.entries(DAMAGES)) {
  test(`the copy is replaced when ${what}`, async () => {
    const place = temporaryFolder()
    await load([place])
    damage(path.join(place, OWN, RUNNER.file))
    assert.deepEqual(await load([place]), [UPLOAD, ...STARTED])
    assert.deepEqual(await load([place]), STARTED)
  })
}

test('an upload that ends early, or is not the runner, leaves nothing', async () => {
  const place = temporaryFolder()
  for (const rest of [0, 150_000]) {
    const { child, closed, nextLine } = await startHalfUpload(place)
    child.stdin.end(Buffer.alloc(rest))
    assert.equal(await nextLine(), 'loader: incomplete')
    assert.deepEqual(await closed, [1, null])
    assert.deepEqual(filesIn(place), [])
  }
})

test('the draft of a killed loader is removed by the next', async () => {
  const place = temporaryFolder()
  const { child, closed } = await startHalfUpload(place)
  child.kill('SIGKILL')
  await closed
  assert.deepEqual(filesIn(place), [`draft-${child.pid}`])
  assert.deepEqual(await load([place]), [UPLOAD, ...STARTED])
  assert.deepEqual(filesIn(place), [RUNNER.file])
})

test('an upload that stalls neither holds up another nor is harmed by it', async () => {
  const place = temporaryFolder()
  const { child, closed, nextLine } = await startHalfUpload(place)
  assert.deepEqual(await load([place]), [UPLOAD, ...STARTED])
  child.stdin.write(Buffer.concat([RUNNER.bytes.subarray(150_000), Buffer.from('input\n')]))
  assert.deepEqual([await nextLine(), await nextLine()], STARTED)
  await closed
  assert.deepEqual(filesIn(place), [RUNNER.file])
})

test('on a full disk a right copy runs, and a damaged or older one makes room for the new', async () => {
  const disk = smallDisk({ megabytes: 1 })
  await load([disk])
  fs.mkdirSync(path.join(disk, OWN, 'state'))
  fill(disk)
  assert.deepEqual(await load([disk]), STARTED)
  fs.chmodSync(path.join(disk, OWN, RUNNER.file), 0o600)
  assert.deepEqual(await load([disk]), [UPLOAD, ...STARTED])
  const newer = makeRunner('newer')
  assert.deepEqual(await load([disk], newer), [UPLOAD, 'newer serve', 'input'])
  assert.deepEqual(filesIn(disk), [newer.file, 'state'])
})

test('it says why it skips each place, and goes on to the next', async () => {
  const [full, noexec, readOnly] = [1, 2, 3].map(() => smallDisk({ megabytes: 1 }))
  fill(full)
  execFileSync('mount', ['-o', 'remount,noexec', noexec])
  execFileSync('mount', ['-o', 'remount,ro', readOnly])
  const skipped = [UPLOAD, 'loader: skipped full', 'loader: skipped noexec', 'loader: skipped unwritable']
  assert.deepEqual(await load([full, noexec, readOnly]), skipped)
  assert.deepEqual(await load([full, noexec, readOnly, temporaryFolder()]), [...skipped, UPLOAD, ...STARTED])
  assert.deepEqual([filesIn(full), filesIn(noexec)], [[], []])
})

test('it says so when no runner is for its processor, or the one that it got is no program', async () => {
  assert.deepEqual(await load([temporaryFolder()], { offer: [] }), [`loader: unsupported ${platform}`])
  const bytes = Buffer.from('\x7fELF for no processor')
  const offer = [platform, createHash('sha256').update(bytes).digest('hex').slice(0, 32), String(bytes.length)]
  assert.deepEqual(await load([temporaryFolder()], { bytes, offer }), [UPLOAD, 'loader: skipped unrunnable'])
})
