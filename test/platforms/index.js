// npm run test:platforms [-- PARTS]
// Runs the binaries of a release wherever an x64 Debian machine can, and the tests that are too slow for `npm test`.
// docs/testing.md has the results.
const { build } = require('../../scripts/build')
const { pack } = require('../../scripts/lib/pack')
const { ScriptError, attempt, log, main, shellLine } = require('../../scripts/lib/run')
const { release } = require('../../scripts/release')
const { installPackages, setUpTests } = require('../../scripts/setup')
const { condaPackage } = require('../../scripts/setup/conda')
const packages = require('../../scripts/setup/packages')
const { runTestFile, runTests } = require('../../scripts/test/node')
const { runSanitizedTests } = require('../../scripts/test/sanitize')
const { slowTests } = require('../../scripts/test/selection')
const { Tally, outcomeOfError, sumOf } = require('../../scripts/test/tally')
const { oldestKernel } = require('../support/old-kernel')
const { arm64Root } = require('./arm64-root')
const { WITH_PLAIN_INIT, useDarwinProcesses } = require('./darwin')
const { muslHostCommand } = require('./musl')
const { newDockerPath } = require('./new-docker')
const { QEMU, emulateRunner, prebuildsWith, use32BitRunner } = require('./prebuilds')
const { buildRelease } = require('./upgrade/build')

const JOURNEY = 'test/platforms/suites/journey.js'
const LOCAL_CONTRACT = 'test/backends/local/contract.test.js'
const TEARDOWN = 'test/native/teardown.test.js'

const NODE = [process.execPath]
const X64_BINARIES = ['linux-x64-glibc', 'linux-x64']

function runFiles(node, files, prebuilds, env) {
  return sumOf(files.map((file) => runTestFile(node, file, { CHATLUNA_ENVIRONMENT_PREBUILDS: prebuilds, ...env })))
}

/** @param {string} spec of Node on conda-forge */
function onNode(spec, files = [JOURNEY, TEARDOWN]) {
  return runFiles([`${condaPackage(spec)}/bin/node`], files, prebuildsWith(...X64_BINARIES))
}

function onArmServer(arch, machine) {
  const prebuilds = prebuildsWith(...X64_BINARIES, `linux-${arch}`)
  emulateRunner(prebuilds, arch)
  return runFiles(NODE, ['test/platforms/suites/arm-server.js'], prebuilds, { TEST_ARCH: arch, TEST_MACHINE: machine })
}

function onMusl(arch) {
  const prebuilds = prebuildsWith(`linux-${arch}-musl`, `linux-${arch}`, 'linux-x64')
  if (arch !== 'x64') emulateRunner(prebuilds, arch)
  const node = [...NODE, `--require=${require.resolve('./musl/relay')}`]
  return runFiles(node, [JOURNEY], prebuilds, { TEST_ARCH: arch, TEST_MUSL_HOST: shellLine(muslHostCommand(arch)) })
}

