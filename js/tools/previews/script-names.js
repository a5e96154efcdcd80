// Finds the files that a command would run as scripts. This only chooses what an approver is shown and decides
// nothing, so it reads the plain forms of any shell and errs towards naming too many.
const { posix } = require('node:path')

/**
 * A simple command.
 * @typedef {object} Step
 * @property {string[]} words Without their quotes.
 * @property {string} [inputFile] After `<`.
 * @property {string} [inputText] A here-document.
 * @property {Step} [pipedFrom]
 */

const MAX_PARSED_CHARS = 65_536
const MAX_NESTING = 3
const MAX_FOLDERS = 4
const MAX_PATH_CHARS = 1024

const PIECE = /'[^']*'?|"(?:[^"\\]|\\.)*"?|\\.?|\d?[<>]+[&-]?|\|\|?|[;&()`\n]|[^\S\n]+|[^\s'"\\<>;&|()`]+/sy
const SHELL = /^(?:(?:ba|da|k|z|a|fi|c|tc)?sh|source|\.|pwsh|powershell|cmd|call)$/
const INTERPRETER = /^(?:(?:python|pypy|perl|ruby|php|lua)[\d.]*|py|node|nodejs|deno|bun|tsx|ts-node|rscript|expect)$/
/** These run the command that their arguments hold. */
const WRAPPERS = new Set([
  'sudo', 'doas', 'env', 'nohup', 'setsid', 'time', 'timeout', 'nice', 'ionice', 'stdbuf', 'flock', 'exec', 'command',
  'xargs', 'watch', 'busybox', 'npx', 'uv', 'poetry', 'pipenv', 'conda', 'pm2', 'start',
])
const KEYWORDS = new Set(['if', 'then', 'elif', 'else', 'while', 'until', 'do', '!', '{'])
const SCRIPT_NAME = /\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|r|ps1|bat|cmd)$/i
const TAKES_VALUE = /^(?:-[a-z]*o|-[OWXI]|--(?:require|import|loader|rcfile)|-ExecutionPolicy)$/
const SHELL_CODE_FOLLOWS = /^(?:-[a-z]{0,4}c|-command|\/c)$/i
const CODE_FOLLOWS = /^(?:-[a-z]?[cep]|--eval|--print)$/

