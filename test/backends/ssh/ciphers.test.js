// Each way in which packets are protected. One of scripts/libraries/patches changes how libssh2 feeds its ciphers.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const fs = require('node:fs')
const path = require('node:path')
const { test } = require('node:test')
const { proxyFor, sshdFor, useBot } = require('./setup')

const bot = useBot()
const LARGE = randomBytes(4 * 1024 * 1024)
const PACKET_BYTES = 32 * 1024

const MODES = [
  { Ciphers: 'aes256-gcm@openssh.com', KexAlgorithms: 'ecdh-sha2-nistp256' },
  { Ciphers: 'aes256-ctr', MACs: 'hmac-sha2-512-etm@openssh.com', KexAlgorithms: 'diffie-hellman-group14-sha256' },
  { Ciphers: 'aes128-ctr', MACs: 'hmac-sha2-256', KexAlgorithms: 'diffie-hellman-group-exchange-sha256' },
]

const named = (settings) => Object.entries(settings).flat().join(' ')

for (const settings of [...MODES, { RekeyLimit: '256K' }]) {
  test(`files travel both ways at once with ${named(settings)}`, async (t) => {
    const sshd = await sshdFor(t, { settings })
    const machine = await bot.open(t, sshd.config)
    fs.writeFileSync(path.join(sshd.workspace, 'down'), LARGE)
    const [down] = await Promise.all([machine.read('down'), machine.write('up', LARGE)])
    assert.ok(LARGE.equals(down))
    assert.ok(LARGE.equals(fs.readFileSync(path.join(sshd.workspace, 'up'))))
  })
}

for (const settings of MODES) {
  test(`a last packet of any few blocks arrives whole with ${named(settings)}`, async (t) => {
    const sshd = await sshdFor(t, { settings })
    const machine = await bot.open(t, sshd.config)
    // A request's own length is not known here, so the lengths pass a packet's end from well before it.
    for (let length = PACKET_BYTES - 400; length < PACKET_BYTES + 100; length += 7) {
      const bytes = LARGE.subarray(0, length)
      await machine.write('file', bytes)
      assert.ok(bytes.equals(await machine.read('file')), `${length} bytes`)
    }
  })

  test(`one changed bit ends the link before it reaches the caller, with ${named(settings)}`, async (t) => {
    const sshd = await sshdFor(t, { settings })
    const { proxy, config } = await proxyFor(t, sshd)
    const machine = await bot.open(t, config)
    fs.writeFileSync(path.join(sshd.workspace, 'down'), LARGE)
    void proxy.after('down', LARGE.length / 2, (chunk) => (chunk[chunk.length >> 1] ^= 1))
    const chunks = []
    await assert.rejects(async () => {
      for await (const chunk of machine.readStream('down')) chunks.push(chunk)
    }, { code: 'OUTCOME_UNKNOWN' })
    const received = Buffer.concat(chunks)
    assert.ok(received.length > 0 && received.equals(LARGE.subarray(0, received.length)))
    assert.ok(LARGE.equals(await machine.read('down')))
  })
}
