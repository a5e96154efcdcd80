/* Keeps confined commands from the TCP port of the bot's console, while that has no sign-in.
 * Landlock's rules name no address, so that port is refused on every host, and a proxy on another
 * port stays open. The kernel copies 65,535 rules for each command. Commands could share one copy
 * only by sharing a Landlock domain, in which they could trace and signal each other. */
#pragma once

#include "core/error.h"
#include "core/json.h"
#include "runner/process/os/ipc.h"

/* All zeroes to begin with. It is not safe on several threads. */
struct console_port {
  bool is_local;        /* this runner shares a kernel with the bot */
  struct error problem; /* why the port cannot be refused all the same */
  uint16_t refused;     /* the port that `ruleset` was built for, or 0 */
  struct ruleset *ruleset;
};

/* `settings` are the parameters of `hello`. */
void console_port_init(struct console_port *, const cJSON *settings);
void console_port_fini(struct console_port *);

/* Adds the ruleset that refuses `port` to a command's, if there is cause and a way. 0 is no port.
 */
bool console_port_refuse(struct console_port *, uint16_t port, struct descriptors *rulesets,
                         struct error *);
