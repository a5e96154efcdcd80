/* The numbers behind a container's `User`. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct user_ids {
  uint32_t uid, gid;
};

/* `user` is a name or a number, perhaps with ":group"; empty is root. `passwd` is the text of the
 * image's /etc/passwd. A group that is not a number gives way to the user's own. */
bool passwd_find_ids(const char *user, const char *passwd, struct user_ids *);
