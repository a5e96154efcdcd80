// The contract on an SSH server that says it is TEST_MACHINE, so that the probe picks the runner for TEST_ARCH.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { contractSuite } = require('../../contract')
const { startService } = require('../../support/service')
const { startSshd } = require('../../support/sshd')

const { TEST_ARCH: arch, TEST_MACHINE: machine } = process.env

function replaceUname({ folder }) {
  const [real, script] = ['real-uname', 'uname'].map((name) => path.join(folder, name))
  fs.copyFileSync('/usr/bin/uname', real)
  fs.writeFileSync(script, `#!/bin/sh\n${real} "$@" | sed s/x86_64/${machine}/\n`, { mode: 0o755 })
  return [`mount --bind ${script} /usr/bin/uname`]
}

const startServer = () => startSshd({ prepare: replaceUname })

test(`a server that says ${machine} gets the runner for ${arch}`, async (t) => {
  const [sshd, { environment, stop }] = await Promise.all([startServer(), startService()])
  t.after(() => stop().finally(sshd.stop))
  assert.equal((await environment.test(sshd.config)).arch, arch)
})

contractSuite(`SSH to the ${arch} runner, under qemu`, startServer)
