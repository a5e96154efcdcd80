const assert = require('node:assert/strict')
const { test } = require('node:test')
const { foldersOf, isWithin } = require('../../js/policy/paths')

const CASES = [
  ['/srv/out', '/srv/out', true],
  ['/srv/out/a/b', '/srv/out', true],
  ['/srv/out/..a', '/srv/out', true],
  ['/srv/out', '/', true],
  ['/srv/outer/a', '/srv/out', false],
  ['/srv', '/srv/out', false],
  ['/srv/out/../secret', '/srv/out', false],
  ['/srv/out\\a', '/srv/out', false],
  ['C:/Out/a', 'C:/Out', true],
  ['C:/Out', 'C:/', true],
  ['C:/Outer', 'C:/Out', false],
  ['D:/Out/a', 'C:/Out', false],
  ['/Out/a', 'C:/Out', false],
  ['//nas/share/a', '//nas/share/', true],
  ['//nas/shared/a', '//nas/share/', false],
]

for (const [path, folder, expected] of CASES) {
  test(`a grant for ${folder} ${expected ? 'covers' : 'does not cover'} ${path}`, () => {
    assert.equal(isWithin(path, folder), expected)
  })
}

test('a path that cannot be looked at does not widen a grant to the folder above', async () => {
  const stat = async (path) => (path === '/srv/new.txt' ? undefined : assert.fail('the link was lost'))
  assert.deepEqual(await foldersOf({ stat }, ['/srv/new.txt', '/home/folder']), ['/srv', '/home/folder'])
})
