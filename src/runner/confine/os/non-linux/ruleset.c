/* ruleset_new() always fails on these systems, so nothing can call the rest. macOS has a sandbox,
 * but its rules are in a language that Apple neither documents nor supports. */
#include "runner/confine/os/ruleset.h"

#include <stdlib.h>

#ifdef __APPLE__
static const char reason[] = "confine.macos", cause[] = "macOS offers no supported way";
#else
static const char reason[] = "confine.windows", cause[] = "this is not available on Windows";
#endif

struct ruleset *ruleset_new(struct error *error) {
  error_set_reason(error, FAIL_UNSUPPORTED, reason, "confine commands: %s", cause);
  return NULL;
}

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

bool ruleset_enforce(int descriptor, int terminal) {
  (void)descriptor, (void)terminal;
  abort();
}
