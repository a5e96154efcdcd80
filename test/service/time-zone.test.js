const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { test } = require('node:test')
const { stampOf } = require('../../js/service/addon-settings')
const { parseConfig } = require('../../js/service/machine-config')
const { posixRuleOf } = require('../../js/service/time-zone')

const START = Date.UTC(2026, 0, 1)
const HOURS = Array.from({ length: 3 * 365 * 24 }, (_, hour) => `@${START / 1000 + hour * 3600}`).join('\n')
const offsetsIn = (TZ) => execFileSync('date', ['-f', '-', '+%z'], { input: HOURS, env: { TZ }, encoding: 'utf8' })

test('a zone\'s rule gives the C library the offsets of its zone file, at every hour of three years', () => {
  for (const zone of [
    'UTC', 'Asia/Shanghai', 'Asia/Kathmandu', 'America/St_Johns', 'America/New_York', 'Europe/Berlin', 'Europe/Dublin',
    'Australia/Lord_Howe', 'America/Santiago', 'Asia/Jerusalem', 'Africa/Cairo', 'America/Nuuk',
  ]) {
    const rule = posixRuleOf(zone, START)
    assert.ok(offsetsIn(rule) === offsetsIn(zone), `${zone}: ${rule}`)
  }
})

test('a bot whose zone has no name still gives its offset', () => {
  const file = JSON.stringify(require.resolve('../../js/service/time-zone'))
  const script = `JSON.stringify(require(${file}).zoneSettingsOf({}))`
  const { rule } = JSON.parse(execFileSync(process.execPath, ['-p', script], { env: { TZ: 'ABC-8' } }))
  assert.equal(rule, '<+08>-8')
})

test('timeZone must name a zone, and outdates no sandbox', () => {
  const machine = { kind: 'docker', name: 'box', image: 'debian' }
  for (const timeZone of ['Beijing', '+08:00', '../../etc/passwd']) {
    assert.throws(() => parseConfig({ ...machine, timeZone }), { field: 'timeZone', reason: 'field.time-zone' })
  }
  assert.equal(stampOf(parseConfig({ ...machine, timeZone: 'Asia／Tokyo' })), stampOf(parseConfig(machine)))
})
