/* The step that every file method begins with: from a path in the request to a place that the call
 * may use. Nothing else about the place is told until the verdict allows it. It reads the
 * parameters `approved`, `guardOutside` and `guardAutorun`, which are those of FileOptions. */
#pragma once

#include "runner/request.h"
#include "runner/undo/operations.h"
#include "workspace/problem.h"
#include "workspace/walk.h"

enum purpose {
  PURPOSE_READ,
  PURPOSE_WRITE,
  PURPOSE_RELOCATE, /* moving or removing: of a link itself, or of a folder and all in it */
};

struct access {
  struct request *request;
  enum purpose purpose;
  struct subject subject;
  struct boundary boundary;
  struct place place;
  enum zone zone;
  const struct access *source; /* for where a move ends: what would arrive there */
};

/* Resolves the parameter `key`, with no verdict yet. Call access_fini() whatever the result. */
bool access_find(struct access *, struct request *, const char *verb, const char *key,
                 enum purpose);
/* Fails with NEEDS_APPROVAL unless each of these is free to use or is in `approved`. */
bool access_allow(const struct access *accesses, size_t count);
/* The verdict for a plan, which tells what a change would do and so needs what reading needs. */
bool access_allow_plan(struct access *accesses, size_t count);
/* Whether the request's `approved` has this path, as JSON spells it. */
bool access_is_approved(const struct request *, const char *escaped);
/* With `guardAutorun`: the real path of an autorun file that changing the place would change or
 * bring there, or NULL. Release it with free(). */
char *access_find_autorun(const struct access *);
void access_fini(struct access *);

/* Finds and allows the parameter `path`, and then acts on it. */
bool access_run(struct request *, const char *verb, enum purpose, bool (*act)(struct access *));

/* Whether the request asks for the facts from which a caller tells the side effects. */
bool access_wants_report(const struct access *);
/* Adds the place, as it is now, to the reply. */
void access_describe(const struct access *, const char *key);

/* Begins the recording that the request asks for, or gives NULL. */
struct recording *access_record(const struct access *);

/* place_make_parents(), but not past the disk's floor. */
int access_make_parents(struct access *, size_t *made);

/* Reports an errno value or PROBLEM_NOT_HELD, if it is not 0. */
bool access_succeeded(const struct access *, int problem);
/* Each fails with words that say what is there instead. */
bool access_expect_file(const struct access *);
bool access_open_folder(const struct access *, handle *opened);
/* Fails unless the user may change the entries of the deepest folder above the place. */
bool access_expect_writable_folder(const struct access *);
/* Fails for a path such as "notes/", which is no name for a file. */
bool access_expect_file_name(const struct access *);
