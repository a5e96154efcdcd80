const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const { capture } = require('../../scripts/lib/run')
const { MAX_LOADER_BYTES } = require('../../scripts/release/inspect')

const ADDON = `prebuilds/linux-${process.arch}-glibc/addon.node`
const RUNNER = `prebuilds/runner/linux-${process.arch}`
const LOADER = `prebuilds/loader/linux-${process.arch}`

function symbols(...options) {
  return capture(['nm', '--dynamic', '--format=just-symbols', ...options, ADDON]).trim().split('\n')
}

test('the addon exports nothing but the entry points of Node-API', () => {
  assert.deepEqual(symbols('--defined-only'), ['napi_register_module_v1', 'node_api_module_get_api_version_v1'])
})

test('the addon takes only Node-API, libuv and the C library from its host', () => {
  const isExpected = (name) => /^(napi_|node_api_|uv_|_ITM_|__gmon_start__)|@GLIBC_/.test(name)
  assert.deepEqual(symbols('--undefined-only').filter((name) => !isExpected(name)), [])
})

test('the addon is bound at load and stays mapped', () => {
  assert.match(capture(['readelf', '--dynamic', ADDON]), /Flags: NOW NODELETE/)
})

test('the runner and the loader are static and stripped', () => {
  for (const file of [RUNNER, LOADER]) {
    const layout = capture(['readelf', '--wide', '--segments', '--sections', '--dynamic', file])
    assert.match(layout, /\.text/)
    assert.doesNotMatch(layout, /INTERP|NEEDED|\.symtab/)
  }
})

test('the loader is within the bound that a release sets', () => {
  const { size } = fs.statSync(LOADER)
  assert.ok(size <= MAX_LOADER_BYTES, `it has ${size} bytes`)
})

test('no binary has an executable stack', () => {
  for (const file of [ADDON, RUNNER, LOADER]) {
    assert.match(capture(['readelf', '--wide', '--segments', file]), /GNU_STACK.* RW +0/)
  }
})
