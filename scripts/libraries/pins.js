// The Debian source packages that the binaries are built from, with Debian's patches.
// Our own patches are in patches/NAME_VERSION/, each with its reasons at its head. To raise a pin, drop those that the
// new revision makes needless, and move the rest to a folder of its name.

/** @typedef {keyof typeof PINS} SourceName */

const TRIXIE = ['trixie', 'trixie-security']

const PINS = {
  openssl: { suites: TRIXIE, version: '3.5.10-1~deb13u1' },
  libssh2: { suites: TRIXIE, version: '1.11.1-1+deb13u2' },
  curl: { suites: ['trixie-backports'], version: '8.23.0-2~bpo13+1' },
  cjson: { suites: ['sid'], version: '1.7.19-2' },
  pcre2: { suites: TRIXIE, version: '10.46-1~deb13u3' },
  // Headers only. They are older than the libuv of any supported Node, so each has all that they declare.
  libuv1: { suites: ['bookworm'], version: '1.44.2-1+deb12u1' },
}

module.exports = { PINS }
