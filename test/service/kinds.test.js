const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { messages } = require('../../js/locales')
const { kindOf, kinds } = require('../../js/service/kinds')
const { fieldsOf, parseConfig } = require('../../js/service/machine-config')
const { readSources, tokensOf } = require('../support/source-tokens')

const REGISTRIES = ['src/backends/registry.c', 'js/service/kinds/index.js']
const PUBLIC_TYPE = 'js/api/config.d.ts'

/** The files that name the kind in a string, a reason, a path, a key or a style, and are not its own. */
function strayMentions(name, sources) {
  const mention = new RegExp(`['"\`]${name}['"\`.]|(backends|kinds)/${name}\\b|[{,]\\s*${name}\\s*:|\\.${name}\\s*\\{`)
  const places = [...REGISTRIES, PUBLIC_TYPE, `src/backends/${name}/`, `js/service/kinds/${name}/`]
  const isOwn = (file) => places.some((place) => file.startsWith(place))
  return Object.entries(sources)
    .filter(([file, text]) => !isOwn(file) && text.includes(name))
    .filter(([file, text]) => mention.test(file.endsWith('.vue') ? text : tokensOf(file, text).join(' ')))
    .map(([file]) => file)
}

test('a mention of a kind is noticed, but not in a comment or in its own folders', () => {
  const stray = {
    'js/a.js': 'if (config.kind === \'ssh\') run()',
    'js/b.ts': 'const ICONS = { ssh: 1 }',
    'js/c.vue': '<template><p v-if="kind === \'ssh\'" /></template>',
    'js/d.js': 'require(\'./kinds/ssh/address\')',
    'src/backends/e2b/e.c': 'fail("ssh.no-shell");',
  }
  const allowed = { 'js/f.js': '// Such as \'ssh\'.\nrun()', 'src/backends/ssh/g.c': 'name = "ssh";' }
  assert.deepEqual(strayMentions('ssh', { ...stray, ...allowed }), Object.keys(stray))
})

const sources = readSources()

for (const [name, kind] of Object.entries(kinds)) {
  const form = [...kind.page.basic, ...kind.page.advanced]

  test(`${name} is named only in its own folders and the registries`, () => {
    assert.deepEqual(strayMentions(name, sources), [])
  })

  test(`the form of ${name} has each of its fields once, and hides its secrets`, () => {
    assert.deepEqual(['kind', ...form.map((field) => field.name)].sort(), Object.keys(fieldsOf(kind)).sort())
    const hidden = form.filter(({ type }) => type.startsWith('secret')).map((field) => field.name)
    assert.deepEqual(hidden.sort(), kind.secrets.toSorted())
  })

  test(`the words for ${name} are in its own locale files, and label each field`, () => {
    for (const locale of Object.keys(messages)) {
      const text = fs.readFileSync(path.join(__dirname, `../../js/locales/${locale}/${name}.json`), 'utf8')
      const own = JSON.parse(text)['chatluna-environment'].page.kinds[name]
      const { page } = messages[locale]['chatluna-environment']
      assert.deepEqual(page.kinds[name], own)
      assert.ok(own.name && own.about && own.risk)
      assert.deepEqual(form.filter((field) => !own.fields?.[field.name]?.label && !page.fields[field.name]?.label), [])
    }
  })
}

test('each kind tells its address and network, and whether it writes to anything shared', () => {
  const describe = (config) => kindOf(config).describe(parseConfig({ name: 'm', ...config }))
  const docker = { kind: 'docker', image: 'alpine' }
  const mounting = (target, writable) => ({ ...docker, mounts: [{ source: '/srv', target, writable }] })
  for (const [config, address, network, writesShared] of [
    [{ kind: 'ssh', host: 'me@nas:2222', root: '~' }, 'me@nas', 'host', true],
    [{ kind: 'e2b', template: 'base' }, 'base', 'internet', false],
    [{ kind: 'e2b', template: 'base', network: false }, 'base', 'none', false],
    [{ ...docker, network: true }, 'alpine', 'internet', false],
    [mounting('/data', false), 'alpine', 'none', false],
    [mounting('/data', true), 'alpine', 'none', true],
    [mounting('/work', true), 'alpine', 'none', false],
    [mounting('/work/../workshop', true), 'alpine', 'none', true],
  ]) {
    assert.deepEqual(describe(config), { address, network, writesShared })
  }
  const here = { address: '/srv', network: 'host', writesShared: true, os: process.platform }
  assert.deepEqual(describe({ kind: 'local', root: '/srv' }), here)
})
