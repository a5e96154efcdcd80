const assert = require('node:assert/strict')
const { test } = require('node:test')
const { decide, explain } = require('../../js/policy/decide')

const GLOBAL = {
  id: 'global',
  defaultMachine: 'local',
  allowedMachines: ['local', 'box'],
  readOutside: 'allow',
  write: 'allow',
  execShared: 'ask',
  execIsolated: 'allow',
}
const machines = [{ name: 'local', authority: 1 }, { name: 'box', authority: 3 }, { name: 'server', authority: 3 }]
const rulesWith = (...scenes) => ({ scenes: [GLOBAL, ...scenes], machines })

function person(userId, authority, where = { channelId: 'c', guildId: 'g', direct: false }) {
  const permitted = machines.filter((machine) => machine.authority <= authority).map(({ name }) => name)
  return { speaker: { platform: 'qq', userId, ...where }, name: userId, authority, permitted }
}

const admin = person('admin', 4)
const member = person('member', 1)
const summarize = ({ verdict, rule }) => rule ?? verdict

const MACHINE_CASES = [
  ['the default machine is used when none is named', [], { people: [member] }, 'allow'],
  ['a whitelisted machine still needs its permission', [], { people: [member], machine: 'box' }, 'permission'],
  ['a permitted machine still needs the whitelist', [], { people: [admin], machine: 'server' }, 'whitelist'],
  ['an unknown machine is refused', [], { people: [admin], machine: 'nope' }, 'unknown-machine'],
  ['an unknown user is refused', [], { people: [{ ...admin, authority: undefined }] }, 'unknown-user'],
  ['an empty whitelist allows nothing', [{ id: 'a', allowedMachines: [] }], { people: [admin] }, 'whitelist'],
  ['there is no fallback from a default', [{ id: 'a', defaultMachine: 'server' }], { people: [admin] }, 'whitelist'],
  ['a member in the turn limits an admin', [], { people: [admin, member], machine: 'box' }, 'permission'],
  ['an admin in the turn does not lift a member', [], { people: [member, admin], machine: 'box' }, 'permission'],
]

for (const [title, scenes, request, expected] of MACHINE_CASES) {
  test(title, () => assert.equal(summarize(decide(rulesWith(...scenes), request)), expected))
}

test('a call without a machine is refused where no scene has a default', () => {
  const rules = { scenes: [{ ...GLOBAL, defaultMachine: undefined }], machines }
  assert.equal(decide(rules, { people: [admin] }).rule, 'no-default')
})

// The need, the field that is varied, and the verdicts under allow, ask and deny.
const ACTION_CASES = [
  [{ action: 'read' }, 'readOutside', 'allow allow allow'],
  [{ action: 'readOutside' }, 'readOutside', 'allow ask deny'],
  [{ action: 'write' }, 'write', 'allow ask deny'],
  [{ action: 'writeOutside' }, 'write', 'ask ask deny'],
  [{ action: 'writeOutside' }, 'writeOutsideIsolated', 'ask ask ask'],
  [{ action: 'writeOutside', isPrivate: true }, 'writeOutsideIsolated', 'allow ask deny'],
  [{ action: 'writeOutside', isPrivate: true }, 'write', 'ask ask deny'],
  [{ action: 'protected' }, 'readOutside', 'ask ask deny'],
  [{ action: 'protected' }, 'write', 'ask ask ask'],
  [{ action: 'protected', changes: true }, 'write', 'ask ask deny'],
  [{ action: 'protected', changes: true }, 'readOutside', 'ask ask deny'],
  [{ action: 'execIsolated' }, 'execIsolated', 'allow ask deny'],
  [{ action: 'execIsolated' }, 'execShared', 'allow allow allow'],
  [{ action: 'execShared' }, 'execShared', 'allow ask deny'],
  [{ action: 'execUnconfined' }, 'execShared', 'ask ask deny'],
]

for (const [need, field, expected] of ACTION_CASES) {
  test(`${JSON.stringify(need)} gives ${expected} as ${field} is allow, ask and deny`, () => {
    const under = (mode) => decide(rulesWith({ id: 'a', [field]: mode }), { people: [admin], need }).verdict
    assert.equal(['allow', 'ask', 'deny'].map(under).join(' '), expected)
  })
}

test('scenes rank by channel, guild, direct or group, user, platform, then the lower authority ceiling', () => {
  const ranked = [
    { channelId: 'c' },
    { guildId: 'g', userId: 'member' },
    { guildId: 'g' },
    { direct: false },
    { userId: 'member', platform: 'qq', maxAuthority: 1 },
    { userId: 'member' },
    { platform: 'qq' },
    { maxAuthority: 1 },
    { maxAuthority: 2 },
    {},
  ].map((match, index) => ({ id: `scene-${9 - index}`, match, write: 'ask' }))
  for (const [index, { id }] of ranked.entries()) {
    assert.equal(explain(rulesWith(...ranked.slice(index).reverse()), member).modes.write.scene, id)
  }
})

test('each field comes from the most specific scene that sets it', () => {
  const group = { id: 'group', match: { guildId: 'g' }, allowedMachines: ['box'] }
  const user = { id: 'user', match: { userId: 'admin' }, allowedMachines: ['server'], execShared: 'allow' }
  const { modes, machines: verdicts } = explain(rulesWith(group, user), admin)
  assert.deepEqual(modes.execShared, { value: 'allow', scene: 'user' })
  assert.deepEqual(modes.write, { value: 'allow', scene: 'global' })
  assert.deepEqual(verdicts.map(({ rule }) => rule), ['whitelist', 'allowed', 'whitelist'])
  assert.equal(verdicts[0].scene, 'group')
})

test('a condition on a guild does not match a direct message, which has none', () => {
  const rules = rulesWith({ id: 'group', match: { guildId: 'g' }, execShared: 'allow' })
  const alone = person('admin', 4, { channelId: 'private:admin', direct: true })
  assert.equal(explain(rules, alone).modes.execShared.scene, 'global')
})

test('only those whose scene asks are named as askers', () => {
  const rules = rulesWith({ id: 'newcomers', match: { maxAuthority: 1 }, readOutside: 'ask' })
  assert.deepEqual(decide(rules, { people: [admin, member], need: { action: 'readOutside' } }).askers, [member])
})

const MINE = { id: 'mine', match: { userId: 'admin' } }
const READ_ONLY_CASES = [
  ['follows execShared until it is set', {}, {}, 'ask'],
  ['is set beside execShared', { execReadOnly: 'allow' }, {}, 'allow'],
  ['yields to execShared in a more specific scene', { execReadOnly: 'allow' }, { execShared: 'ask' }, 'ask'],
  ['wins in a more specific scene', { execShared: 'allow' }, { execReadOnly: 'deny' }, 'execReadOnly'],
  ['never lifts execShared: deny', { execShared: 'deny' }, { execReadOnly: 'allow' }, 'execShared'],
  ['spares nobody who must ask to read outside', { execReadOnly: 'allow' }, { readOutside: 'ask' }, 'ask'],
  ['is not held back by changeShared once it is set', { execReadOnly: 'allow' }, { changeShared: 'deny' }, 'allow'],
  ['is held back by changeShared until then', { execShared: 'allow' }, { changeShared: 'deny' }, 'changeShared'],
]

for (const [title, global, mine, expected] of READ_ONLY_CASES) {
  test(`execReadOnly ${title}`, () => {
    const rules = { scenes: [{ ...GLOBAL, ...global }, { ...MINE, ...mine }], machines }
    assert.equal(summarize(decide(rules, { people: [admin], need: { action: 'execReadOnly' } })), expected)
  })
}
