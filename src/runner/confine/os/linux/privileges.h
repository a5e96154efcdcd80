/* Closes the ways around Landlock. Both need no_new_privs, are safe after vfork(), and set errno on
 * failure. */
#pragma once

#include <stdbool.h>

/* Root keeps only its access to other owners' files, which Landlock still bounds. Without that, it
 * could not work in a workspace that belongs to another user. */
bool privileges_drop_capabilities(void);
/* For an older Landlock: refuses unix sockets, and truncate() by path if asked. */
bool privileges_filter_calls(bool refuse_truncate);
