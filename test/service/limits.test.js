// The limits that no test of a feature covers. Each holds at its value, and refuses one more.
const assert = require('node:assert/strict')
const { after, before, test } = require('node:test')
const { sh } = require('../support/files')
const { startService } = require('../support/service')

const KIB = 1024
const MIB = KIB * KIB

let service, machine
before(async () => {
  service = await startService()
  machine = await service.environment.open('local', 'limits')
})
after(() => service.stop())

const x = (length) => 'x'.repeat(length)
const many = (length, make) => Array.from({ length }, (_, index) => make(index))
const variables = (count, length) => Object.fromEntries(many(count, (index) => [`V${index}`, x(length)]))
const save = (settings) => service.environment.save({ kind: 'local', name: 'other', ...settings })
const saveScene = (scene) => service.environment.saveScene({ id: 'scene', ...scene })
const exec = (request) => machine.exec({ command: 'true', ...request })
const invalid = (field) => ({ code: 'INVALID', field })

for (const [what, limit, attempt, refusal] of [
  ['a machine\'s name', 64, (size) => save({ name: x(size) }), invalid('name')],
  ['a note', 500, (size) => save({ note: x(size) }), invalid('note')],
  ['protected paths', 256, (size) => save({ protectedPaths: many(size, String) }), invalid('protectedPaths')],
  ['variables', 256, (size) => save({ env: variables(size, 1) }), invalid('env')],
  ['a variable', 32 * KIB, (size) => save({ env: variables(1, size) }), invalid('env')],
  ['the KiB of a machine\'s settings', 126, (size) => save({ env: variables(size, KIB) }), invalid('env')],
  ['a scene\'s id', 200, (size) => saveScene({ id: x(size) }), invalid('id')],
  ['a whitelist', 500, (size) => saveScene({ allowedMachines: many(size, () => 'local') }), invalid('allowedMachines')],
  ['a conversation\'s id', 160, (size) => service.environment.open('local', x(size)), invalid('conversationId')],
  ['a script', 4 * MIB, (size) => exec({ command: `#${x(size - 1)}` }), { code: 'LIMIT', field: 'command' }],
  ['stdin', 64 * MIB, (size) => exec({ stdin: Buffer.alloc(size) }), { code: 'LIMIT', field: 'stdin' }],
  ['kept output', 8 * MIB, (size) => exec({ maxOutputBytes: size }), invalid('maxOutputBytes')],
  ['a timeout', 2 ** 31 - 1, (size) => exec({ timeoutMs: size }), invalid('timeoutMs')],
  ['the KiB of a request', 253, (size) => exec({ env: variables(size, KIB) }), { code: 'LIMIT', message: /256 KiB/ }],
  ['a page of a listing', 250_000, (size) => machine.listPage('.', { limit: size }), invalid('limit')],
  ['matches', 100_000, (size) => machine.search({ pattern: 'x', maxMatches: size }), invalid('maxMatches')],
  ['a glob', 4 * KIB, (size) => machine.search({ glob: x(size) }), { code: 'LIMIT', message: /4096 bytes/ }],
]) {
  test(`the limit for ${what} is ${limit}`, async () => {
    await attempt(limit)
    await assert.rejects(attempt(limit + 1), refusal)
  })
}

test('a file of over 256 MiB is refused by its size, and can be read in parts', async () => {
  await sh(machine, 'truncate -s 1T huge')
  await assert.rejects(machine.read('huge'), { code: 'LIMIT', message: /^read huge: is too large/ })
  await assert.rejects(machine.read('huge', { length: 256 * MIB + 1 }), { code: 'LIMIT' })
  assert.equal((await machine.read('huge', { length: 256 * MIB })).length, 256 * MIB)
  assert.equal((await machine.read('huge', { offset: 2 ** 40 - 5 })).length, 5)
})

test('a target runs 128 jobs, whoever started them', async (t) => {
  t.after(() => service.environment.close('local'))
  const startIn = async (conversation) => {
    return (await service.environment.open('local', conversation)).startJob({ command: 'exec sleep 600' })
  }
  for (let index = 0; index < 128; index++) await startIn(`conversation-${index % 8}`)
  await assert.rejects(startIn('late'), { code: 'LIMIT', reason: 'job.limit', message: /already runs 128/ })
})

test('the 1,001st machine is refused, and an existing one can still be saved', async (t) => {
  const crowded = await startService()
  t.after(() => crowded.stop())
  await crowded.app.database.upsert('chatluna_environment_machine', many(999, (index) => (
    { id: `${index}`, format: 1, config: JSON.stringify({ kind: 'local', name: `m${index}` }), secrets: '{}' }
  )))
  await crowded.reload()
  await assert.rejects(crowded.environment.save({ kind: 'local', name: 'more' }), { reason: 'machine.too-many' })
  await crowded.environment.save({ kind: 'local', name: 'm7', note: 'changed' })
})
