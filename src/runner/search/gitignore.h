/* The rules of one .gitignore file, as gitignore(5) gives them. It does no I/O. */
#pragma once

#include "core/buffer.h"
#include "runner/search/watchdog.h"

/* All zeroes is a file without rules. */
struct gitignore {
  struct buffer text, rules;
};

/* Takes the file's contents, and leaves `contents` empty. */
void gitignore_init(struct gitignore *, struct buffer *contents);
void gitignore_fini(struct gitignore *);

struct ignore_rule {
  const char *pattern; /* without a "!" or "/" before it, or a "/" after it */
  size_t length;
  bool keeps, needs_folder, is_anchored;
};

/* The last rule that matches a path below the file's folder. The folders on the way are the
 * caller's to ask about. NULL if there is none, and after an interruption. */
const struct ignore_rule *gitignore_find(const struct gitignore *, const char *path, bool is_folder,
                                         struct watchdog);
