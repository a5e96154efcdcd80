/* One of the servers on the way to a machine: a jump host, or the target itself. */
#pragma once

#include "backends/backend.h"
#include "backends/ssh/handshake.h"

/* It lasts as long as its version of the settings. */
struct ssh_server {
  struct provider *provider;
  const cJSON *settings;
  const char *name;       /* a jump host's; NULL for the target */
  struct ssh_server *via; /* the jump host that it is reached through, if any */

  /* The key that the last connection accepted. All zeroes before the first. */
  char fingerprint[SSH_FINGERPRINT_BYTES];
  unsigned key_type;

  /* The last refused login, which stands until then. */
  struct error refusal;
  uint64_t retry_at_ms;
};

/* The target, with its jump hosts. */
struct ssh_server *ssh_server_new(struct provider *);
/* NULL is ignored. */
void ssh_server_free(struct ssh_server *);

/* Only the target's steps are reported one by one. */
void ssh_server_report_step(const struct ssh_server *, const char *step, const char *detail);

/* Puts `jump host "<name>": ` before the message, unless the name is NULL or an earlier jump host
 * is at fault. js/service/kinds/ssh/ reads the name from there. */
void ssh_name_hop(struct error *, const char *name);
/* Fails the op with its child's error, as this server's. */
enum step ssh_server_fail(const struct ssh_server *, struct op *);