/** @param {string} piece */
function unquote(piece) {
  if (piece[0] === '\'') return piece.slice(1).replace(/'$/, '')
  if (piece[0] === '"') return piece.slice(1).replace(/"$/, '').replace(/\\(["$`\\])/g, '$1')
  // Before a letter it is more likely a Windows path's.
  return piece[0] === '\\' && !/[\p{L}\p{N}_.]/u.test(piece) ? piece.slice(1).replace('\n', '') : piece
}

/**
 * @param {string} command
 * @param {(code: string) => void} onSubstitution Gets the code that double quotes hold.
 */
function splitSteps(command, onSubstitution) {
  /** @type {Step[]} */
  const steps = [{ words: [] }]
  /** @type {{ step: Step, marker: string }[]} */
  const documents = []
  let [word, operator, at] = ['', '', 0]
  const current = () => steps[steps.length - 1]
  function endWord() {
    if (!word) return
    const step = current()
    if (!operator) step.words.push(word)
    else if (operator === '<') step.inputFile = word
    else if (operator === '<<<') step.inputText = word
    else if (operator.startsWith('<<')) documents.push({ step, marker: word })
    word = operator = ''
  }
  function takeLine() {
    const end = (command.indexOf('\n', at) + 1 || command.length + 1) - 1
    return command.slice(at, (at = end))
  }
  function takeDocuments() {
    for (const { step, marker } of documents.splice(0)) {
      step.inputText = ''
      for (let line; at < command.length && (line = takeLine(), at++, line.trim() !== marker);) {
        step.inputText += `${line}\n`
      }
    }
  }
  while (at < command.length) {
    if (!word && command[at] === '#') takeLine()
    PIECE.lastIndex = at
    const piece = PIECE.exec(command)?.[0] ?? '\n'
    at += piece.length
    if (!/^(?:[\s;&|()`]|\d?[<>])/.test(piece)) {
      word += unquote(piece)
      const substitution = piece[0] === '"' ? piece.search(/\$\(|`/) : -1
      if (substitution >= 0) onSubstitution(piece.slice(substitution + 1, -1))
      continue
    }
    endWord()
    if (/[<>]/.test(piece)) operator = piece
    else if (piece === '\n' || piece.trim()) steps.push({ words: [], pipedFrom: piece === '|' ? current() : undefined })
    if (piece === '\n') takeDocuments()
  }
  endWord()
  return steps
}

/** @param {string} word */
const programOf = (word) => posix.basename(word.replaceAll('\\', '/')).toLowerCase().replace(/\.exe$/, '')

/** @param {string} word */
const interprets = (word) => SHELL.test(programOf(word)) || INTERPRETER.test(programOf(word))

/** @param {string} word */
const isPath = (word) => /[/\\]/.test(word) || SCRIPT_NAME.test(word)

/**
 * From the program that runs in the end, past assignments, keywords and the likes of sudo.
 * @param {string[]} words
 */
function fromProgram(words) {
  const first = words.findIndex((word) => !KEYWORDS.has(word) && !/^\w+=/.test(word))
  if (first < 0) return []
  if (!WRAPPERS.has(programOf(words[first]))) return words.slice(first)
  const inner = words.findIndex((word, index) => index > first && !/^(?:\w+=|-)/.test(word)
    && ((interprets(word) && word !== '.') || SCRIPT_NAME.test(word) || /^\.[/\\]/.test(word)))
  return words.slice(inner < 0 ? words.length : inner)
}

class ScriptNames {
  /** @type {Set<string>} As the file tools take them. */
  paths = new Set()
  /** It runs a script whose name cannot be told. */
  isPartial = false
  /** @type {string[]} The latest first. A `cd` may have failed or been in a subshell, so the earlier ones stay. */
  #folders
  #hasLostTrack = false

  /** @param {string} cwd */
  constructor(cwd) {
    this.#folders = [cwd]
  }

  /**
   * @param {string} word
   * @returns {string[]} The paths that it may mean, or none if the shell would expand it.
   */
  #locate(word) {
    const path = word.replace(/^\$(?:PWD|\{PWD\})\//, './').replace(/^\$(?:HOME|\{HOME\})\//, '~/')
    if (/[$`*?]/.test(path)) return []
    const spellings = [...new Set([path.replaceAll('\\', '/'), path.replaceAll('\\', '')])]
    return spellings.flatMap((spelling) => (/^(?:[/~]|[a-z]:\/)/i.test(spelling)
      ? [spelling]
      : this.#folders.map((folder) => `${folder}/${spelling}`.replace(/^(?:\.\/+)+/, ''))))
      .filter((path) => path.length <= MAX_PATH_CHARS)
  }

  /** @param {string} word */
  #add(word) {
    const paths = this.#locate(word)
    if (!paths.length || this.#hasLostTrack) this.isPartial = true
    for (const path of paths) if (path) this.paths.add(path)
  }

  /** @param {string} word */
  #enter(word) {
    const entered = this.#locate(word)
    const folders = [...new Set([...entered, ...this.#folders])]
    if (!entered.length || folders.length > MAX_FOLDERS) this.#hasLostTrack = true
    folders.splice(MAX_FOLDERS - 1, folders.length - MAX_FOLDERS)
    this.#folders = folders
  }

  /**
   * @param {string[]} words The interpreter and its arguments.
   * @param {Step} step
   * @param {number} depth
   */
  #readInterpreter([program, ...args], { inputFile, inputText, pipedFrom }, depth) {
    const isShell = SHELL.test(programOf(program))
    for (const [index, word] of args.entries()) {
      if (isShell && SHELL_CODE_FOLLOWS.test(word)) return this.read(args.slice(index + 1).join(' '), depth + 1)
      if (!isShell && CODE_FOLLOWS.test(word)) return
      if (!isShell && args[index - 1] === '-m') return this.#addModule(word)
      const isValue = TAKES_VALUE.test(args[index - 1] ?? '') || (!isShell && args[index - 1] === '-r')
      if (word === '-' || (isShell && word === '-s')) break
      if (word[0] === '-' || word === 'run' || (isValue && !SCRIPT_NAME.test(word))) continue
      this.#add(word)
      if (!isValue) return
    }
    const [source, ...files] = pipedFrom?.words ?? []
    for (const file of [inputFile, ...source === 'cat' ? files : []]) if (file) this.#add(file)
    if (isShell && inputText) this.read(inputText, depth + 1)
  }

  /** @param {string} name Python's. */
  #addModule(name) {
    for (const ending of ['.py', '/__main__.py']) this.#add(name.replaceAll('.', '/') + ending)
  }

  /**
   * @param {string} command
   * @param {number} [depth]
   * @param {string} [stdin]
   */
  read(command, depth = 0, stdin = undefined) {
    if (depth > MAX_NESTING || command.length > MAX_PARSED_CHARS) this.isPartial = true
    if (depth > MAX_NESTING) return
    const steps = splitSteps(command.slice(0, MAX_PARSED_CHARS), (code) => this.read(code, depth + 1))
    for (const step of steps) {
      const words = fromProgram(step.words)
      const [program = '', operand] = words
      if (/^(?:cd|pushd|set-location)$/i.test(program)) this.#enter(words.length > 2 ? words[2] : operand ?? '~')
      // Whatever its name, it may be a script itself.
      if (isPath(program) && !/^\/(?:usr\/)?s?bin\//.test(program)) this.#add(program)
      if (!interprets(program)) continue
      this.#readInterpreter(words, { inputText: stdin, ...step }, depth)
      stdin = undefined
    }
  }
}

/**
 * @param {{ command: string, cwd?: string, stdin?: string }} command
 * @returns {{ paths: string[], isPartial: boolean }} Some of the paths may not exist.
 */
function scriptNamesOf({ command, cwd = '.', stdin }) {
  const names = new ScriptNames(cwd.replace(/(?<=[^/])\/$/, ''))
  names.read(command, 0, stdin)
  return { paths: [...names.paths], isPartial: names.isPartial }
}

module.exports = { scriptNamesOf }
