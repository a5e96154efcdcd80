/* The rules of one .gitignore file, as gitignore(5) gives them. It does no I/O. */
#pragma once

#include "core/buffer.h"
#include "runner/search/patience.h"

/* All zeroes is a file without rules. */
struct gitignore {
  struct buffer text, rules;
};

/* Takes the file's contents, and leaves `contents` empty. */
void gitignore_init(struct gitignore *, struct buffer *contents);
void gitignore_fini(struct gitignore *);

enum verdict { VERDICT_NONE, VERDICT_IGNORE, VERDICT_KEEP };

/* What the last rule that matches says of a path below the file's folder. The folders on the way
 * are the caller's to ask about. An interruption gives VERDICT_NONE. */
enum verdict gitignore_judge(const struct gitignore *, const char *path, bool is_folder,
                             struct patience);
