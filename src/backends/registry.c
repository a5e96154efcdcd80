#include <string.h>

#include "backends/backend.h"
#include "backends/docker/docker.h"
#include "backends/e2b/e2b.h"
#include "backends/local/local.h"
#include "backends/ssh/ssh.h"

static const struct backend *const backends[] = {
    &local_backend,
    &ssh_backend,
    &docker_backend,
    &e2b_backend,
};

const struct backend *backend_find(const char *name) {
  for (size_t i = 0; i < COUNT_OF(backends); i++) {
    if (strcmp(backends[i]->name, name) == 0) return backends[i];
  }
  return NULL;
}
