#include "backends/ssh/handshake.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#define FINGERPRINT_PREFIX "SHA256:"
/* libssh2 refuses -1, and only asks a descriptor whether it blocks. No process has this one. */
#define NO_DESCRIPTOR INT_MAX

static const struct {
  int id;
  const char *algorithms;
} key_types[SSH_KEY_TYPES] = {
    {LIBSSH2_HOSTKEY_TYPE_ED25519, "ssh-ed25519"},
    {LIBSSH2_HOSTKEY_TYPE_ECDSA_256, "ecdsa-sha2-nistp256"},
    {LIBSSH2_HOSTKEY_TYPE_ECDSA_384, "ecdsa-sha2-nistp384"},
    {LIBSSH2_HOSTKEY_TYPE_ECDSA_521, "ecdsa-sha2-nistp521"},
    {LIBSSH2_HOSTKEY_TYPE_RSA, "rsa-sha2-512,rsa-sha2-256"},
};

/* libssh2 adds the names that ask for extensions and for strict key exchange. */
static const char KEY_EXCHANGES[] = "curve25519-sha256,curve25519-sha256@libssh.org,"
                                    "ecdh-sha2-nistp256,ecdh-sha2-nistp384,ecdh-sha2-nistp521,"
                                    "diffie-hellman-group14-sha256,diffie-hellman-group16-sha512,"
                                    "diffie-hellman-group-exchange-sha256";
/* No chacha20-poly1305: libssh2's code for it let a server overwrite the heap (CVE-2026-55200). */
static const char CIPHERS[] = "aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr,aes256-ctr";
static const char MACS[] =
    "hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,hmac-sha2-512";

static void append_key_algorithms(struct buffer *list, unsigned types) {
  for (unsigned index = 0; index < SSH_KEY_TYPES; index++) {
    if (!(types & 1U << index)) continue;
    buffer_printf(list, "%s%s", list->length ? "," : "", key_types[index].algorithms);
  }
}

static int choose_algorithms(LIBSSH2_SESSION *library, const struct ssh_handshake *handshake) {
  struct buffer host_keys = {0};
  append_key_algorithms(&host_keys, handshake->offered_types & handshake->preferred_type);
  append_key_algorithms(&host_keys, handshake->offered_types & ~handshake->preferred_type);
  const struct {
    int method;
    const char *list;
  } choices[] = {
      {LIBSSH2_METHOD_KEX, KEY_EXCHANGES}, {LIBSSH2_METHOD_HOSTKEY, buffer_string(&host_keys)},
      {LIBSSH2_METHOD_CRYPT_CS, CIPHERS},  {LIBSSH2_METHOD_CRYPT_SC, CIPHERS},
      {LIBSSH2_METHOD_MAC_CS, MACS},       {LIBSSH2_METHOD_MAC_SC, MACS},
  };
  int status = 0;
  for (size_t index = 0; index < COUNT_OF(choices) && status == 0; index++) {
    status = libssh2_session_method_pref(library, choices[index].method, choices[index].list);
  }
  buffer_fini(&host_keys);
  return status;
}

static int read_host_key(LIBSSH2_SESSION *library, struct ssh_handshake *handshake) {
  int id = LIBSSH2_HOSTKEY_TYPE_UNKNOWN;
  (void)libssh2_session_hostkey(library, NULL, &id);
  for (unsigned index = 0; index < SSH_KEY_TYPES; index++) {
    if (key_types[index].id == id) handshake->type = 1U << index;
  }
  const char *hash = libssh2_hostkey_hash(library, LIBSSH2_HOSTKEY_HASH_SHA256);
  if (!hash || !(handshake->type & handshake->offered_types)) return LIBSSH2_ERROR_HOSTKEY_INIT;

  memcpy(handshake->fingerprint, FINGERPRINT_PREFIX, sizeof FINGERPRINT_PREFIX);
  char *digits = handshake->fingerprint + strlen(FINGERPRINT_PREFIX);
  (void)EVP_EncodeBlock((uint8_t *)digits, (const uint8_t *)hash, SHA256_DIGEST_LENGTH);
  digits[strcspn(digits, "=")] = '\0';
  return 0;
}

int ssh_handshake(struct ssh_session *session, void *handshake) {
  bool resumed = session->status == LIBSSH2_ERROR_EAGAIN;
  int status = resumed ? 0 : choose_algorithms(session->library, handshake);
  if (status) return status;
  status = libssh2_session_handshake(session->library, NO_DESCRIPTOR);
  return status ? status : read_host_key(session->library, handshake);
}
