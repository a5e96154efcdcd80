const assert = require('node:assert/strict')
const { test } = require('node:test')
const { decide, explain, usableBy, withoutMachine } = require('../../js/policy/decide')
const { seededRandom } = require('../support/random')

const ROUNDS = 3000
const NAMES = ['a', 'b', 'c']
const MODES = ['allow', 'allow', 'ask', 'deny']
const ACTIONS = [
  'read', 'readOutside', 'write', 'writeOutside', 'protected', 'execIsolated', 'execShared', 'execUnconfined',
  'writeIrreversible', 'execReadOnly', 'releaseJob',
]
const STRICTNESS = { allow: 0, ask: 1, deny: 2 }

function generator(seed) {
  const { below, pick } = seededRandom(seed)
  const most = (items) => items.filter(() => below(4) > 0)
  const someOf = (object) => Object.fromEntries(Object.entries(object).filter(() => below(3) === 0))
  const where = () => ({ platform: pick(['qq', 'tg']), userId: pick(['u', 'v']), direct: pick([true, false]) })
  const chat = () => ({ channelId: pick(['c', 'd']), guildId: pick(['g', 'h']) })
  const settings = () => ({
    defaultMachine: pick(NAMES),
    allowedMachines: most(NAMES),
    ...Object.fromEntries(['readOutside', 'write', 'execShared', 'execIsolated'].map((field) => [field, pick(MODES)])),
    ...below(2) && { execReadOnly: pick(MODES) },
    ...below(4) === 0 && { changeShared: pick(MODES) },
    ...below(2) && { writeOutsideIsolated: pick(MODES) },
  })
  const match = () => someOf({ ...where(), ...chat(), maxAuthority: below(5) })
  const scene = (id) => ({ id, match: match(), ...someOf(settings()) })
  const person = () => ({ speaker: { ...where(), ...someOf(chat()) }, authority: below(5), permitted: most(NAMES) })
  return () => ({
    pick,
    person,
    rules: {
      scenes: [{ id: 'global', ...settings() }, ...Array.from({ length: below(10) }, (_, index) => scene(`s${index}`))],
      machines: NAMES.map((name) => ({ name, authority: 1 })),
    },
    request: {
      people: Array.from({ length: 1 + below(2) }, person),
      machine: pick([undefined, ...NAMES]),
      need: { action: pick(ACTIONS), changes: pick([true, false]) },
    },
  })
}

/** Checks a property on many worlds, which between them must reach every verdict. */
function property(title, seed, check) {
  test(title, () => {
    const next = generator(seed)
    const verdicts = new Set()
    for (let round = 0; round < ROUNDS; round++) {
      const world = next()
      const decision = decide(world.rules, world.request)
      verdicts.add(decision.verdict)
      assert.ok(check({ ...world, decision }), `seed ${seed}, round ${round}: ${JSON.stringify(world)}`)
    }
    assert.equal(verdicts.size, 3)
  })
}

const isAtLeastAsStrict = (after, before) => STRICTNESS[after.verdict] >= STRICTNESS[before.verdict]

property('adding a speaker never allows more', 1, ({ rules, request, decision, person }) => (
  isAtLeastAsStrict(decide(rules, { ...request, people: [...request.people, person()] }), decision)
))

property('deleting a machine leaves exactly the other usable ones', 2, ({ rules, request: { people }, pick }) => {
  const gone = pick(NAMES)
  const after = { ...rules, scenes: rules.scenes.map((scene) => withoutMachine(scene, gone)) }
  // The machine stays listed, as it would be if someone made a new one of the same name.
  return usableBy(after, people).join() === usableBy(rules, people).filter((name) => name !== gone).join()
})

property('taking a permission away never allows more', 3, ({ rules, request, decision, pick }) => {
  const lost = pick(NAMES)
  const people = request.people.map((each) => ({ ...each, permitted: each.permitted.filter((name) => name !== lost) }))
  return isAtLeastAsStrict(decide(rules, { ...request, people }), decision)
})

property('the order in which scenes are stored does not matter', 4, ({ rules, request, decision }) => (
  JSON.stringify(decide({ ...rules, scenes: rules.scenes.toReversed() }, request)) === JSON.stringify(decision)
))

property('a call passes only on the machine asked for, and one that all may use', 5, ({ rules, request, decision }) => (
  decision.verdict === 'deny'
  || (usableBy(rules, request.people).includes(decision.machine)
    && (request.machine ?? decision.machine) === decision.machine)
))

property('what crosses the boundary is never simply allowed', 6, ({ request, decision }) => (
  decision.verdict !== 'allow'
  || !['writeOutside', 'writeIrreversible', 'protected', 'execUnconfined', 'releaseJob'].includes(request.need.action)
))

const verdictFor = (action, rules, request) => decide(rules, { ...request, need: { action } }).verdict

property('without execReadOnly, a read-only command is judged as any other', 7, ({ rules, request }) => {
  const old = { ...rules, scenes: rules.scenes.map(({ execReadOnly, ...scene }) => scene) }
  const unconfinable = decide(old, { ...request, need: { action: 'execReadOnly', cannotConfine: true } }).verdict
  return verdictFor('execReadOnly', old, request) === verdictFor('execShared', old, request)
    && unconfinable === verdictFor('execUnconfined', old, request)
})

property('a read-only command gets further than another only for those who may read outside', 8, (world) => {
  const { rules, request } = world
  const alone = { ...request, people: request.people.slice(0, 1) }
  const [readOnly, other] = ['execReadOnly', 'execShared'].map((action) => verdictFor(action, rules, alone))
  return STRICTNESS[readOnly] >= STRICTNESS[other] || verdictFor('readOutside', rules, alone) === 'allow'
})

property('execShared: deny always refuses a read-only command', 9, ({ rules, request }) => (
  request.people.every((person) => explain(rules, person).modes.execShared.value !== 'deny')
  || verdictFor('execReadOnly', rules, request) === 'deny'
))
