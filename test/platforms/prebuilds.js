// Folders of binaries, built as for a release, that a test run loads in place of prebuilds/.
const fs = require('node:fs')
const os = require('node:os')
const path = require('node:path')
const { prebuildPath } = require('../../scripts/build/targets')
const { buildTarget, buildTargets } = require('../../scripts/release')

const QEMU = { arm64: '/usr/bin/qemu-aarch64-static', arm: '/usr/bin/qemu-arm-static' }

/** Not shipped. It shares with 32-bit ARM the ways in which musl does without 64-bit time and statx. */
const IA32_RUNNER = { part: 'runner', name: 'linux-ia32', platform: 'linux', arch: 'ia32', triple: 'x86-linux-musl' }

const folders = []
process.on('exit', () => folders.forEach((folder) => fs.rmSync(folder, { recursive: true })))

/** Builds the targets into a folder that any account can read, and that is removed at exit. */
function prebuildsWith(...names) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'prebuilds-'))
  folders.push(folder)
  fs.chmodSync(folder, 0o755)
  buildTargets(names, folder)
  return folder
}

/**
 * Puts a script that starts qemu in the runner's place. The runner starts its supervisors by the name
 * that it was called by, so they pass through the script too. qemu refuses PR_SET_CHILD_SUBREAPER,
 * but that setting outlasts an exec, so the script makes it.
 */
function emulateRunner(prebuilds, arch) {
  const runner = path.join(prebuilds, prebuildPath({ part: 'runner', name: `linux-${arch}` }))
  const emulated = path.join(prebuilds, `emulated-${arch}`)
  fs.renameSync(runner, emulated)
  fs.writeFileSync(runner, [
    '#!/usr/bin/perl',
    'my ($SYS_prctl, $PR_SET_CHILD_SUBREAPER) = (157, 36);',
    'syscall($SYS_prctl, $PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0 or die $!;',
    `exec '${QEMU[arch]}', '-0', $0, '${emulated}', @ARGV;\n`,
  ].join('\n'), { mode: 0o755 })
}

/** Makes a 32-bit runner the local machine's. */
function use32BitRunner(prebuilds) {
  buildTarget(IA32_RUNNER, prebuilds)
  fs.renameSync(path.join(prebuilds, prebuildPath(IA32_RUNNER)), path.join(prebuilds, 'runner/local'))
}

module.exports = { QEMU, emulateRunner, prebuildsWith, use32BitRunner }