const PARTS = {
  'node-20.12': () => onNode('nodejs=20.12'),
  'node-20': () => onNode('nodejs=20'),
  'node-22': () => onNode('nodejs=22'),
  'node-newest': () => onNode('nodejs', [JOURNEY, TEARDOWN, LOCAL_CONTRACT]),
  'arm64-addon'() {
    const prebuilds = prebuildsWith('linux-arm64-glibc', 'linux-arm64', 'linux-x64')
    emulateRunner(prebuilds, 'arm64')
    const root = arm64Root()
    return runFiles([QEMU.arm64, '-L', root, `${root}/usr/bin/node`], [JOURNEY], prebuilds)
  },
  'arm64-runner': () => onArmServer('arm64', 'aarch64'),
  'arm-runner': () => onArmServer('arm', 'armv7l'),
  'x64-musl': () => onMusl('x64'),
  'arm64-musl': () => onMusl('arm64'),
  'darwin-processes'() {
    const prebuilds = prebuildsWith('linux-x64-glibc')
    useDarwinProcesses(prebuilds)
    const env = { CONTRACT_PART: 'commands,jobs,terminals', TEST_DARWIN_PROCESSES: '1' }
    return runFiles([...WITH_PLAIN_INIT, ...NODE], [LOCAL_CONTRACT], prebuilds, env)
  },
  'old-kernel'() {
    const prebuilds = prebuildsWith(...X64_BINARIES)
    use32BitRunner(prebuilds)
    return runFiles([...oldestKernel(), ...NODE], [JOURNEY, LOCAL_CONTRACT], prebuilds)
  },
  'old-kernel-x64': () => runFiles(NODE, ['test/platforms/suites/old-kernel.js'], prebuildsWith(...X64_BINARIES)),
  'contracts'() {
    const files = ['docker', 'e2b', 'kubernetes', 'ssh'].map((kind) => `test/backends/${kind}/contract.test.js`)
    return runFiles(NODE, files, prebuildsWith(...X64_BINARIES))
  },
  'docker-newest'() {
    const files = ['contract', 'lifecycle', 'disk', 'registry'].map((suite) => `test/backends/docker/${suite}.test.js`)
    return runFiles(NODE, files, prebuildsWith(...X64_BINARIES), { TEST_DOCKER_PATH: newDockerPath() })
  },
  'openssh-newest'() {
    const TEST_SSHD = `${condaPackage('openssh')}/bin/sshd`
    log(attempt([TEST_SSHD, '-V']).stderr.trim())
    return runFiles(NODE, ['test/backends/ssh/contract.test.js'], prebuildsWith(...X64_BINARIES), { TEST_SSHD })
  },
  'programs'() {
    const env = { TEST_OLD_GIT: `${condaPackage('git=2.30')}/bin/git` }
    // ChatLuna's timers make the file end its own process, so another has to report.
    return runFiles([...NODE, '--test'], ['test/platforms/suites/programs.js'], prebuildsWith(...X64_BINARIES), env)
  },
  'image'() {
    // Ahead of the suite, whose time is limited.
    require('./image/build').imageArchive()
    return runFiles([...NODE, '--test'], ['test/platforms/image/suite.js'], prebuildsWith(...X64_BINARIES))
  },
  'podman': () => runFiles(NODE, ['test/platforms/suites/podman.js'], prebuildsWith(...X64_BINARIES)),
  'upgrade'() {
    const env = { TEST_RELEASE: buildRelease('8597c22') }
    return runFiles(NODE, ['test/platforms/upgrade/suite.js'], prebuildsWith(...X64_BINARIES), env)
  },
  'soak': () => runFiles(NODE, ['test/platforms/suites/soak.js'], prebuildsWith(...X64_BINARIES)),
  'slow'() {
    build()
    build([], { sanitize: true })
    const { plain, sanitized } = slowTests()
    return sumOf([runTests(plain, [], { PACKED_PLUGIN: pack('build').tarball }), runSanitizedTests(sanitized)])
  },
  'windows': () => require('./windows').run(),
  'tarball': () => runTestFile(NODE, 'test/platforms/suites/tarball.js', { TEST_TARBALL: release() }),
}

main(module, async (names) => {
  const unknown = names.find((name) => !Object.hasOwn(PARTS, name))
  if (unknown) throw new ScriptError(`no part "${unknown}": choose from ${Object.keys(PARTS).join(', ')}`)
  if (process.arch !== 'x64') throw new ScriptError('these tests need an x64 machine')
  setUpTests()
  installPackages(packages.PLATFORM_TESTS)

  const tally = new Tally()
  for (const name of names.length > 0 ? names : Object.keys(PARTS)) {
    const end = tally.begin(name)
    end(await Promise.resolve().then(PARTS[name]).catch(outcomeOfError))
  }
  tally.finish()
})
