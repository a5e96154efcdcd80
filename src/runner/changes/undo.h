/* One run of `changes.undo`, as the files that carry it out share it. Nothing remembers how far an
 * earlier run got: each looks at what is there, so one that was cut short can be repeated. */
#pragma once

#include "runner/changes/change_set.h"
#include "runner/undo/operations.h"
#include "runner/undo/path_map.h"

/* These stand where an errno value would. */
enum { PROBLEM_CHANGED = 300000, PROBLEM_MISSING };

enum outcome {
  OUTCOME_UNSELECTED,
  OUTCOME_OPEN, /* selected, and so far as it was before */
  OUTCOME_RESTORED,
  OUTCOME_LEFT,
};

/* Each is graver than the one before. */
enum verdict { VERDICT_FREE, VERDICT_OUTSIDE, VERDICT_AUTORUN, VERDICT_PROTECTED };

/* Of one history. */
struct progress {
  enum outcome outcome;
  uint32_t done_from; /* its changes from this step on have been undone already */
  bool is_named;      /* by its own path, and not by a folder above it */
};

/* Chains the changes that found something at one path. */
struct former {
  const struct former *earlier;
};

struct undo {
  struct request *request;
  struct boundary boundary;
  struct change_set set;
  struct recording *recording;
  bool is_limited, is_repeat;
  enum verdict approved;
  struct progress *progress;
  struct former *former_list;   /* by the index of the change */
  struct path_map formers;      /* the last for each path */
  struct path_map folder_times; /* for folder_times.c */
  uint64_t left_count;
  cJSON *left_paths;
};

static inline struct progress *undo_progress(const struct undo *undo, size_t index) {
  return &undo->progress[undo->set.links[index].history];
}

/* select.c */

/* Opens the histories that the request's `paths` name, or all. */
bool undo_select(struct undo *);
/* Fails with NEEDS_APPROVAL unless every path of those is free to change or is in `approved`. */
bool undo_allow(struct undo *);
/* What a folder holds may show only once later changes have been undone, so it is judged again. */
bool undo_may_move_folder(const struct undo *, const struct place *folder, const char *to);

/* restore.c */

/* Undoes the changes from `start` to before `end`. */
void undo_step(struct undo *, size_t start, size_t end);

/* outcome.c */

/* Finds a path of the journal. Returns false if a link or another spelling leads elsewhere.
 * Release the place with place_fini() either way. */
bool undo_find(const struct undo *, struct place *, const char *path);
/* Each gives 0 if that state is there, or else PROBLEM_CHANGED or an errno value. */
int undo_compare(const struct undo *, const char *path, const struct file_state *);
int undo_compare_at(const struct place *, const struct file_state *);
/* False for the changes of a file that the set both made and removed. */
bool undo_has_effect(const struct undo *, size_t index);
/* Whether an earlier run, or someone else, has undone the change. `needs_entry` asks for more proof
 * than that nothing is there. */
bool undo_is_done(struct undo *, size_t index, bool needs_entry);
/* Leaves the change and those before it in its history. `message` may be NULL. */
void undo_leave(struct undo *, size_t index, const char *cause, const char *message);
/* Counts the change as undone for 0, and else leaves it. */
void undo_conclude(struct undo *, size_t index, int problem);

/* contents.c */

/* Puts the old file or link at a place whose parent exists. Returns 0, an errno value, or
 * PROBLEM_MISSING if the set no longer holds it whole. */
int undo_put_back(struct undo *, const struct change *, const struct place *, enum rename_mode);

/* Makes an empty folder there, which has its mode and owner before it has its name. */
int undo_make_folder(struct undo *, const struct place *, const struct entry *wanted);

/* folder_times.c */

/* For each change of a folder, before its step is undone. */
void folder_times_expect(struct undo *, const struct change *);
/* For a removed folder that has been made again. */
void folder_times_note_made(struct undo *, const struct change *);
/* For each change that was undone, or that stays. */
void folder_times_note_entry(struct undo *, const struct change *, bool is_undone);
/* Sets the times of the folders at or below `top`, or of all for NULL. */
void folder_times_apply(struct undo *, const char *top);
