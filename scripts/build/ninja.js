// Runs build steps through Ninja, which skips those whose command and inputs have not changed.
// `npx node-gyp rebuild` builds the same addon, but it can neither cross-compile nor link the runner with musl.
const path = require('node:path')
const { withLock } = require('../lib/cache')
const { updateFile } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { JOBS, ScriptError, attempt, hasProgram, log, shellLine } = require('../lib/run')
const { WARNINGS } = require('./flags')

/**
 * @typedef {object} Step
 * @property {'compile' | 'link'} rule
 * @property {string} output
 * @property {string[]} inputs
 * @property {string[]} command
 */

const RULES = `
rule compile
  command = $line -MD -MF $out.d
  depfile = $out.d
  deps = gcc
rule link
  command = rm -f $out && $line
`

/**
 * One step for each file. Warnings are for our own code, which is named relative to the checkout.
 * @param {string} folder
 * @param {string[]} compiler the program and its flags
 * @param {string[]} files
 * @returns {Step[]}
 */
function compileSteps(folder, compiler, files) {
  const launcher = hasProgram('ccache') && compiler[0].endsWith('gcc') ? ['ccache'] : []
  return files.map((file) => {
    const isOurs = !path.isAbsolute(file)
    const output = path.join(folder, `${isOurs ? file : path.basename(file)}.o`)
    const command = [...launcher, ...compiler, ...(isOurs ? WARNINGS : []), '-c', file, '-o', output]
    return { rule: 'compile', output, inputs: [file], command }
  })
}

/**
 * @param {string} output
 * @param {string} linker
 * @param {string[]} inputs
 * @param {string[]} flags
 * @returns {Step}
 */
function linkStep(output, linker, inputs, flags) {
  return { rule: 'link', output, inputs, command: [linker, '-o', output, ...inputs, ...flags] }
}

/** @param {Step} step */
function formatStep({ rule, output, inputs, command }) {
  const escapePath = (/** @type {string} */ file) => file.replace(/[$ :]/g, '$$$&')
  const line = shellLine(command).replaceAll('$', '$$$$')
  return `build ${escapePath(output)}: ${rule} ${inputs.map(escapePath).join(' ')}\n  line = ${line}\n`
}

/**
 * Brings every step's output up to date, and shows all compiler errors before it throws.
 * @param {string} folder holds Ninja's records
 * @param {Step[]} steps
 */
function runSteps(folder, steps) {
  const file = path.join(folder, 'build.ninja')
  withLock(path.join(ROOT, folder, 'lock'), () => {
    updateFile(file, [`builddir = ${folder}`, RULES, ...steps.map(formatStep)].join('\n'))
    const { status, stdout, stderr } = attempt(['ninja', '-f', file, `-j${JOBS}`, '-k0', '--quiet'])
    if (status === 0) return
    // Ninja repeats each failed command, which would bury the compiler's message.
    log(`${stdout.replace(/^(FAILED: .*)\n.*$/gm, '$1')}${stderr}`)
    throw new ScriptError(`the build in ${folder} failed`)
  })
}

module.exports = { compileSteps, linkStep, runSteps }
