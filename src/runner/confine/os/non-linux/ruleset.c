/* ruleset_new() always fails on these systems, so nothing can use a ruleset. macOS has a sandbox,
 * but its rules are in a language that Apple neither documents nor supports. */
#include "runner/confine/os/ruleset.h"

#include <errno.h>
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

bool privileges_forbid_new(void) {
  errno = ENOSYS;
  return false;
}

bool ruleset_can_refuse_ports(void) {
  abort();
}

struct ruleset *ruleset_new_without_port(uint16_t port, struct error *error) {
  (void)port, (void)error;
  abort();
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

bool ruleset_share(const struct ruleset *ruleset, struct descriptors *rulesets,
                   struct error *error) {
  (void)ruleset, (void)rulesets, (void)error;
  abort();
}

bool ruleset_enforce(const struct descriptors *rulesets, int terminal) {
  (void)rulesets, (void)terminal;
  abort();
}

bool ruleset_enforce_read_only(const struct descriptors *rulesets) {
  (void)rulesets;
  abort();
}
