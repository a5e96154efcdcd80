/* Changes to the disk that record themselves. Each is in the journal before it is made, and is one
 * system call, so a kill at any point leaves the old entry in its place or in the set. Only a file
 * that is mounted alone is overwritten in place. All accept a NULL recording. Each int result is 0
 * or an errno value. */
#pragma once

#include "runner/disk/os/file.h"
#include "runner/request.h"
#include "runner/undo/recording.h"
#include "workspace/walk.h"

/* An entry of an open folder. Only what lies in the workspace or elsewhere has a `path`: a draft or
 * a held file has none. */
struct located {
  handle folder;
  const char *name;
  char *path;
};

static inline struct located located_at(const struct place *place) {
  return (struct located){place->folder, place->name, place->path};
}

/* Stands where an errno value would: the change is refused, since it could not be undone. Add the
 * `enum loss`. */
enum { PROBLEM_NOT_HELD = 200000 };

/* Makes the recording an undo's own, which refuses to remove or replace a file that it cannot hold.
 */
void recording_set_undoes(struct recording *, const char *id);
/* What follows happens after all that came before, and no longer at the same time. */
void recording_next_step(struct recording *);

/* Call it before anything is made or removed in the entry's folder, so that its time is known. */
void recorded_touch(struct recording *, struct located);
/* Records the `made` folders above the place, which place_make_parents() has made. */
void recorded_parents(struct recording *, const struct place *, size_t made);

/* Gives it the mode and owner of `wanted` and, unless it is a folder, its time. */
int recorded_set_metadata(struct recording *, struct located, const struct entry *wanted,
                          bool may_set_id);

void recorded_set_folder_time(struct recording *, struct located, struct file_time);

/* Removes anything but a folder that has entries. `record.required` does not stop it. */
int recorded_remove(struct recording *, struct located);
/* With all that is in it. It can give PROBLEM_NOT_HELD. `culprit` is as for walk_tree(). */
int recorded_remove_tree(struct recording *, struct request *, struct located,
                         struct buffer *culprit);

/* Gives a draft, which may be a folder, a name that is free. All that is in it counts as added.
 * A failure takes back the recording's whole step. */
int recorded_add_tree(struct recording *, struct located draft, struct located to);

/* It can give PROBLEM_NOT_HELD. `original`, unless it is NULL, is what `from` is a copy of, and the
 * rename counts as a move of that. */
int recorded_rename(struct recording *, struct located from, struct located to, enum rename_mode,
                    const struct located *original);
