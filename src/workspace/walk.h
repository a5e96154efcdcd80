/* Finds the real path one component at a time, never letting the system follow a link. What is then
 * done through the handle happens at that path, whatever has become of the links meanwhile. */
#pragma once

#include "workspace/boundary.h"
#include "workspace/os/folder.h"

enum last_link { FOLLOW_LAST_LINK, KEEP_LAST_LINK };

struct place {
  char *path;         /* real; past a component that cannot be entered, it goes on by text alone */
  handle folder;      /* the deepest folder that exists above it */
  const char *name;   /* the part of `path` below `folder`: one component, if the parent exists */
  int problem;        /* the errno value that says why nothing is there, or 0 */
  struct entry entry; /* without a problem: what is there */
  bool via_link;      /* any link was followed */
  bool via_protected; /* a link in a protected path led here */
};

/* Always gives a place, to be released with place_fini(). The boundary may be NULL. */
void place_find(struct place *, const char *absolute_path, enum last_link, const struct boundary *);
/* The same for a path as JSON spells it, which may start at the workspace or with "~". */
void place_find_escaped(struct place *, const char *escaped, enum last_link,
                        const struct boundary *);
void place_fini(struct place *);

/* The place's zone, given that of its path. Where a protected link leads is protected too. */
enum zone place_zone(const struct place *, enum zone path_zone);

/* Opens the folder that is at the place. Returns 0 or an errno value. */
int place_open_folder(const struct place *, handle *opened);

/* Makes the folders between `folder` and the last component, and moves `folder` down to the parent.
 * Counts the new ones in `*made`, even if it fails. Returns 0 or an errno value. */
int place_make_parents(struct place *, size_t *made);
/* Removes those folders again, if they are still empty. It may close `folder`. */
void place_remove_parents(struct place *, size_t made);

/* Only the real path. Release it with free(). */
char *real_path_of(const char *absolute_path, enum last_link);
