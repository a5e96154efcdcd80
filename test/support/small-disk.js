// A small file system in memory, for tests that fill a disk. Needs root.
const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const { temporaryFolder } = require('./service')

const mounted = []
process.prependListener('exit', () => mounted.forEach((folder) => execFileSync('umount', ['--lazy', folder])))

/** `inodes: 0` sets no limit. It is unmounted when the process exits. */
function smallDisk({ megabytes, inodes = 0 }) {
  const folder = temporaryFolder()
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${megabytes}m,nr_inodes=${inodes},mode=755`, 'tmpfs', folder])
  mounted.push(folder)
  return folder
}

function freeBytes(folder) {
  const { bavail, bsize } = fs.statfsSync(folder)
  return bavail * bsize
}

module.exports = { freeBytes, smallDisk }
