/* Goes through a tree depth first, in the order of names and never through a link, and decides what
 * becomes of each entry. It opens no file but .gitignore. For one thread at a time. */
#pragma once

#include <stdatomic.h>

#include "runner/files/access.h"
#include "runner/search/watchdog.h"
#include "workspace/listing.h"

/* Why an entry is not searched. */
enum skip {
  SKIP_NONE,
  SKIP_PROTECTED,
  SKIP_BINARY,
  SKIP_UNREADABLE,
  SKIP_LINK,
  /* These could be searched, and the caller is told their paths. */
  SKIP_IGNORED_FILE,
  SKIP_IGNORED_FOLDER,
  SKIP_ENVIRONMENT,
  SKIP_PACKAGES,
  SKIP_COUNT,
};

/* It stays open while the traversal or a batch needs it. */
struct open_folder {
  atomic_uint holds;
  handle opened;
  char *path;
  struct listing listing;
};

enum { BATCH_MAX_ENTRIES = 16 };

/* Entries that follow each other in one folder. Any thread may use and free it. */
struct batch {
  struct open_folder *folder;
  size_t count;
  struct batch_entry {
    const char *name;
    enum skip skip;
  } entries[BATCH_MAX_ENTRIES];
};

void batch_free(struct batch *);

struct traversal;

/* Takes `glob`, `exclude`, `globIgnoresCase` and `skipIgnored` from the request, and does not yet
 * look at the place. NULL with the request's error. */
struct traversal *traversal_new(const struct access *, struct watchdog);
/* Opens the place, which may be a file, once it is allowed. Fails with the request's error. */
bool traversal_start(struct traversal *);
/* NULL after the last, and after an interruption. */
struct batch *traversal_next(struct traversal *);
/* NULL is harmless. */
void traversal_free(struct traversal *);
