const assert = require('node:assert/strict')
const { test } = require('node:test')
const { describe } = require('../../js/tools/prompt')

function promptFor({ os = 'win32', shell, seenShell }) {
  const config = { name: 'pc', kind: 'local', shell }
  const machine = { config, description: { os, network: 'host' }, root: 'C:/work' }
  return describe({ conversationId: 'a' }, [], {
    policy: { overview: async () => ({ machines: [machine] }) },
    waker: { takeNotes: async () => [] },
    machines: { factsOf: () => seenShell && { os, shell: seenShell, root: 'C:/work' } },
  })
}

test('the model is told when its shell is Windows PowerShell 5.1, and what to avoid there', async () => {
  for (const known of [
    { seenShell: 'C:/Windows/System32/WindowsPowerShell/v1.0/powershell.exe' },
    { shell: 'PowerShell' },
    { shell: 'C:\\Windows\\SysWOW64\\WindowsPowerShell\\v1.0\\POWERSHELL.EXE' },
  ]) assert.match(await promptFor(known), /\(Windows PowerShell 5\.1: no && .* file tools/)
  assert.match(await promptFor({}), /\(probably Windows PowerShell 5\.1/)

  for (const other of [{ seenShell: 'C:/Program Files/PowerShell/7/pwsh.exe' }, { shell: 'cmd' }, { os: 'linux' }]) {
    assert.doesNotMatch(await promptFor(other), /5\.1/)
  }
})

test('the model is told where confined commands can write, before it tries', async () => {
  assert.match(await promptFor({ os: 'linux' }), /write only to the workspace and \$TMPDIR, not to ~ or \/tmp/)
  assert.doesNotMatch(await promptFor({ os: 'darwin' }), /TMPDIR/)
})
