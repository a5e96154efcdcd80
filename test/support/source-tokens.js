// The product's sources as tokens, for tests that hold all of them to a rule.
const fs = require('node:fs')
const path = require('node:path')
const ts = require('typescript')
const { listFiles } = require('../../scripts/lib/files')
const { ROOT } = require('../../scripts/lib/paths')

const C_TOKEN = /\/\*[^]*?\*\/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|->|[=!<>]=|\S/g

/** @param {ts.Node} node */
function leavesOf(node) {
  if (ts.isJSDoc(node)) return []
  return ts.isToken(node) || ts.isTemplateExpression(node) ? [node.getText()] : node.getChildren().flatMap(leavesOf)
}

/** Without comments. A string is one token, with its quotes. Of a Vue file, only the script counts. */
function tokensOf(file, text) {
  if (/\.[ch]$/.test(file)) return (text.match(C_TOKEN) ?? []).filter((token) => !token.startsWith('/*'))
  const script = file.endsWith('.vue') ? /<script.*?>([^]*?)<\/script>/.exec(text)?.[1] ?? '' : text
  return leavesOf(ts.createSourceFile('source.ts', script, ts.ScriptTarget.Latest, true))
}

/** The text of each source file in src/ and js/, by its path. */
function readSources() {
  const files = ['src', 'js'].flatMap((folder) => listFiles(folder))
    .filter((file) => /\.(c|h|js|ts|vue)$/.test(file) && !file.includes('/dist/'))
  return Object.fromEntries(files.map((file) => [file, fs.readFileSync(path.join(ROOT, file), 'utf8')]))
}

module.exports = { readSources, tokensOf }
