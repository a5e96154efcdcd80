// Each test/unit/*.c is a cmocka program, built with the sanitizers against an archive of our objects.
const path = require('node:path')
const { objectSteps } = require('../build/binary')
const { sourceFlags } = require('../build/flags')
const { SANITIZED_VARIANT } = require('../build/host')
const { compileSteps, linkStep, runSteps } = require('../build/ninja')
const { listFiles } = require('../lib/files')
const { ScriptError, attempt } = require('../lib/run')
const { librariesFor } = require('../libraries')
const { sumOf } = require('./tally')

/** @typedef {import('../build/ninja').Step} Step */

const { folder: FOLDER, toolchain: TOOLCHAIN, flags: FLAGS } = SANITIZED_VARIANT
const ARCHIVE = `${FOLDER}/unit/project.a`
const TIME_LIMIT_MS = 5 * 60_000

/** @type {import('../build/sources').Part[]} */
const PARTS = ['addon', 'runner']

/**
 * The linker takes only the members that a test needs, so the runner's main() is never among them.
 * @returns {Step[]}
 */
function archiveSteps() {
  const steps = PARTS.flatMap((part) => objectSteps(part, SANITIZED_VARIANT))
  const objects = steps.filter(({ inputs: [file] }, index) =>
    !file.startsWith('src/binding/') && steps.findIndex((step) => step.inputs[0] === file) === index)
  const inputs = objects.map((step) => step.output)
  // A thin archive keeps apart members whose files share a name.
  return [...objects, { rule: 'link', output: ARCHIVE, inputs, command: ['ar', 'rcsT', ARCHIVE, ...inputs] }]
}

/** @param {string} name */
function programPath(name) {
  return `${FOLDER}/unit/${name}`
}

/** @param {string[]} names */
function buildPrograms(names) {
  const compiler = [TOOLCHAIN.cc, ...FLAGS, ...sourceFlags(PARTS, 'linux', TOOLCHAIN), '-Itest']
  const archives = [ARCHIVE, ...PARTS.flatMap((part) => librariesFor(part, TOOLCHAIN).archives)]
  const linkFlags = [...FLAGS, '-lcmocka', '-luv', '-pthread', '-lm']
  runSteps(FOLDER, [...archiveSteps(), ...names.flatMap((name) => {
    const [object] = compileSteps(FOLDER, compiler, [`test/unit/${name}.c`])
    return [object, linkStep(programPath(name), TOOLCHAIN.cc, [object.output, ...archives], linkFlags)]
  })])
}

/**
 * @param {string} name
 * @returns {import('./tally').Outcome}
 */
function runProgram(name) {
  const env = { CMOCKA_MESSAGE_OUTPUT: 'stdout', UBSAN_OPTIONS: 'print_stacktrace=1' }
  const { status, signal, stdout, stderr } = attempt([programPath(name)], { env, timeout: TIME_LIMIT_MS })
  const passed = stdout.match(/^\[ +OK \]/gm)?.length ?? 0
  const failed = new Set(Array.from(`${stdout}${stderr}`.matchAll(/^\[ +FAILED +\] (\D.*)$/gm), (match) => match[1]))
  if (failed.size === 0 && status !== 0) failed.add(`ended with ${signal ?? `status ${status}`}`)
  if (failed.size === 0 && passed === 0) failed.add('ran no test')
  console.log(failed.size === 0 ? `✔ ${name} (${passed})` : `✖ ${name}\n${stdout}${stderr}`)
  return { passed, failures: Array.from(failed, (test) => `${name}: ${test}`) }
}

/**
 * @param {string[]} [wanted] names or paths of programs; by default, all
 * @returns {import('./tally').Outcome}
 */
function runUnitTests(wanted = []) {
  const nameOf = (/** @type {string} */ file) => path.basename(file, '.c')
  const all = listFiles('test/unit').filter((file) => /^test\/unit\/[^/]+\.c$/.test(file)).map(nameOf)
  const names = wanted.length > 0 ? wanted.map(nameOf) : all
  const unknown = names.find((name) => !all.includes(name))
  if (unknown) throw new ScriptError(`no unit test "${unknown}": choose from ${all.join(', ')}`)

  buildPrograms(names)
  return sumOf(names.map(runProgram))
}

module.exports = { runUnitTests }
