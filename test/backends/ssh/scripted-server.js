// An SSH server on loopback that does just enough of the protocol to send one faulty packet at a chosen point.
const crypto = require('node:crypto')
const { once } = require('node:events')
const net = require('node:net')

const MESSAGES = {
  SERVICE_REQUEST: 5, SERVICE_ACCEPT: 6, KEXINIT: 20, NEWKEYS: 21, KEX_START: 30, KEX_REPLY: 31,
  USERAUTH_REQUEST: 50, USERAUTH_SUCCESS: 52,
  CHANNEL_OPEN: 90, CHANNEL_OPEN_CONFIRMATION: 91, CHANNEL_OPEN_FAILURE: 92, CHANNEL_REQUEST: 98, CHANNEL_FAILURE: 100,
}
const BANNER = 'SSH-2.0-scripted'
const BLOCK_BYTES = 16
const MAC_BYTES = 32

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(typeof part === 'number' ? [part] : part)))
const uint32 = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex')
const string = (bytes) => join(uint32(bytes.length), bytes)
const sha256 = (...parts) => crypto.createHash('sha256').update(join(...parts)).digest()
const rawKey = (key) => Buffer.from(key.export({ format: 'jwk' }).x, 'base64url')

function mpint(bytes) {
  const digits = bytes.subarray(bytes.findIndex(Boolean))
  return string(digits[0] & 0x80 ? join(0, digits) : digits)
}

class Connection {
  #input = Buffer.alloc(0)
  #sent = 0
  #keys
  #cipher
  #decipher

  constructor(socket, script) {
    this.socket = socket
    this.script = script
    const lists = [script.exchange ?? 'curve25519-sha256', 'ssh-ed25519']
    for (const both of ['aes128-ctr', 'hmac-sha2-256-etm@openssh.com', 'none', '']) lists.push(both, both)
    this.offer = join(MESSAGES.KEXINIT, crypto.randomBytes(16), ...lists.map(string), 0, uint32(0))
    socket.on('error', () => {}).on('data', (chunk) => this.#receive(chunk))
    socket.write(`${BANNER}\r\n`)
    this.send(this.offer)
  }

  /** `claimedPadding` takes the place of the padding's true length. */
  send(message, claimedPadding) {
    const used = message.length + (this.#cipher ? 1 : 5)
    const padding = 2 * BLOCK_BYTES - used % BLOCK_BYTES
    const plain = join(claimedPadding ?? padding, message, Buffer.alloc(padding))
    const packet = string(this.#cipher?.update(plain) ?? plain)
    const signed = join(uint32(this.#sent++), packet)
    const mac = this.#cipher ? crypto.createHmac('sha256', this.#keys('F')).update(signed).digest() : ''
    this.socket.write(join(packet, mac))
  }

  #receive(chunk) {
    this.#input = join(this.#input, chunk)
    if (!this.clientBanner) {
      if (!this.#input.includes('\r\n')) return
      this.clientBanner = this.#take(this.#input.indexOf('\r\n') + 2).subarray(0, -2)
    }
    while (this.#input.length >= 4) {
      const length = this.#input.readUInt32BE()
      const total = 4 + length + (this.#decipher ? MAC_BYTES : 0)
      if (this.#input.length < total) return
      const body = this.#take(total).subarray(4, 4 + length)
      const plain = this.#decipher?.update(body) ?? body
      this.#answer(plain.subarray(1, -plain[0]))
    }
  }

  #take(length) {
    const taken = this.#input.subarray(0, length)
    this.#input = this.#input.subarray(length)
    return taken
  }

  #answer(message) {
    const name = Object.keys(MESSAGES).find((key) => MESSAGES[key] === message[0])
    const usual = {
      KEXINIT: () => this.clientOffer = message,
      KEX_START: () => this.#exchangeKeys(message.subarray(5)),
      NEWKEYS: () => this.#decipher = this.#makeCipher('C', 'A'),
      SERVICE_REQUEST: () => this.send(join(MESSAGES.SERVICE_ACCEPT, string('ssh-userauth'))),
      USERAUTH_REQUEST: () => this.send(join(MESSAGES.USERAUTH_SUCCESS)),
    }
    const answer = this.script[name] ?? usual[name]
    answer?.(this, message)
  }

  #makeCipher(key, counter) {
    return crypto.createCipheriv('aes-128-ctr', ...[key, counter].map((letter) => this.#keys(letter).subarray(0, 16)))
  }

  #exchangeKeys(theirs) {
    const { publicKey, privateKey } = crypto.generateKeyPairSync('x25519')
    const jwk = { kty: 'OKP', crv: 'X25519', x: theirs.toString('base64url') }
    const secret = crypto.diffieHellman({ privateKey, publicKey: crypto.createPublicKey({ key: jwk, format: 'jwk' }) })
    this.finishExchange(string(theirs), string(rawKey(publicKey)), mpint(secret))
  }

  /** Signs an exchange, and encrypts from then on. Its three values are as on the wire. */
  finishExchange(theirs, ours, secret) {
    const { publicKey, privateKey } = crypto.generateKeyPairSync('ed25519')
    const hostKey = join(string('ssh-ed25519'), string(rawKey(publicKey)))
    const said = [this.clientBanner, BANNER, this.clientOffer, this.offer, hostKey]
    const hash = sha256(...said.map(string), theirs, ours, secret)
    const signature = join(string('ssh-ed25519'), string(crypto.sign(null, hash, privateKey)))
    this.send(join(MESSAGES.KEX_REPLY, string(hostKey), ours, string(signature)))
    this.send(join(MESSAGES.NEWKEYS))
    this.#keys = (letter) => sha256(secret, hash, letter, hash)
    this.#cipher = this.#makeCipher('D', 'B')
  }
}

/**
 * Serves until the test ends, and returns a MachineConfig. Anyone may log in.
 * @param {object} script by the name of a client's message, a function `(connection, message)` that answers it
 */
async function startScriptedServer(t, script) {
  const sockets = []
  const server = net.createServer((socket) => sockets.push(new Connection(socket, script).socket))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  const { port } = server.address()
  return { name: 'ssh', kind: 'ssh', host: '127.0.0.1', port, username: 'tester', password: 'any', root: '/work' }
}

module.exports = { MESSAGES, join, mpint, startScriptedServer, string, uint32 }
