// Builds each targets/NAME.c into a libFuzzer program, with ASan and UBSan.
const path = require('node:path')
const { SANITIZED, cjsonSource, sourceFlags } = require('../../scripts/build/flags')
const { compileSteps, linkStep, runSteps } = require('../../scripts/build/ninja')
const { listSources } = require('../../scripts/build/sources')
const { GCC } = require('../../scripts/build/toolchains')
const { listFiles } = require('../../scripts/lib/files')
const { librariesFor } = require('../../scripts/libraries')

const FOLDER = 'build/fuzz'
const PARTS = ['addon', 'runner']

/** All that a target reaches. Leaving out the rest halves the build. */
const REACHED = new RegExp(`(^|/)src/(${[
  'core/', 'wire/', 'link/', 'egress/', 'target/',
  'backends/(docker/|e2b/|kubernetes/|backend|bootstrap|runner_image|start-runner)',
  'net/(address|head|http)',
  'workspace/(boundary|path|pattern|problem|escape|utf8|os/posix/syntax)',
  'runner/(confine/redact|jobs/(log|record)|process/capture)',
  'runner/search/(decoder|gitignore|glob|legacy|lines|matcher|needle|prefilter|os/)',
  'runner/(changes/change_set|undo/(change|journal|path_map|recording|set|summary))',
  'runner/(archive/(format|reader|trail|unpack)|autorun/names)',
  'runner/(baseline/(activity|index|tree)|request)',
].join('|')})`)

/** Calls to these go to a `__wrap_` stand-in, so that no target opens a socket or a file. */
const REPLACED = [
  'http_client_new', 'http_client_release', 'http_send', 'connection_open', 'backend_find',
  'disk_exists', 'disk_read', 'file_create', 'file_open', 'file_read', 'file_remove', 'file_rename', 'floor_write',
  'handle_close', 'lockfile_is_held',
]

/** Only the real http_send() and an allowed host need these, but ASan's table of globals keeps their op types. */
const NEVER_CALLED = [
  'transfer_advance', 'transfer_explain', 'transfer_fini',
  'socket_resolve', 'socket_connect', 'socket_read', 'socket_write', 'socket_end', 'socket_watch', 'socket_close',
]

/** So that the linker drops what no target reaches, and with it the calls to what was left out. */
const STRIPPABLE = ['-ffunction-sections', '-fdata-sections']

const programOf = (target) => path.join(FOLDER, 'bin', target)

function buildTargets(targets) {
  const flags = [...SANITIZED, '-gline-tables-only', ...STRIPPABLE]
  const compiler = ['clang', ...flags, '-fsanitize=fuzzer-no-link', ...sourceFlags(PARTS, 'linux', GCC), '-Itest']
  const sources = [
    ...listFiles('test/fuzz/support').filter((file) => file.endsWith('.c')),
    ...new Set(PARTS.flatMap((part) => listSources(part, 'linux')).filter((file) => REACHED.test(file))),
    cjsonSource(),
  ]
  const objects = compileSteps(FOLDER, compiler, sources)
  const archive = path.join(FOLDER, 'project.a')
  const members = objects.map((step) => step.output)
  const libraries = PARTS.flatMap((part) => librariesFor(part, GCC).archives)
  const wraps = [
    ...REPLACED.map((name) => `-Wl,--wrap=${name}`),
    ...NEVER_CALLED.map((name) => `-Wl,--defsym=${name}=fuzz_unreachable`),
  ]
  // support/loop.c stands in for libuv's loop, but addresses are read by the real library.
  const linkFlags = [...flags, '-fsanitize=fuzzer', '-Wl,--gc-sections,-z,start-stop-gc', ...wraps, '-luv']
  runSteps(FOLDER, [
    ...objects,
    { rule: 'link', output: archive, inputs: members, command: ['ar', 'rcsT', archive, ...members] },
    ...targets.flatMap((target) => {
      const [object] = compileSteps(FOLDER, compiler, [`test/fuzz/targets/${target}.c`])
      return [object, linkStep(programOf(target), 'clang', [object.output, archive, ...libraries], linkFlags)]
    }),
  ])
}

module.exports = { FOLDER, buildTargets, programOf }
