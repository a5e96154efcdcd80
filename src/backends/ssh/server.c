#include "backends/ssh/server.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

#define JUMP_HOST "jump host \""

struct ssh_server *ssh_server_new(struct provider *provider) {
  struct ssh_server *target = NULL;
  struct ssh_server **next = &target;
  for (const cJSON *each = provider->settings; each; each = json_member(each, "via")) {
    *next = memory_alloc(sizeof **next);
    (*next)->provider = provider;
    (*next)->settings = each;
    (*next)->name = json_string(each, "name", NULL);
    next = &(*next)->via;
  }
  return target;
}

void ssh_server_free(struct ssh_server *server) {
  while (server) {
    struct ssh_server *via = server->via;
    free(server);
    server = via;
  }
}

void ssh_server_report_step(const struct ssh_server *server, const char *step, const char *detail) {
  if (!server->name) provider_report_step(server->provider, step, detail);
}

void ssh_name_hop(struct error *error, const char *name) {
  if (!name || strncmp(error->message, JUMP_HOST, strlen(JUMP_HOST)) == 0) return;
  struct error named = {0};
  error_set_reason(&named, error->code, error->reason, JUMP_HOST "%s\": %s", name, error->message);
  *error = named;
}

enum step ssh_server_fail(const struct ssh_server *server, struct op *op) {
  ssh_name_hop(&op->child_error, server->name);
  op_cancel(op, &op->child_error);
  return STEP_DONE;
}
