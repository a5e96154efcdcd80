const { execFileSync } = require('node:child_process')
const fs = require('node:fs')
const path = require('node:path')
const { temporaryFolder } = require('./service')

/** A self-signed certificate for names such as `IP:127.0.0.1`: its file, and the options of a server that has it. */
function makeCertificate(names) {
  const [keyFile, file] = ['key.pem', 'cert.pem'].map((name) => path.join(temporaryFolder(), name))
  execFileSync('openssl', [
    'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', '/CN=stand-in',
    '-addext', `subjectAltName=${names}`, '-keyout', keyFile, '-out', file,
  ], { stdio: 'pipe' })
  return { file, tls: { key: fs.readFileSync(keyFile), cert: fs.readFileSync(file) } }
}

module.exports = { makeCertificate }
