#include <string.h>

#include "backends/backend.h"

/* Each kind defines `<kind>_backend`. */
#define KINDS(X) X(local) X(ssh) X(docker) X(e2b) X(kubernetes)

#define DECLARE(kind) extern const struct backend kind##_backend;
#define ADDRESS(kind) &kind##_backend,
KINDS(DECLARE)
static const struct backend *const backends[] = {KINDS(ADDRESS)};

const struct backend *backend_find(const char *name) {
  for (size_t i = 0; i < COUNT_OF(backends); i++) {
    if (strcmp(backends[i]->name, name) == 0) return backends[i];
  }
  return NULL;
}
