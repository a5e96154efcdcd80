const fs = require('node:fs')
const tls = require('node:tls')

/** The certificates that Node itself trusts, as PEM. */
function readAuthorities() {
  const file = process.env.NODE_EXTRA_CA_CERTS
  try {
    return [...tls.rootCertificates, file ? fs.readFileSync(file, 'utf8').trimStart() : ''].join('\n')
  } catch {
    // Node warned of an unreadable file when it started, and goes on without it too.
    return tls.rootCertificates.join('\n')
  }
}

module.exports = { readAuthorities }
