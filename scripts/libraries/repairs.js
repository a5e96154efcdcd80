// Faults of the libraries that Debian's patches leave. Each is mended by inserting a statement.
const fs = require('node:fs')
const path = require('node:path')
const { ScriptError } = require('../lib/run')

/** @typedef {{ file: string, before: string, insert: string }} Repair `before` occurs once in the file. */

const FREE_HOST_KEY = 'if(session->server_hostkey) LIBSSH2_FREE(session, session->server_hostkey);'

/**
 * Check each of these against a new upstream version, which may free the same thing itself.
 * @type {Repair[]}
 */
const SSH_LEAKS = [
  // The unused MAC keys of each key exchange for AES-GCM.
  { file: 'src/mac.c', before: '(void)free_key;\n    (void)abstract;', insert: '*free_key = 1;' },
  // The previous copy of the host key, when keys are exchanged again.
  { file: 'src/kex.c', before: 'session->server_hostkey_len = (uint32_t)hostkey_len;', insert: FREE_HOST_KEY },
  {
    file: 'src/kex.c',
    before: 'if(_libssh2_copy_string(session, &buf, &(session->server_hostkey),\n'
      + '                                &server_public_key_len)) {',
    insert: `${FREE_HOST_KEY} session->server_hostkey = NULL;`,
  },
  // The server's key and two contexts, in each ECDH exchange.
  {
    file: 'src/openssl.c',
    before: 'if(out_shared_key)\n        OPENSSL_clear_free(out_shared_key, server_public_key_len);',
    insert: 'EVP_PKEY_free(peer_key); EVP_PKEY_CTX_free(key_fromdata_ctx); BN_CTX_free(bn_ctx);',
  },
  // The previous list of login methods.
  {
    file: 'src/userauth.c',
    before: 's = session->userauth_list_data =',
    insert: 'if(session->userauth_list_data) LIBSSH2_FREE(session, session->userauth_list_data);',
  },
]

/**
 * libssh2 gives its cipher 16 bytes at a time, which limits a link to a fraction of the cipher's speed. These join
 * the middle blocks of a packet into one call. The first block and the last two, which have the length and the tag,
 * still take libssh2's own path.
 * @type {Repair[]}
 */
const SSH_BLOCK_RUNS = [
  {
    file: 'src/openssl.c',
    before: 'if(blocksize > sizeof(buf) ||',
    insert: `if(firstlast == MIDDLE_BLOCK && blocksize > sizeof(buf))
      return EVP_Cipher(*ctx, block, block, (unsigned int)blocksize) != (int)blocksize;`,
  },
  {
    file: 'src/transport.c',
    before: '/* If the last block would be less than a whole blocksize, combine it',
    insert: 'if(lowerfirstlast == MIDDLE_BLOCK && len > 4 * blocksize) decryptlen = (len / blocksize - 2) * blocksize;',
  },
  {
    file: 'src/transport.c',
    before: '_libssh2_debug((session, LIBSSH2_TRACE_SOCKET,\n                                "crypting bytes',
    insert: `if(firstlast == MIDDLE_BLOCK && packet_length - i > 4 * bsize) {
      size_t run = ((packet_length - i) / bsize - 2) * bsize;
      i += run - bsize;
      bsize = run;
    }`,
  },
]

/** @type {Partial<Record<import('./pins').SourceName, Repair[]>>} */
const REPAIRS = { libssh2: [...SSH_LEAKS, ...SSH_BLOCK_RUNS] }

/**
 * @param {import('./pins').SourceName} name
 * @param {string} tree
 */
function repair(name, tree) {
  for (const { file, before, insert } of REPAIRS[name] ?? []) {
    const parts = fs.readFileSync(path.join(tree, file), 'utf8').split(before)
    if (parts.length !== 2) throw new ScriptError(`a repair no longer fits ${name}'s ${file}: see repairs.js`)
    fs.writeFileSync(path.join(tree, file), parts.join(`${insert}\n${before}`))
  }
}

module.exports = { REPAIRS, repair }
