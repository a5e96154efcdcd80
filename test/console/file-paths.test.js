// How the Files tab takes a machine's paths apart. No browser test has a Windows machine.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { test } = require('node:test')
const vm = require('node:vm')
const ts = require('typescript')

const paths = {}
const source = fs.readFileSync(require.resolve('../../js/console/client/files/paths.ts'), 'utf8')
const script = ts.transpile(source, { module: 'commonjs', target: 'es2022' })
vm.compileFunction(script, ['require', 'exports'])(() => ({}), paths)

test('the steps to a folder start at its root, drive or share', () => {
  const steps = (path) => paths.stepsTo(path).map((step) => step.path)
  assert.deepEqual(steps('/'), ['/'])
  assert.deepEqual(steps('/a\\b/C:'), ['/', '/a\\b', '/a\\b/C:'])
  assert.deepEqual(steps('C:/Users/张三'), ['C:/', 'C:/Users', 'C:/Users/张三'])
  assert.deepEqual(steps('//nas/share/a'), ['//nas/share/', '//nas/share/a'])
})

test('a confirmed folder covers what is in it, and no neighbour with a longer name', () => {
  const covered = ['C:/keys', 'C:/keys/a', 'C:/keys2', 'C:/'].map((path) => paths.isWithin(path, 'C:/keys'))
  assert.deepEqual(covered, [true, true, false, false])
})
