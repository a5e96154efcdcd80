// The checks that scripts/libraries/patches adds to libssh2. Without some of them, only a sanitizer sees the fault.
const assert = require('node:assert/strict')
const { getDiffieHellman } = require('node:crypto')
const { test } = require('node:test')
const { MESSAGES, join, mpint, startScriptedServer, string, uint32 } = require('./scripted-server')
const { useBot } = require('./setup')

const bot = useBot()
const NO_HANDSHAKE = { code: 'UNREACHABLE', reason: 'ssh.no-handshake' }
const ACCEPT = join(MESSAGES.SERVICE_ACCEPT, string('ssh-userauth'))

async function assertRefused(t, script, expected) {
  await assert.rejects(bot.environment.test(await startScriptedServer(t, script)), expected)
}

/** The client's number for the session channel that it asks for. */
const channelOf = (open) => open.subarray(1 + string('session').length).subarray(0, 4)

test('padding that is longer than its packet ends the handshake', (t) => assertRefused(t, {
  SERVICE_REQUEST: (connection) => connection.send(ACCEPT, 255),
}, NO_HANDSHAKE))

test('a service name that runs on into the padding ends the handshake', (t) => assertRefused(t, {
  // Message and padding are 47 bytes together, so this leaves the message its type and the name's length.
  SERVICE_REQUEST: (connection) => connection.send(ACCEPT, 42),
}, { ...NO_HANDSHAKE, message: /Invalid response/ }))

const prime = getDiffieHellman('modp14').getPrime()
const ONE = Buffer.from([1])
const belowPrime = join(prime.subarray(0, -1), prime.at(-1) - 1)

for (const [title, value] of [['1', ONE], ['p - 1', belowPrime], ['p', prime]]) {
  test(`a Diffie-Hellman value of ${title} ends the handshake`, async (t) => {
    let wasAccepted = false
    await assertRefused(t, {
      exchange: 'diffie-hellman-group14-sha256',
      KEX_START: (connection, start) => connection.finishExchange(start.subarray(1), mpint(value), mpint(ONE)),
      NEWKEYS({ socket }) {
        wasAccepted = true
        socket.destroy()
      },
    }, NO_HANDSHAKE)
    assert.equal(wasAccepted, false)
  })
}

test('a refusal of a channel that lacks its reason is an error', (t) => assertRefused(t, {
  CHANNEL_OPEN: (connection, open) => connection.send(join(MESSAGES.CHANNEL_OPEN_FAILURE, channelOf(open))),
}, { step: 'runner', message: /Unexpected packet size/ }))

test('signal names that come again, or claim 4 GiB, take no memory', (t) => {
  let channel
  return assertRefused(t, {
    CHANNEL_OPEN(connection, open) {
      channel = channelOf(open)
      connection.send(join(MESSAGES.CHANNEL_OPEN_CONFIRMATION, channel, uint32(0), uint32(2 ** 20), uint32(2 ** 15)))
    },
    CHANNEL_REQUEST(connection) {
      for (const name of [string('KILL'), string('TERM'), uint32(2 ** 32 - 2)]) {
        connection.send(join(MESSAGES.CHANNEL_REQUEST, channel, string('exit-signal'), 0, name))
      }
      connection.send(join(MESSAGES.CHANNEL_FAILURE, channel))
    },
  }, { step: 'runner', reason: 'ssh.no-shell' })
})
