const assert = require('node:assert/strict')
const { test } = require('node:test')
const { capture } = require('../../scripts/lib/run')

const ADDON = `prebuilds/linux-${process.arch}-glibc/addon.node`
const RUNNER = `prebuilds/runner/linux-${process.arch}`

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

test('the runner is static and stripped', () => {
  const layout = capture(['readelf', '--wide', '--segments', '--sections', '--dynamic', RUNNER])
  assert.match(layout, /\.text/)
  assert.doesNotMatch(layout, /INTERP|NEEDED|\.symtab/)
})

test('neither binary has an executable stack', () => {
  for (const file of [ADDON, RUNNER]) {
    assert.match(capture(['readelf', '--wide', '--segments', file]), /GNU_STACK.* RW +0/)
  }
})
