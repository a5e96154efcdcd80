/* ruleset_new() always fails on these systems, so nothing can call the rest. */
#include <stdlib.h>

#include "runner/confine/os/ruleset.h"

void ruleset_free(struct ruleset *ruleset) {
  (void)ruleset;
  abort();
}

void ruleset_allow(struct ruleset *ruleset, const char *path, enum grant grant) {
  (void)ruleset, (void)path, (void)grant;
  abort();
}

void ruleset_watch(struct ruleset *ruleset, const char *folder) {
  (void)ruleset, (void)folder;
  abort();
}

bool ruleset_is_current(const struct ruleset *ruleset) {
  (void)ruleset;
  abort();
}

int ruleset_share(const struct ruleset *ruleset, struct error *error) {
  (void)ruleset, (void)error;
  abort();
}
