const fs = require('node:fs')
const path = require('node:path')
const { ROOT } = require('./paths')
const { ScriptError } = require('./run')

const EXECUTABLE = 0o755

/**
 * The files at or below a path, sorted and relative to the checkout. A missing folder is empty.
 * @param {string} start
 * @returns {string[]}
 */
function listFiles(start) {
  const absolute = path.resolve(ROOT, start)
  const stats = fs.statSync(absolute, { throwIfNoEntry: false })
  if (!stats) return []
  if (!stats.isDirectory()) return [path.relative(ROOT, absolute)]
  const names = fs.readdirSync(absolute).filter((name) => name !== 'node_modules')
  return names.sort().flatMap((name) => listFiles(path.join(absolute, name)))
}

/**
 * The files at or below the paths on a command line, which npm passes as they were typed.
 * @param {string[]} args
 */
function namedFiles(args) {
  return args.flatMap((arg) => {
    const absolute = path.resolve(process.env.INIT_CWD ?? '.', arg)
    if (!fs.existsSync(absolute)) throw new ScriptError(`no such file: ${arg}`)
    return listFiles(absolute)
  })
}

/**
 * Replaces a file by renaming, so that a process which has the old one mapped is unharmed.
 * A file that already has this content keeps its time, and so causes no rebuild.
 * @param {string} file absolute, or relative to the checkout
 * @param {string | Buffer} content
 * @param {number} [mode]
 */
function updateFile(file, content, mode) {
  const absolute = path.resolve(ROOT, file)
  if (fs.existsSync(absolute) && fs.readFileSync(absolute).equals(Buffer.from(content))) return
  const draft = `${absolute}.${process.pid}.tmp`
  fs.mkdirSync(path.dirname(absolute), { recursive: true })
  fs.writeFileSync(draft, content, { mode })
  fs.renameSync(draft, absolute)
}

/**
 * @param {string} from
 * @param {string} to
 */
function installBinary(from, to) {
  updateFile(to, fs.readFileSync(path.resolve(ROOT, from)), EXECUTABLE)
}

/**
 * Writes a shell script of one line.
 * @param {string} file
 * @param {string} line
 */
function installScript(file, line) {
  updateFile(file, `#!/bin/sh\n${line}\n`, EXECUTABLE)
}

module.exports = { installBinary, installScript, listFiles, namedFiles, updateFile }
