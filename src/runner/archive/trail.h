/* Where in a tree a copy is, for its verdicts, its failures and its list of what it left out. */
#pragma once

#include "runner/files/access.h"

/* What one copy may add to a change set. */
enum { MAX_RECORDED_ENTRIES = 300000 };

struct trail {
  const struct access *top;
  struct buffer below; /* "" at the top, and else "a/b" */
  size_t depth;
  uint64_t left_out, entries, max_entries;
};

/* Returns what trail_leave() takes. */
size_t trail_enter(struct trail *, const char *name);
void trail_leave(struct trail *, size_t mark);

/* The entry's real path. Release it with free(). */
char *trail_path(const struct trail *);
/* Whether the entry is protected, although nobody was asked about a protected path. */
bool trail_is_protected(const struct trail *);
/* Counts the entry, and names the first few in the reply. Returns true. */
bool trail_leave_out(struct trail *, const char *cause);

/* Both name the entry. The first returns false, and the second does unless `problem` is 0. */
bool trail_fail(const struct trail *, enum error_code, const char *cause);
bool trail_succeeded(const struct trail *, int problem);
/* Counts an entry. Fails past `max_entries`, unless that is 0. */
bool trail_count(struct trail *);
/* Fails for a folder that lies too deep to be entered. */
bool trail_may_descend(const struct trail *);

/* Adds the count to the reply. */
void trail_fini(struct trail *);
