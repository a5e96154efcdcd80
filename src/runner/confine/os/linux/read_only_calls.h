#pragma once

#include <stdbool.h>

/* Refuses every system call that could change something which Landlock does not guard. With
 * `scopes_signals`, Landlock keeps signals inside the command. It needs no_new_privs and no
 * capability but CAP_DAC_OVERRIDE, is safe after vfork(), and sets errno on failure. */
bool read_only_filter_calls(bool scopes_signals);
