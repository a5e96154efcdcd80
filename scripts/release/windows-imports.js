// An import library would tie the addon to a program named node.exe, and Koishi Desktop calls its
// Node koishi.exe. So the addon fills in its own import table, from whichever program loaded it.
const fs = require('node:fs')
const path = require('node:path')
const { updateFile } = require('../lib/files')
const { ROOT } = require('../lib/paths')
const { source } = require('../libraries/sources')

/** The names of all Node-API and libuv functions. */
function hostFunctions() {
  const nodeApi = fs.readFileSync(path.join(ROOT, 'node_modules/node-api-headers/def/node_api.def'), 'utf8')
  const libuv = fs.readFileSync(path.join(source('libuv1').tree, 'include/uv.h'), 'utf8')
  const matches = [
    ...nodeApi.matchAll(/^((?:napi|node_api)_\w+)/gm),
    ...libuv.matchAll(/UV_EXTERN[^;(]*\b(uv_\w+)\s*\(/g),
  ]
  return [...new Set(matches.map((match) => match[1]))]
}

/** Writes the table as a C file, and returns its path. */
function writeWindowsImports() {
  const file = path.join(ROOT, 'build/release/windows-imports.c')
  const names = hostFunctions()
  updateFile(file, [
    '#include <windows.h>',
    ...names.map((name) => `FARPROC __imp_${name};`),
    '__attribute__((constructor)) static void bind_to_host(void) {',
    '  HMODULE host = GetModuleHandleW(NULL);',
    ...names.map((name) => `  __imp_${name} = GetProcAddress(host, "${name}");`),
    '}\n',
  ].join('\n'))
  return file
}

module.exports = { writeWindowsImports }
