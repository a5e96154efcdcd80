// Every setting of every kind, as people type and paste it.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { Logger } = require('koishi')
const { Config } = require('../..')
const { stampOf } = require('../../js/service/addon-settings')
const { kinds } = require('../../js/service/kinds')
const { fieldsOf, parseConfig } = require('../../js/service/machine-config')
const { splitPaths } = require('../../js/typed')
const { startService, temporaryFolder } = require('../support/service')

const COMMON = {
  name: 'box', root: '/srv/my work', authority: 2, note: '“Python” is here', shell: '/bin/zsh', env: { TZ: 'UTC' },
  legacyEncoding: 'big5',
}
const SHARED = { ...COMMON, protectedPaths: ['~/keys', '*.pem'] }
const SAMPLES = {
  local: SHARED,
  ssh: {
    ...SHARED, host: 'nas.example', port: 2222, username: 'bot', privateKeyPath: '~/.ssh/id_rsa', runnerDir: '/opt/run',
    via: 'gateway',
    hostKey: `SHA256:${'A'.repeat(43)}`, password: 'secret', passphrase: 'secret',
  },
  docker: {
    ...COMMON, image: 'python:3.12-slim', host: 'tcp://nas.example:2376', certPath: '/etc/certs', user: '1000:1000',
    mounts: [{ source: '/srv/data', target: '/data' }], timeZone: 'Asia/Shanghai',
    allowHosts: ['example.com', '*.example.org:8443'], allowAddresses: ['192.168.1.0/24'],
    runtime: 'runsc', registryUsername: 'bot', registryPassword: 'secret', diskMb: 2048,
  },
  kubernetes: {
    ...COMMON, image: 'python:3.12-slim', kubeconfigPath: '~/.kube/config', context: 'admin@prod', namespace: 'bots',
    arch: 'arm64', user: '1000:1000', storageClass: 'local-path', runtime: 'gvisor', pullSecret: 'registry',
    root: '/sandbox/my work',
    allowHosts: ['example.com'], allowAddresses: ['192.168.1.0/24'], timeZone: 'Asia/Shanghai',
  },
  e2b: {
    ...COMMON, apiKey: 'e2b_0123', template: 'base', domain: 'e2b.example', apiUrl: 'https://api.example',
    sandboxUrl: 'https://box.example', proxy: 'socks5h://127.0.0.1:1080', proxyPassword: 'secret',
    timeZone: 'Asia/Shanghai',
  },
}
/** Any character may be meant in these. A pasted key has tests of its own. */
const EXACT = [
  'kind', 'note', 'password', 'passphrase', 'proxyPassword', 'registryPassword', 'privateKey', 'kubeconfig',
]
const NOT_TEXT = ['number', 'minutes', 'switch', 'confine']

const widen = (text) => text.replace(/[!-~]/g, (character) => String.fromCharCode(character.charCodeAt(0) + 0xFEE0))

/** These never change the meaning. */
const WRAPPINGS = [
  ['  ', '\t\r\n'], ['\u3000', '\u00A0'], ['\uFEFF', '\u200B'], ['\u202A', '\u202C'], ['\u2066', '\u2069'],
  ['"', '"'], ['\'', '\''], ['`', '`'], ['“', '”'], ['‘', '’'], ['「', '」'], ['\u202A" ', '"\n'],
]
const SLIPS = [
  widen,
  (text) => `${text.slice(0, 2)}\u200B${text.slice(2)}`,
  (text) => `${text.slice(0, 2)}\u00AD${text.slice(2)}`,
  (text) => `"${text}`,
  (text) => `${text}”`,
  (text) => `${text}, ${text}`,
  (text) => `${text}\n${text}`,
]

/** The value with each of its texts rewritten. Variables have only their names rewritten. */
function rewrite(field, value, change) {
  if (typeof value === 'string') return change(value)
  if (Array.isArray(value)) return value.map((item) => rewrite(field, item, change))
  return Object.fromEntries(Object.entries(value).map(([key, text]) => (
    field === 'env' ? [change(key), text] : [key, change(text)]
  )))
}

function outcomeOf(config) {
  try {
    return parseConfig(config)
  } catch (error) {
    assert.equal(error.code, 'INVALID')
    return { refused: error.field.split('.')[0] }
  }
}

