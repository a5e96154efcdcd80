const assert = require('node:assert/strict')
const { test } = require('node:test')
const { kindOf } = require('../../js/service/kinds')
const { rootOf } = require('../../js/service/machine-config')
const { hasSameReach } = require('../../js/service/reach')

const LOCAL = { kind: 'local', name: 'a', protectedPaths: ['x', 'y'] }
const SSH = { kind: 'ssh', name: 'a', host: 'nas', username: 'me', root: '/srv', hostKey: 'SHA256:a' }
const MOUNT = { source: '/data', target: '/data' }
const DOCKER = { kind: 'docker', name: 'a', image: 'debian', root: '/work', mounts: [MOUNT] }
const E2B = { kind: 'e2b', name: 'a', template: 'base' }

const summaryOf = (config, ...route) => (
  { config, route, root: rootOf(config), description: kindOf(config).describe(config) }
)

function check(expected, before, ...edits) {
  for (const edit of edits) {
    assert.equal(hasSameReach(summaryOf(before), summaryOf({ ...before, ...edit })), expected, JSON.stringify(edit))
  }
}

test('where a call goes, as whom and within which bounds is a machine\'s reach', () => {
  check(false, LOCAL, { confine: 'off' }, { root: '/' }, { protectedPaths: ['x'] }, { workspacePerConversation: true })
  check(false, LOCAL, { shell: 'zsh' }, { env: { PATH: '.' } }, { undo: false }, SSH)
  check(false, SSH, { host: 'vps' }, { port: 2222 }, { username: 'root' }, { via: 'gateway' })
  check(false, SSH, { hostKey: 'SHA256:b' }, { hostKey: undefined })
  check(false, DOCKER, { mounts: [{ ...MOUNT, writable: true }] }, { mounts: [{ source: '/', target: '/data' }] })
  check(false, DOCKER, { network: true }, { image: 'alpine' }, { user: 'root' }, { host: 'tcp://far:2376' })
  check(false, E2B, { network: false }, { template: 'other' }, { domain: 'example.com' })
  assert.equal(hasSameReach(summaryOf(LOCAL), undefined), false)
})

test('words, limits, order, a default spelled out and the first pin are not', () => {
  check(true, LOCAL, { note: 'x', authority: 2 }, { protectedPaths: ['y', 'x'] })
  check(true, LOCAL, { confine: 'auto', undo: true, env: {} })
  check(true, LOCAL, { root: rootOf(LOCAL), workspacePerConversation: false })
  check(true, { ...SSH, hostKey: undefined }, { hostKey: 'SHA256:a' }, { port: 22, privateKeyPath: '~/key' })
  check(true, DOCKER, { memoryMb: 64, idleMs: 1 }, { network: false }, { mounts: [{ ...MOUNT, writable: false }] })
  check(true, E2B, { network: true })
})

test('a jump host counts for as long as it is the same server', () => {
  const behind = { ...SSH, name: 'b', via: 'a' }
  const isSame = (hop, edit) => hasSameReach(summaryOf(behind, hop), summaryOf(behind, { ...hop, ...edit }))
  const { hostKey, ...unpinned } = SSH
  assert.deepEqual([{ root: '/' }, { host: 'moved' }, { hostKey: 'SHA256:b' }].map((edit) => isSame(SSH, edit)), [
    true, true, false,
  ])
  assert.deepEqual([{ hostKey }, { host: 'moved' }, { via: 'c' }].map((edit) => isSame(unpinned, edit)), [
    true, false, false,
  ])
})
