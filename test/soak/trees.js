// Folders of files whose every byte follows from a token. A tree is an object of buffers, by path.
const assert = require('node:assert/strict')
const { createHash } = require('node:crypto')
const { until } = require('../support/service')

/** No two parts of it are alike. */
const noiseOf = (token, size) => createHash('shake128', { outputLength: size }).update(token).digest()

function treeOf(token, sizes) {
  return Object.fromEntries(Object.entries(sizes).map(([path, size]) => [path, noiseOf(`${token} ${path}`, size)]))
}

async function writeTree(client, folder, tree) {
  for (const [path, bytes] of Object.entries(tree)) await client.call('write', `${folder}/${path}`, bytes)
}

async function* filesIn(client, folder, prefix = '') {
  for (const { name, type } of await client.call('list', folder)) {
    if (type === 'directory') yield* filesIn(client, `${folder}/${name}`, `${prefix}${name}/`)
    else yield [prefix + name, await client.call('read', `${folder}/${name}`)]
  }
}

async function checkTree(client, folder, tree, breach) {
  const missing = new Set(Object.keys(tree))
  for await (const [path, bytes] of filesIn(client, folder)) {
    assert.ok(missing.delete(path), `${breach}: ${folder} should not have ${path}`)
    assert.ok(tree[path].equals(bytes), `${breach}: ${folder}/${path} holds ${bytes.length} wrong bytes`)
  }
  assert.equal(missing.size, 0, `${breach}: ${folder} lacks ${[...missing]}`)
}

/** Those of a killed runner are removed by the next one, in the background. */
async function checkNoTemporaryFiles(client, folder) {
  const find = () => client.call('exec', { command: `find ${folder} -name '.*'` })
  await until(async () => (await find()).stdout === '', `the temporary files in ${folder} on ${client.machine} to go`)
}

module.exports = { checkNoTemporaryFiles, checkTree, noiseOf, treeOf, writeTree }
