// The certificate that OpenSSH keeps beside a key. The server judges it; this reads only what explains a refusal.
const { messageOf } = require('../../../errors')
const { readSmallFile, wireReader } = require('./private-key')

const LINE = /(?<type>(?<key>ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)-cert-v01@openssh\.com)\s+(?<base64>[\w+/=]+)/
const USER_CERTIFICATE = 1
/** The start of the year 10000, in seconds. "Forever" is beyond it. */
const END_OF_TIME = 253_402_300_800
const MAX_NAMES_LENGTH = 100

/** @param {number} seconds */
const spellTime = (seconds) => new Date(Math.min(seconds, END_OF_TIME) * 1000).toISOString().replace('.000', '')

/**
 * See PROTOCOL.certkeys in OpenSSH.
 * @param {Buffer} bytes
 * @param {string} keyType
 */
function parseCertificate(bytes, keyType) {
  const { number, string } = wireReader(bytes)
  const wideNumber = () => number() * 2 ** 32 + number()
  // Its type, a nonce, and the public key, which has one part or two.
  for (let parts = keyType === 'ssh-ed25519' ? 3 : 4; parts > 0; parts--) string()
  wideNumber() // the serial number
  const isForUser = number() === USER_CERTIFICATE
  string() // its id
  const list = wireReader(string())
  const principals = []
  while (!list.isAtEnd()) principals.push(list.string().toString())
  return { isForUser, principals, validFrom: wideNumber(), validUntil: wideNumber() }
}

/**
 * @param {string} text
 * @param {string} file
 */
function describeCertificate(text, file) {
  const { type, key, base64 } = LINE.exec(text)?.groups ?? {}
  if (!type) throw new Error('it is no certificate of an ed25519, ECDSA or RSA key')
  const { isForUser, principals, validFrom, validUntil } = parseCertificate(Buffer.from(base64, 'base64'), key)
  if (!isForUser) throw new Error('it is a host\'s certificate, not a user\'s')
  const expires = validUntil < END_OF_TIME
  const summary = [
    file,
    `for ${JSON.stringify(principals.join(',').slice(0, MAX_NAMES_LENGTH))}`,
    validFrom > 0 && `from ${spellTime(validFrom)}`,
    expires && `until ${spellTime(validUntil)}`,
  ].filter(Boolean).join(' ')
  return { text: `${type} ${base64}`, summary, ...expires && { expiresAt: validUntil } }
}

/**
 * As src/backends/ssh/login.c takes it, or nothing if there is none. A bad one is no error: the key may do alone.
 * @param {string} keyFile
 */
async function readCertificate(keyFile) {
  const file = `${keyFile}-cert.pub`
  try {
    return describeCertificate(await readSmallFile(file), file)
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === 'ENOENT') return undefined
    const cause = error instanceof RangeError ? 'it is damaged or cut short' : messageOf(error)
    return { problem: `the certificate ${file} cannot be used (${cause})` }
  }
}

module.exports = { readCertificate }