for (const [kind, sample] of Object.entries(SAMPLES)) {
  const clean = { kind, ...sample }
  const form = [...kinds[kind].page.basic, ...kinds[kind].page.advanced]
  const isText = (name) => !NOT_TEXT.includes(form.find((it) => it.name === name).type)
  const fields = Object.keys(fieldsOf(kinds[kind])).filter((field) => !EXACT.includes(field))

  test(`each text of ${kind} means the same in quotes, spaces and invisible marks`, () => {
    assert.deepEqual(parseConfig(clean), { ...parseConfig(clean), ...clean })
    for (const field of fields.filter(isText)) {
      assert.ok(field in sample, `${field} needs a sample`)
      for (const [start, end] of WRAPPINGS) {
        const typed = rewrite(field, sample[field], (text) => start + text + end)
        assert.deepEqual(outcomeOf({ ...clean, [field]: typed }), parseConfig(clean), JSON.stringify([field, typed]))
      }
    }
  })

  test(`a slip in a text of ${kind} is mended, or refused by field`, () => {
    // The page mends a full-width name. For a program it is a name like any other.
    for (const field of fields.filter((name) => isText(name) && name !== 'name')) {
      for (const slip of SLIPS) {
        const typed = rewrite(field, sample[field], slip)
        const outcome = outcomeOf({ ...clean, [field]: typed })
        const expected = outcome.refused ? { refused: field } : parseConfig(clean)
        assert.deepEqual(outcome, expected, JSON.stringify({ [field]: typed }))
      }
    }
  })

  test(`text in a number or a switch of ${kind} is refused by field, and so is a secret with an invisible mark`, () => {
    for (const field of fields.filter((name) => !isText(name))) {
      for (const typed of ['false', '1,024', '１０']) {
        assert.deepEqual(outcomeOf({ ...clean, [field]: typed }), { refused: field })
      }
    }
    for (const field of Object.keys(sample).filter((name) => sample[name] === 'secret')) {
      assert.deepEqual(outcomeOf({ ...clean, [field]: 'secret\u200B' }), { refused: field })
      assert.equal(outcomeOf({ ...clean, [field]: ' "密码，ａ" ' })[field], ' "密码，ａ" ')
    }
  })
}

test('a path is understood as shells, dialogs and input methods give it, and a name keeps its own marks', () => {
  for (const [typed, root = typed] of [
    ['$HOME/work', '~/work'], ['%USERPROFILE%/work', '~/work'], ['/srv/My\\ Files', '/srv/My Files'],
    ['～／资料（旧）', '~/资料（旧）'], ['~、资料、新', '~/资料/新'],
    ['/srv/合同，发票'], ['/srv/AC／DC'], ['/srv/“旧”'], ['/srv/it\'s'], ['/srv/❤️'], ['/srv/👨‍👩‍👧'], ['/srv/12:30'],
    ['/srv/a b\\ c'],
  ]) {
    assert.equal(parseConfig({ kind: 'local', name: 'a', root: typed }).root, root)
  }
  assert.deepEqual(splitPaths('Ｄ：、资料；"C:\\My Files"'), ['D:\\资料', 'C:\\My Files'])
})

test('what would not do as it seems is refused, with its reason', () => {
  for (const [kind, fields, reason] of [
    ['local', { root: 'C:\\work' }, 'field.windows-path'],
    ['local', { root: '$WORK/a' }, 'field.path'],
    ['local', { root: '~alice/a' }, 'field.path'],
    ['local', { root: 'smb://nas/a' }, 'field.path'],
    ['local', { shell: 'bash -l' }, 'field.shell'],
    ['local', { shell: '/usr/bin/env bash' }, 'field.shell'],
    ['local', { shell: '~/bin/zsh' }, 'field.shell'],
    ['local', { env: { 'TZ UTC': '' } }, 'field.variable'],
    ['local', { env: { 'TZ＝UTC': '' } }, 'field.invalid'],
    ['local', { protectedPaths: ['/etc/app *.pem'] }, 'field.two-values'],
    ['local', { protectedPaths: ['/etc/app # keys'] }, 'field.two-values'],
    ['docker', { mounts: [{ source: '/srv:/data', target: '/data' }] }, 'docker.bad-mount'],
    ['docker', { mounts: [{ source: '/srv', target: '/data:ro' }] }, 'docker.bad-mount'],
    ['e2b', { root: 'D:\\work' }, 'field.windows-path'],
  ]) {
    const field = new RegExp(`^${Object.keys(fields)[0]}`)
    assert.throws(() => parseConfig({ kind, ...SAMPLES[kind], ...fields }), { field, reason }, JSON.stringify(fields))
  }
})

test('a list of paths may be written in any usual way', () => {
  const paths = ['/etc/my app', '~/keys', '*.pem', '.env']
  const quoted = paths.map((each) => `"${each}"`)
  for (const list of [
    ...['\n', '\r\n', '\r', '\t', ',', ', ', ';', '，', '；', '、', '|'].map((mark) => paths.join(mark)),
    ...[' ', ',', '，'].map((mark) => quoted.join(mark)),
    JSON.stringify(paths),
    JSON.stringify(paths, null, 2),
    paths.map((each) => `- ${each}\n`).join(''),
    paths.map((each) => `“${each}”，`).join('\n'),
    '/etc/my app:~/keys\n*.pem .env',
    '/etc/my app ~/keys\n\n＊。pem\n.env\n.env',
  ]) {
    assert.deepEqual(parseConfig({ kind: 'local', name: 'a', protectedPaths: [list] }).protectedPaths, paths, list)
  }
})

