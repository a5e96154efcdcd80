/* Temporary files that do not outlast a killed runner. While one may exist, a locked note in the
 * state folder gives its path. The next runner removes what the notes without a holder name. */
#pragma once

#include "runner/session.h"
#include "workspace/walk.h"

struct temporary {
  char *name; /* for an entry of the place's `folder` */

  /* Private. */
  char *note;
  struct lockfile *lock;
};

/* Only picks and notes the name. Where no note can be written, it goes without. */
struct temporary temporary_begin(const struct session *, const struct place *);
/* For when the entry has been renamed or removed. */
void temporary_end(struct temporary *);

/* Whether the name is of that kind, so that the entry is some call's unfinished work. */
bool name_is_temporary(const char *name);

/* Starts the removal, on a thread of its own. A process cannot see its own locks, so this must
 * come before any temporary_begin(). */
void temporaries_sweep(const struct session *);
