const { X509Certificate, createPrivateKey } = require('node:crypto')
const fs = require('node:fs/promises')
const path = require('node:path')
const { environmentError, messageOf } = require('../../../errors')

const MAX_PEM_BYTES = 1024 * 1024

/**
 * @param {string} file
 * @param {string} problem
 */
function unusable(file, problem) {
  const details = { field: 'certPath', reason: 'docker.bad-certificates' }
  return environmentError('INVALID', `read ${file}: ${problem}`, details)
}

/**
 * @template T
 * @param {string} file
 * @param {(text: string) => T} parse
 */
async function readPem(file, parse) {
  try {
    const stats = await fs.stat(file)
    if (!stats.isFile() || stats.size > MAX_PEM_BYTES) throw new Error('it is not a file of at most 1 MiB')
    const text = (await fs.readFile(file, 'utf8')).trimStart()
    return { text, parsed: parse(text) }
  } catch (error) {
    throw unusable(file, messageOf(error))
  }
}

/**
 * Reads the three files that the Docker CLI expects in DOCKER_CERT_PATH, and checks that they fit together.
 * @param {string} folder
 */
async function readCertificates(folder) {
  const keyFile = path.join(folder, 'key.pem')
  const authorities = await readPem(path.join(folder, 'ca.pem'), (text) => new X509Certificate(text))
  const certificate = await readPem(path.join(folder, 'cert.pem'), (text) => new X509Certificate(text))
  const key = await readPem(keyFile, (text) => createPrivateKey({ key: text, passphrase: '' }))
  if (!certificate.parsed.checkPrivateKey(key.parsed)) throw unusable(keyFile, 'it is not the key of cert.pem')
  return { authorities: authorities.text, certificate: certificate.text, key: key.text }
}

module.exports = { readCertificates }