test('what a save has cleaned is unchanged by the next save', () => {
  const pieces = ['/', '／', '~', '～', 'a', '资', ' ', '"', '“', '”', ',', '、', '*', '。', '\\', ':', 'C', '- ', '\u200B']
  let saved = 0
  for (let number = 0; number < pieces.length ** 4; number += 7) {
    const pieceAt = (place) => pieces[Math.floor(number / pieces.length ** place) % pieces.length]
    const typed = [0, 1, 2, 3].map(pieceAt).join('')
    for (const fields of [{ root: typed }, { protectedPaths: [typed] }]) {
      const once = outcomeOf({ kind: 'local', name: 'a', ...fields })
      if (once.refused) continue
      assert.deepEqual(outcomeOf(once), once, JSON.stringify(typed))
      saved++
    }
  }
  assert.ok(saved > 10_000)
})

async function storeAsTyped(service, name, fields) {
  const table = 'chatluna_environment_machine'
  const row = (await service.app.database.get(table, {})).find(({ config }) => JSON.parse(config).name === name)
  const config = { ...JSON.parse(row.config), ...fields }
  await service.app.database.set(table, row.id, { config: JSON.stringify(config) })
  await service.reload()
  return config
}

test('typed paths protect their files, also those that an earlier version stored as they were', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const root = temporaryFolder()
  const names = ['quoted', 'one', 'two', 'a.pem', 'Smith, John', 'key.txt']
  for (const name of [...names, 'free']) fs.writeFileSync(path.join(root, name), 'text')
  const protectedPaths = [`\u202A“${root}/quoted”`, 'one，two', '"＊.pem"', 'Smith, John', 'key。txt']

  async function assertProtected() {
    const machine = await service.environment.open('local', 'a')
    for (const name of names) await assert.rejects(machine.read(name), { zone: 'protected' }, name)
    await machine.read('free')
  }
  await service.environment.save({ kind: 'local', name: 'local', root, protectedPaths })
  await assertProtected()
  await storeAsTyped(service, 'local', { protectedPaths })
  await assertProtected()
})

test('stored settings that would now be refused still load, and clean ones keep their stamps', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  const stored = await storeAsTyped(service, 'local', { root: '$WORK', shell: 'bash -l', env: { 'A B': '' } })
  assert.deepEqual((await service.environment.list())[0].config, stored)
  // As the first release stamped them.
  const stamps = ['docker', 'e2b'].map((kind) => stampOf(parseConfig({ kind, ...SAMPLES[kind], runtime: undefined })))
  assert.deepEqual(stamps, ['4ffacf1e2699f420', 'cbcc6de757b8970d'])
})

test('a stored name that looks like a slip works, and outlasts a change of another field', async (t) => {
  const service = await startService()
  t.after(() => service.stop())
  for (const name of ['a,/b', 'My\\ Files', 'a\u200Eb']) {
    const root = path.join(temporaryFolder(), name)
    fs.mkdirSync(root, { recursive: true })
    const stored = await storeAsTyped(service, 'local', { root, env: { 'A B': '' }, protectedPaths: ['/srv/a /b'] })
    assert.equal((await service.environment.test(stored)).root, root)
    await service.environment.save({ ...stored, note: name })
    assert.deepEqual((await service.environment.list())[0].config, { ...stored, note: name })
    await assert.rejects(service.environment.save({ ...stored, root: '/a,/c' }), { field: 'root' })
  }
})

test('a jump host\'s user name is taken whole', () => {
  for (const username of ['admin:nas', 'me@root@nas', 'me,nas', 'CORP\\Li Lei']) {
    assert.equal(parseConfig({ kind: 'ssh', ...SAMPLES.ssh, username }).username, username)
  }
})

test('a key that is none of the plugin\'s settings is named in the log', async (t) => {
  const { targets, levels: { base } } = Logger
  const lines = []
  Logger.targets = [{ record: ({ content }) => lines.push(content) }]
  Logger.levels.base = Logger.WARN
  t.after(() => Object.assign(Logger, { targets }).levels.base = base)
  const service = await startService({ config: { whitelist: ['local'], approverAuthority: 3, $filter: true } })
  await service.stop()
  assert.deepEqual(lines.flatMap((line) => /no setting "(.*)"/.exec(line)?.[1] ?? []), ['whitelist'])
})

test('text in the plugin\'s own settings is refused by field', () => {
  for (const field of Object.keys(new Config({}))) {
    for (const typed of ['false', '４', '120 s', -1]) assert.throws(() => new Config({ [field]: typed }), RegExp(field))
  }
})
