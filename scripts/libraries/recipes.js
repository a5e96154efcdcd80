// How each static library is configured. Every option here is part of its cache key.

/** @typedef {import('../build/toolchains').Toolchain} Toolchain */

const SHARED_FLAGS = [
  '-fPIC', '-fvisibility=hidden', '-ffunction-sections', '-fdata-sections', '-fstack-protector-strong',
]

/** @type {Record<string, string>} */
const OPENSSL_TARGETS = {
  'linux-x64': 'linux-x86_64',
  'linux-arm64': 'linux-aarch64',
  'win32-x64': 'mingw64',
  'darwin-arm64': 'darwin64-arm64',
  'darwin-x64': 'darwin64-x86_64',
}

const OPENSSL_UNUSED = `shared module dso engine autoload-config apps tests docs legacy async quic dtls comp cms cmp ct
  ts srp srtp psk ui-console http ocsp aria camellia cast idea seed rc2 rc4 bf md4 mdc2 rmd160 whirlpool sm2 sm3 sm4
  ec2m dsa slh-dsa ml-dsa argon2 siv ocb thread-pool winstore`.split(/\s+/)

const CURL_UNUSED = `DICT FILE FTP GOPHER IMAP IPFS LDAP LDAPS MQTT POP3 RTSP SMTP TELNET TFTP WEBSOCKETS NETRC
  OPENSSL_AUTO_LOAD_CONFIG`.split(/\s+/)

const CMAKE_FLAGS = ['-O2', '-DNDEBUG', ...SHARED_FLAGS]
const CMAKE_SYSTEMS = { linux: 'Linux', darwin: 'Darwin', win32: 'Windows' }
const CMAKE_PROCESSORS = { x64: 'x86_64', arm64: 'aarch64', arm: 'arm', ia32: 'i686' }

/**
 * OpenSSL's hot loops are assembly, so its C is optimised for size.
 * @param {Toolchain} toolchain
 */
function opensslOptions({ platform, arch }) {
  return [
    OPENSSL_TARGETS[`${platform}-${arch}`],
    '--prefix=/',
    '--libdir=lib',
    '--openssldir=/nonexistent',
    '-Os',
    ...SHARED_FLAGS,
    // Apple's generator is declared only in its SDK. OpenSSL then uses getentropy().
    ...(platform === 'darwin' ? ['-DOPENSSL_NO_APPLE_CRYPTO_RANDOM'] : []),
    ...OPENSSL_UNUSED.map((feature) => `no-${feature}`),
  ]
}

/**
 * What all CMake builds share. They find nothing of the build machine's own.
 * @param {Toolchain} toolchain
 */
function cmakeSettings({ platform, arch, cc, ar, ranlib }) {
  return {
    CMAKE_SYSTEM_NAME: CMAKE_SYSTEMS[platform],
    CMAKE_SYSTEM_PROCESSOR: CMAKE_PROCESSORS[arch],
    CMAKE_C_COMPILER: cc,
    CMAKE_AR: ar,
    CMAKE_RANLIB: ranlib,
    CMAKE_C_FLAGS: CMAKE_FLAGS.join(' '),
    CMAKE_INSTALL_LIBDIR: 'lib',
    CMAKE_FIND_ROOT_PATH_MODE_INCLUDE: 'ONLY',
    CMAKE_FIND_ROOT_PATH_MODE_LIBRARY: 'ONLY',
    CMAKE_FIND_ROOT_PATH_MODE_PACKAGE: 'ONLY',
    CMAKE_DISABLE_FIND_PACKAGE_ZLIB: true,
    BUILD_SHARED_LIBS: false,
    BUILD_STATIC_LIBS: true,
    BUILD_EXAMPLES: false,
    BUILD_TESTING: false,
  }
}

/** @param {string} prefix where our OpenSSL is installed */
function opensslSettings(prefix) {
  return { CMAKE_FIND_ROOT_PATH: prefix, OPENSSL_ROOT_DIR: prefix, OPENSSL_USE_STATIC_LIBS: true }
}

/**
 * We patch this library, so a sanitized build instruments it.
 * @param {Toolchain} toolchain
 * @param {string} openssl
 */
function libssh2Settings({ sanitizerFlags = [] }, openssl) {
  return {
    ...opensslSettings(openssl),
    CMAKE_C_FLAGS: [...CMAKE_FLAGS, ...sanitizerFlags].join(' '),
    CMAKE_UNITY_BUILD: true,
    CRYPTO_BACKEND: 'OpenSSL',
  }
}

/**
 * HTTP and HTTPS, directly or through a proxy. Certificates come from the caller.
 * @param {Toolchain} toolchain
 * @param {string} openssl
 */
function curlSettings({ platform }, openssl) {
  return {
    ...opensslSettings(openssl),
    ...Object.fromEntries(CURL_UNUSED.map((feature) => [`CURL_DISABLE_${feature}`, true])),
    CMAKE_UNITY_BUILD: true,
    BUILD_CURL_EXE: false,
    BUILD_LIBCURL_DOCS: false,
    BUILD_MISC_DOCS: false,
    CURL_BROTLI: false,
    CURL_CA_BUNDLE: 'none',
    CURL_CA_PATH: 'none',
    CURL_HIDDEN_SYMBOLS: false,
    CURL_USE_LIBPSL: false,
    CURL_USE_LIBSSH2: false,
    CURL_USE_OPENSSL: true,
    CURL_USE_PKGCONFIG: false,
    CURL_ZLIB: false,
    CURL_ZSTD: false,
    ENABLE_CURL_MANUAL: false,
    // On macOS, curl's IPv6 needs frameworks that only Apple's SDK has.
    ENABLE_IPV6: platform !== 'darwin',
    ENABLE_THREADED_RESOLVER: true,
    PICKY_COMPILER: false,
    USE_LIBIDN2: false,
    USE_NGHTTP2: false,
  }
}

/** @param {Toolchain} toolchain */
function pcre2Settings({ platform }) {
  return {
    PCRE2_BUILD_PCRE2GREP: false,
    PCRE2_BUILD_TESTS: false,
    // macOS has rules of its own for executable memory, and we have no Mac to try them on.
    PCRE2_SUPPORT_JIT: platform !== 'darwin',
    PCRE2_SUPPORT_UNICODE: true,
  }
}

module.exports = { cmakeSettings, curlSettings, libssh2Settings, opensslOptions, pcre2Settings }
