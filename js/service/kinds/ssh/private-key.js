// Repairs what copying does to a private key, and says what is wrong with one that cannot work: libssh2 gives the
// same error for every such key. Nothing is decrypted here.
const fs = require('node:fs/promises')
const { environmentError, messageOf } = require('../../../errors')

const MAX_KEY_BYTES = 64 * 1024
/** Decryption cannot be interrupted, and takes time in proportion. ssh-keygen's default is 16 or 24. */
const MAX_KDF_ROUNDS = 1000

const ARMOUR = /-----BEGIN (?<label>(?:[A-Z]+ )?PRIVATE KEY)-----(?<content>.*?)-----END \k<label>-----/s
const PEM_ENCRYPTION = /^\s*Proc-Type: 4,ENCRYPTED\s+DEK-Info: (?<cipher>\S+)/
const PUBLIC_KEY = /^\s*(?:ssh|ecdsa|sk)-\S+ AAAA|BEGIN (?:SSH2 |RSA )?PUBLIC KEY/
const OPENSSH_MAGIC = 'openssh-key-v1\0'
const KEY_TYPES = /^(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)$/
const CIPHERS = /^(?:none|aes\d+-(?:ctr|cbc|gcm@openssh\.com))$/

/** @typedef {'privateKey' | 'privateKeyPath'} KeyField */

/**
 * @param {KeyField | 'passphrase'} field
 * @param {string} reason
 * @param {string} problem
 */
function badKey(field, reason, problem) {
  return environmentError('INVALID', `${field}: ${problem}`, { field, reason })
}

/**
 * Reads SSH's wire format. Reading past the end throws a RangeError.
 * @param {Buffer} bytes
 */
function wireReader(bytes) {
  let offset = 0
  const number = () => bytes.readUInt32BE((offset += 4) - 4)
  function string() {
    const length = number()
    if (length > bytes.length - offset) throw new RangeError('truncated')
    return bytes.subarray(offset, offset += length)
  }
  return { number, string, isAtEnd: () => offset === bytes.length }
}

/**
 * The unencrypted head of a key in OpenSSH's own format, or nothing if it is damaged.
 * @param {Buffer} bytes
 */
function readOpensshHead(bytes) {
  if (bytes.toString('latin1', 0, OPENSSH_MAGIC.length) !== OPENSSH_MAGIC) return undefined
  try {
    const file = wireReader(bytes.subarray(OPENSSH_MAGIC.length))
    const cipher = file.string().toString()
    const [kdf, kdfOptions] = [file.string().toString(), wireReader(file.string())]
    const rounds = kdf === 'none' ? 0 : kdfOptions.string() && kdfOptions.number()
    file.number() // how many keys
    const type = wireReader(file.string()).string().toString()
    file.string() // the private part
    return { cipher, rounds, type }
  } catch {
    // The caller refuses the key as damaged.
    return undefined
  }
}

/**
 * @param {string} base64
 * @param {KeyField} field
 * @returns {boolean} Whether it is encrypted.
 */
function checkOpensshKey(base64, field) {
  const head = readOpensshHead(Buffer.from(base64, 'base64'))
  if (!head) throw badKey(field, 'ssh.key-format', 'the key is damaged or cut short')
  if (!KEY_TYPES.test(head.type)) throw badKey(field, 'ssh.key-unsupported', 'the key is not ed25519, ECDSA or RSA')
  if (!CIPHERS.test(head.cipher)) throw badKey(field, 'ssh.key-unsupported', 'the key is not encrypted with AES')
  if (head.rounds > MAX_KDF_ROUNDS) {
    throw badKey(field, 'ssh.key-unsupported', `the key's encryption has more than ${MAX_KDF_ROUNDS} rounds`)
  }
  return head.cipher !== 'none'
}

/**
 * @param {string} text
 * @param {KeyField} field
 */
function describeOtherFile(text, field) {
  if (text.includes('PuTTY-User-Key-File')) return badKey(field, 'ssh.key-is-putty', 'this is a PuTTY key (.ppk)')
  if (PUBLIC_KEY.test(text)) return badKey(field, 'ssh.key-is-public', 'this is a public key (.pub), not a private one')
  return badKey(field, 'ssh.key-format', 'expected a private key, from its BEGIN line to its END line')
}

/**
 * The key as libssh2 reads it, whatever happened to its line ends and indentation.
 * @param {string} text
 * @param {KeyField} field Where it came from.
 * @param {string | undefined} passphrase
 */
function preparePrivateKey(text, field, passphrase) {
  const { label, content } = ARMOUR.exec(text)?.groups ?? {}
  if (!label || !content) throw describeOtherFile(text, field)
  if (label === 'DSA PRIVATE KEY') throw badKey(field, 'ssh.key-unsupported', 'DSA keys are no longer safe')
  const cipher = PEM_ENCRYPTION.exec(content)?.groups?.cipher
  const base64 = content.replace(PEM_ENCRYPTION, '').replace(/\s/g, '')
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(base64)) throw badKey(field, 'ssh.key-format', 'the key is damaged')

  const encrypted = label === 'OPENSSH PRIVATE KEY'
    ? checkOpensshKey(base64, field)
    : Boolean(cipher) || label === 'ENCRYPTED PRIVATE KEY'
  if (encrypted && !passphrase) throw badKey('passphrase', 'ssh.passphrase-needed', 'the encrypted key needs one')
  const headers = cipher ? `Proc-Type: 4,ENCRYPTED\nDEK-Info: ${cipher}\n\n` : ''
  return `-----BEGIN ${label}-----\n${headers}${base64.replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`
}

/** @param {string} file */
async function readSmallFile(file) {
  const stat = await fs.stat(file)
  if (!stat.isFile()) throw new Error('it is not a regular file')
  if (stat.size > MAX_KEY_BYTES) throw new Error(`it is larger than ${MAX_KEY_BYTES} bytes`)
  const bytes = await fs.readFile(file)
  // Windows PowerShell's `>` writes UTF-16.
  return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8')
}

/** @param {string} file */
const readKeyFile = (file) => readSmallFile(file).catch((error) => {
  throw badKey('privateKeyPath', 'ssh.key-file', `read ${file}: ${messageOf(error)}`)
})

module.exports = { MAX_KEY_BYTES, preparePrivateKey, readKeyFile, readSmallFile, wireReader }
