#include "runner/confine/console_port.h"

#include <string.h>

#include "runner/confine/os/ruleset.h"
#include "runner/disk/disk.h"

/* A container has its host's boot id, and either can usually reach the other's ports. */
static bool has_boot_id(const char *expected) {
  struct buffer own = {0};
  disk_read("/proc/sys/kernel/random/boot_id", &own);
  bool same = *expected && strncmp(buffer_string(&own), expected, strlen(expected)) == 0;
  buffer_fini(&own);
  return same;
}

void console_port_init(struct console_port *console, const cJSON *settings) {
  console->is_local = json_bool(settings, "isBotHost", false) ||
                      has_boot_id(json_string(settings, "botBootId", ""));
  if (console->is_local && !ruleset_can_refuse_ports())
    error_set_reason(&console->problem, FAIL_UNSUPPORTED, "confine.console-reachable",
                     "keep commands from the console: that takes Linux 6.7");
}

void console_port_fini(struct console_port *console) {
  if (console->ruleset) ruleset_free(console->ruleset);
  console->ruleset = NULL;
  console->refused = 0;
}

/* The ruleset takes megabytes and tens of milliseconds to build. So it is a layer of its own, which
 * all conversations share and no change to a folder outdates. */
bool console_port_refuse(struct console_port *console, uint16_t port, struct descriptors *rulesets,
                         struct error *error) {
  if (port != console->refused) console_port_fini(console);
  if (port == 0 || !console->is_local || console->problem.code) return true;
  if (!console->ruleset) console->ruleset = ruleset_new_without_port(port, error);
  if (!console->ruleset) return false;
  console->refused = port;
  return ruleset_share(console->ruleset, rulesets, error);
}
