/* Where this system keeps homes, secrets and temporary files. Not for concurrent use. */
#pragma once

#include "workspace/boundary.h"

/* Absolute. Release it with free(). */
char *user_home(void);
/* For a sandbox. If the user has no home, as one whom the image does not know, it makes one in a
 * temp folder and sets HOME. */
void user_ensure_home(void);
/* Tells this user from others in a folder's name. Release it with free(). */
char *user_tag(void);

typedef void path_visitor(void *context, const char *path);
/* The home folders of this user and of those that can log in. */
void user_each_home(path_visitor *, void *context);
/* Best first. */
void user_each_temp_folder(path_visitor *, void *context);

/* How the names of a home folder's private entries start. Ends with NULL. */
extern const char *const user_private_prefixes[];

struct system_rule {
  enum rule_kind kind;
  const char *path, *prefix;
};

/* Ends with a NULL path. */
extern const struct system_rule system_rules[];
