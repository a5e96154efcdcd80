// A bare runner with a store, for tests that choose its disks, its account or the moment of its death.
const fs = require('node:fs')
const path = require('node:path')
const { installRunner, startRunner } = require('../support/bare-runner')
const { temporaryFolder } = require('../support/service')

const KIB = 1024
const MIB = 1024 * KIB
const DAY_MS = 24 * 60 * 60 * 1000

/** Makes the files of `{ path: contents }`, with their folders. A path that ends with a slash is a folder. */
function plant(root, files) {
  for (const [name, contents] of Object.entries(files)) {
    const isFolder = name.endsWith('/')
    fs.mkdirSync(path.join(root, isFolder ? name : path.dirname(name)), { recursive: true })
    if (!isFolder) fs.writeFileSync(path.join(root, name), contents)
  }
}

/** Every entry below the folder, and the folder itself as `.`. */
function snapshot(root, { times = true } = {}, name = '.', entries = {}) {
  const file = path.join(root, name)
  const stat = fs.lstatSync(file, { bigint: true })
  const contents = stat.isFile() ? fs.readFileSync(file, 'latin1') : stat.isSymbolicLink() ? fs.readlinkSync(file) : ''
  const time = times || !stat.isDirectory() ? stat.mtimeNs : 0n
  entries[name] = { contents, mode: stat.mode.toString(8), owner: `${stat.uid}:${stat.gid}`, time }
  if (!stat.isDirectory()) return entries
  for (const inner of fs.readdirSync(file)) snapshot(root, { times }, path.posix.join(name, inner), entries)
  return entries
}

/** A workspace and a runner's folder, by default side by side on the disk of the temp folder. */
function newSite({ base = temporaryFolder(), root = path.join(base, 'workspace'), files = {} } = {}) {
  fs.mkdirSync(root, { recursive: true })
  plant(root, files)
  return { base, root, program: installRunner(path.join(base, 'bin')) }
}

const stateOf = (site, scope = 'test') => path.join(site.base, 'bin/state', scope)
const storeOf = (site, scope) => JSON.parse(fs.readFileSync(path.join(stateOf(site, scope), 'undo.json'))).folder
const setFolder = (site, id) => path.join(storeOf(site), 'sets', `${id}@first`)

/** Makes a set look as if its last change were that long ago. */
function age(site, id, ms) {
  const time = new Date(Date.now() - ms)
  fs.utimesSync(path.join(setFolder(site, id), 'journal'), time, time)
}

/** In the methods, an `id` asks for a record. `launcher` has the words to put before the runner. */
async function connect(t, site, { undo, launcher = [], spawn, ...session } = {}) {
  const limits = { enabled: true, maxBytes: 100 * MIB, maxAgeMs: 7 * DAY_MS, ...undo }
  const hello = { root: site.root, undo: limits, ...session }
  const runner = await startRunner(t, [...launcher, site.program], hello, spawn)
  runner.child.stdin.on('error', () => {}) // a call to a runner that was killed fails by itself
  const send = (method, params, input) => runner.call({ method, conversation: 'first', ...params }, input)
  const call = async (...request) => (await send(...request)).reply
  const linesOf = ({ output }) => output.toString().split('\n').filter(Boolean).map((line) => JSON.parse(line))
  const recorded = ({ id, required, ...rest } = {}) => ({ ...rest, record: id && { id, required } })
  const list = async (params) => linesOf(await send('changes.list', params))
  return {
    ...runner,
    call,
    list,
    ids: async (params) => (await list(params)).map((set) => set.id),
    show: async (id, params) => linesOf(await send('changes.show', { id, ...params })),
    write: (file, text, options) => call('write', { path: file, ...recorded(options) }, text),
    move: (from, to, options) => call('move', { from, to, ...recorded(options) }),
    remove: (file, options) => call('remove', { path: file, recursive: true, ...recorded(options) }),
    run: (command, options) => runner.exec({ command, ...recorded(options) }),
    undo: (id, { as, ...options } = {}) => call('changes.undo', { ...recorded({ id: as }), id, ...options }),
    stop: () => new Promise((resolve) => {
      runner.child.stdin.destroy()
      if (runner.child.exitCode === null && !runner.child.signalCode) runner.child.on('exit', resolve)
      else resolve()
    }),
  }
}

const causesOf = ({ leftPaths }) => Object.fromEntries(leftPaths.map((left) => [left.path, left.cause]))

module.exports = { DAY_MS, KIB, MIB, age, causesOf, connect, newSite, plant, setFolder, snapshot, stateOf, storeOf }
