/* Closes the ways around Landlock. Both need no_new_privs, are safe after vfork(), and set errno on
 * failure. */
#pragma once

#include <stdbool.h>

/* Root keeps only its access to other owners' files, which Landlock still bounds. Without that, it
 * could not work in a workspace that belongs to another user. */
bool privileges_drop_capabilities(void);

/* What Landlock does not guard, or not on this kernel. */
struct refusals {
  bool truncate; /* by path */
  bool unix_sockets;
  bool unchecked_tcp; /* ways to a TCP port that its rules miss */
};

bool privileges_filter_calls(struct refusals);
