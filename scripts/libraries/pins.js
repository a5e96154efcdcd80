// The Debian source packages that the binaries are built from, with Debian's patches.
//
// Debian removes a revision once it is superseded. When a pinned one no longer downloads, the build
// says so and takes the newest that does from the same suite; apt checks the signature either way.
// prebuilds/licenses/versions.json records what was used.

/** @typedef {keyof typeof PINS} SourceName */

const PINS = {
  openssl: { suite: 'trixie', version: '3.5.7-1~deb13u2' },
  libssh2: { suite: 'trixie', version: '1.11.1-1+deb13u2' },
  curl: { suite: 'trixie-backports', version: '8.23.0-2~bpo13+1' },
  cjson: { suite: 'sid', version: '1.7.19-2' },
  pcre2: { suite: 'sid', version: '10.46-1~deb13u2' },
  // Headers only. They are older than the libuv of any supported Node, so each has all that they declare.
  libuv1: { suite: 'bookworm', version: '1.44.2-1+deb12u1' },
}

module.exports = { PINS }
