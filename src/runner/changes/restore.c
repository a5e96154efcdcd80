/* Undoes one step, whose changes happened at once. They are undone in this order:
 *
 *   1. Each is checked against what is there. Folders are made writable, and added files go.
 *   2. Removed folders come back, where their names are free.
 *   3. Moved entries go back, each after the one that has its old name. If that is a circle, or a
 *      folder that has yet to go, the entry is parked under a name of its own. Nothing takes the
 *      name that it leaves.
 *   4. Added folders go, deepest first.
 *   5. Parked entries whose old names are still not free return to where they were.
 *   6. All the rest comes back.
 *   7. Folders get their modes, deepest first. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/changes/undo.h"
#include "runner/files/relocate.h"
#include "workspace/escape.h"
#include "workspace/path.h"

enum stage { STAGE_DONE, STAGE_WAITING, STAGE_FOLLOWED, STAGE_PARKED };
enum { OWNER_RIGHTS = 0700 };

struct task {
  uint32_t index;
  struct change *change;
  enum change_kind kind;
  enum stage stage;
  struct task *follower;          /* the move that waits for this one's name */
  const struct entry *final_mode; /* for a folder, once the step is undone */
};

struct step {
  struct undo *undo;
  struct task *tasks; /* sorted by path, so a folder comes before its entries */
  size_t count, parked_count;
  struct path_map occupants; /* the task of each added folder and each move, by its new path */
};

static bool is_folder(const struct file_state *state) {
  return state->entry.type == ENTRY_FOLDER;
}

static void finish(struct step *step, struct task *task, int problem) {
  task->stage = STAGE_DONE;
  undo_conclude(step->undo, task->index, problem);
}

/* Finds an entry that is about to be changed, in a step of its own. */
static int find_entry(struct undo *undo, struct place *place, const char *path) {
  recording_next_step(undo->recording);
  int problem = undo_find(undo, place, path) ? place->problem : ENOENT;
  return problem == ENOENT || problem == ENOTDIR ? PROBLEM_CHANGED : problem;
}

/* Finds a name that must be free, and makes the folders above it. */
static int find_vacancy(struct undo *undo, struct place *place, const char *path) {
  recording_next_step(undo->recording);
  if (!undo_find(undo, place, path) || !place->problem) return EEXIST;
  if (place->problem != ENOENT) return place->problem;
  size_t made;
  recorded_touch(undo->recording, located_at(place));
  int problem = place_make_parents(place, &made);
  if (problem)
    place_remove_parents(place, made);
  else
    recorded_parents(undo->recording, place, made);
  return problem;
}

static int set_metadata_at(struct undo *undo, const struct place *place,
                           const struct entry *wanted) {
  return recorded_set_metadata(undo->recording, located_at(place), wanted,
                               set_vouches_for(&undo->set.set, wanted));
}

static int set_metadata(struct undo *undo, const char *path, const struct entry *wanted) {
  struct place place;
  int problem = find_entry(undo, &place, path);
  const struct entry *now = &place.entry;
  bool is_same = now->mode == wanted->mode && now->owner == wanted->owner &&
                 now->group == wanted->group &&
                 (now->type == ENTRY_FOLDER || time_equals(now->modified, wanted->modified));
  if (!problem && now->type != wanted->type) problem = PROBLEM_CHANGED;
  if (!problem && !is_same) problem = set_metadata_at(undo, &place, wanted);
  place_fini(&place);
  return problem;
}

static int make_writable(struct undo *undo, const char *path, struct entry folder) {
  folder.mode |= OWNER_RIGHTS;
  return set_metadata(undo, path, &folder);
}

static int take_away(struct undo *undo, const struct change *change) {
  struct place place;
  int problem = find_entry(undo, &place, change->path);
  if (!problem && !is_folder(&change->after)) problem = undo_compare_at(&place, &change->after);
  if (!problem && place.entry.type != change->after.entry.type) problem = PROBLEM_CHANGED;
  if (!problem) problem = recorded_remove(undo->recording, located_at(&place));
  place_fini(&place);
  return problem == EEXIST ? ENOTEMPTY : problem;
}

/* It lies above both ends, which neither side of the step can have removed. A later run finds it
 * there. NULL if that is not in the workspace. */
static char *parking_path(const struct undo *undo, const struct task *task) {
  char *folder = path_parent(task->change->from), *other = path_parent(task->change->path);
  for (bool has_parent = true; has_parent && !path_below(other, folder);)
    has_parent = path_ascend(folder);
  char *name = string_format(".chatluna-undo-%s-%u", json_string(undo->request->params, "id", ""),
                             (unsigned)task->index);
  char *path = path_join(folder, name);
  free(name);
  free(other);
  free(folder);
  if (boundary_zone(&undo->boundary, path) == ZONE_INSIDE) return path;
  free(path);
  return NULL;
}

static void note_parked(struct step *step, struct task *task) {
  task->stage = STAGE_PARKED;
  step->parked_count++;
  path_map_set(&step->occupants, task->change->path, task);
}

/* Whether this path, or one above it, belongs to an entry that has yet to go, or to a parked one,
 * which may have to return. */
static bool is_taken(const struct step *step, const char *real_path) {
  if (step->occupants.count == 0) return false;
  /* A disk that ignores case has the entry under its own spelling. */
  struct place place;
  (void)undo_find(step->undo, &place, real_path);
  const char *rest = path_below_any_case(place.path, real_path);
  char *path = string_copy(rest && !*rest ? place.path : real_path);
  place_fini(&place);
  const struct task *task;
  do task = path_map_get(&step->occupants, path);
  while (!(task && task->stage != STAGE_DONE) && path_ascend(path));
  free(path);
  return task && task->stage != STAGE_DONE;
}

static bool is_parked(const struct undo *undo, const struct task *task) {
  char *path = task->change->from ? parking_path(undo, task) : NULL;
  bool is_there = path && !undo_compare(undo, path, &task->change->after);
  free(path);
  return is_there;
}

/* Whether the folder is as a run that was cut short leaves one that it is working in. */
static bool is_left_writable(const struct undo *undo, const char *path, struct file_state folder) {
  folder.entry.mode |= OWNER_RIGHTS;
  return undo->is_repeat && is_folder(&folder) && !undo_compare(undo, path, &folder);
}

/* Whoever has moved later work aside, and then names the file, wants its old contents there. */
static bool is_asked_into_vacancy(const struct undo *undo, const struct task *task) {
  const struct change *change = task->change;
  const struct history *history = &undo->set.histories[undo->set.links[task->index].history];
  return task->kind == CHANGE_CHANGED && change->held.file &&
         undo_progress(undo, task->index)->is_named &&
         state_exists(&change_set_at(&undo->set, history->first)->before) &&
         !undo_compare(undo, change->path, &(struct file_state){0});
}

/* Whether a removed entry's name is free shows only when its turn comes. */
static void check(struct step *step, struct task *task) {
  struct undo *undo = step->undo;
  const struct change *change = task->change;
  bool is_removal = task->kind == CHANGE_REMOVED;
  bool may_look_done = is_removal && !is_folder(&change->before) && undo->is_repeat;
  if (may_look_done && undo_is_done(undo, task->index, true)) return;
  if (is_parked(undo, task)) {
    note_parked(step, task);
    return;
  }
  int problem = is_removal ? 0 : undo_compare(undo, change->path, &change->after);
  if (problem && undo_is_done(undo, task->index, false)) return;
  if (problem && is_left_writable(undo, change->path, change->after)) problem = 0;
  if (problem && is_asked_into_vacancy(undo, task)) {
    state_fini(&task->change->after);
    task->kind = CHANGE_REMOVED;
    problem = 0;
  }
  if (problem)
    undo_conclude(undo, task->index, problem);
  else if (change->loss)
    undo_leave(undo, task->index, loss_name(change->loss), NULL);
  else
    task->stage = STAGE_WAITING;
}

static bool is_due(struct undo *undo, const struct task *task) {
  const struct progress *progress = undo_progress(undo, task->index);
  if (!undo_has_effect(undo, task->index)) return false;
  if (progress->outcome == OUTCOME_UNSELECTED || progress->outcome == OUTCOME_LEFT) {
    folder_times_note_entry(undo, task->change, false);
    return false;
  }
  return undo->set.journal.entries[task->index].step < progress->done_from;
}

static void open_folder(struct step *step, struct task *task) {
  const struct change *change = task->change;
  const struct entry *folder = &change->after.entry;
  if (!is_folder(&change->after) || change->from || (folder->mode & OWNER_RIGHTS) == OWNER_RIGHTS)
    return;
  bool is_allowed = task->stage == STAGE_WAITING ||
                    (task->kind == CHANGE_NONE &&
                     boundary_zone(&step->undo->boundary, change->path) == ZONE_INSIDE &&
                     !undo_compare(step->undo, change->path, &change->after));
  if (is_allowed && !make_writable(step->undo, change->path, *folder)) task->final_mode = folder;
}

static void begin(struct step *step, struct task *task) {
  if (task->kind != CHANGE_NONE && is_due(step->undo, task)) check(step, task);
  open_folder(step, task);
  if (task->stage != STAGE_WAITING) return;
  if (task->kind == CHANGE_ADDED && !is_folder(&task->change->after))
    finish(step, task, take_away(step->undo, task->change));
  else if (task->kind == CHANGE_ADDED || task->kind == CHANGE_MOVED)
    path_map_set(&step->occupants, task->change->path, task);
}

static int make_folder(struct undo *undo, struct task *task) {
  const struct change *change = task->change;
  struct entry writable = change->before.entry;
  writable.mode |= OWNER_RIGHTS;
  struct place place;
  int problem = find_vacancy(undo, &place, change->path);
  if (!problem) problem = undo_make_folder(undo, &place, &writable);
  place_fini(&place);
  if (problem) return problem;
  task->final_mode = &change->before.entry;
  folder_times_note_made(undo, change);
  return 0;
}

static void make_folder_early(struct step *step, struct task *task) {
  if (task->kind == CHANGE_REMOVED && is_folder(&task->change->before) &&
      !is_taken(step, task->change->path) && !make_folder(step->undo, task))
    finish(step, task, 0);
}

static int move(struct undo *undo, const struct change *change, const char *from, const char *to) {
  struct place source, target = {0};
  if (is_folder(&change->after)) folder_times_apply(undo, from);
  int problem = find_entry(undo, &source, from);
  if (!problem && source.entry.type != change->after.entry.type) problem = PROBLEM_CHANGED;
  if (!problem && is_folder(&change->after) && !undo_may_move_folder(undo, &source, to))
    problem = EPERM;
  if (!problem) problem = find_vacancy(undo, &target, to);
  struct relocation relocation = {undo->request, undo->recording, &source, &target,
                                  RENAME_IF_ABSENT};
  if (!problem) problem = relocate(&relocation, &(bool){0});
  place_fini(&target);
  place_fini(&source);
  return problem;
}

static int move_back(struct undo *undo, const struct change *change, const char *from) {
  int problem = move(undo, change, from, change->from);
  return problem ? problem : set_metadata(undo, change->from, &change->before.entry);
}

static void move_or_park(struct step *step, struct task *task) {
  const struct change *change = task->change;
  char *parking = is_taken(step, change->from) ? parking_path(step->undo, task) : NULL;
  int problem = parking ? move(step->undo, change, change->path, parking)
                        : move_back(step->undo, change, change->path);
  if (parking && !problem)
    note_parked(step, task);
  else
    finish(step, task, problem);
  free(parking);
}

/* A chain can be as long as the step, so it is followed without recursion. */
static void move_chain(struct step *step, struct task *task) {
  if (task->kind != CHANGE_MOVED) return;
  for (;;) {
    task->stage = STAGE_FOLLOWED;
    struct task *next = path_map_get(&step->occupants, task->change->from);
    if (!next || next->kind != CHANGE_MOVED || next->stage != STAGE_WAITING) break;
    next->follower = task;
    task = next;
  }
  for (; task && request_check(step->undo->request); task = task->follower)
    move_or_park(step, task);
}

static void remove_added_folder(struct step *step, struct task *task) {
  if (task->kind != CHANGE_ADDED) return;
  int problem = take_away(step->undo, task->change);
  if (!problem) task->final_mode = NULL;
  finish(step, task, problem);
}

static void give_up_parked(struct step *step, struct task *task, int problem) {
  struct undo *undo = step->undo;
  char *parking = parking_path(undo, task);
  if (is_parked(undo, task) && move(undo, task->change, parking, task->change->path)) {
    char *escaped = escape_encode(parking), *message = string_format("it is now at %s", escaped);
    undo_leave(undo, task->index, "failed", message);
    free(message);
    free(escaped);
  }
  finish(step, task, problem);
  step->parked_count--;
  free(parking);
}

/* Its return takes the name that its follower was waiting for. */
static void return_if_blocked(struct step *step, struct task *task) {
  for (; task && task->stage == STAGE_PARKED; task = task->follower) {
    struct place place;
    bool is_free = undo_find(step->undo, &place, task->change->from) && place.problem == ENOENT;
    place_fini(&place);
    if (is_free) return;
    give_up_parked(step, task, EEXIST);
  }
}

static void unpark(struct step *step, struct task *task) {
  char *parking = parking_path(step->undo, task);
  int problem = move_back(step->undo, task->change, parking);
  free(parking);
  if (problem)
    give_up_parked(step, task, problem);
  else
    finish(step, task, 0);
}

static bool has_kept_contents(const struct change *change) {
  const struct file_state *before = &change->before, *after = &change->after;
  if (before->entry.type != after->entry.type || change->held.file) return false;
  if (before->entry.type != ENTRY_LINK) return before->entry.size == after->entry.size;
  return before->target && after->target && strcmp(before->target, after->target) == 0;
}

/* It applies to every name of the file: so one may have been restored through another, and none may
 * have been added since. */
static int restore_metadata(struct undo *undo, const struct place *place,
                            const struct change *change) {
  bool is_file = place->entry.type == ENTRY_FILE;
  if (is_file && place->entry.links > change->after.entry.links) return PROBLEM_CHANGED;
  int problem = undo_compare_at(place, &change->after);
  if (problem) return undo_compare_at(place, &change->before) ? problem : 0;
  return set_metadata_at(undo, place, &change->before.entry);
}

/* Bringing back the rest of the step may have taken minutes, so it looks once more. */
static int put_back(struct undo *undo, const struct change *change) {
  bool replaces = state_exists(&change->after);
  struct place place;
  int problem = (replaces ? find_entry : find_vacancy)(undo, &place, change->path);
  if (!problem && has_kept_contents(change)) {
    problem = restore_metadata(undo, &place, change);
  } else {
    if (!problem && replaces) problem = undo_compare_at(&place, &change->after);
    if (!problem)
      problem = undo_put_back(undo, change, &place, replaces ? RENAME_REPLACING : RENAME_IF_ABSENT);
  }
  place_fini(&place);
  return problem;
}

static void bring_back(struct step *step, struct task *task) {
  struct undo *undo = step->undo;
  const struct change *change = task->change;
  if (is_folder(&change->after)) {
    task->final_mode = &change->before.entry;
    return;
  }
  int problem = is_folder(&change->before) ? make_folder(undo, task) : put_back(undo, change);
  if (problem == EEXIST && undo_is_done(undo, task->index, true)) {
    task->stage = STAGE_DONE;
    return;
  }
  if (problem == EEXIST && is_left_writable(undo, change->path, change->before)) {
    task->final_mode = &change->before.entry;
    problem = 0;
  }
  finish(step, task, problem);
}

static void close_folder(struct step *step, struct task *task) {
  if (!task->final_mode) return;
  int problem = set_metadata(step->undo, task->change->path, task->final_mode);
  if (task->stage == STAGE_WAITING && task->kind == CHANGE_CHANGED) finish(step, task, problem);
}

enum direction { DOWNWARDS, UPWARDS };

/* A cancel leaves nothing parked. */
static void for_each(struct step *step, enum stage stage, enum direction direction,
                     void (*act)(struct step *, struct task *)) {
  for (size_t i = 0; i < step->count; i++) {
    if (stage != STAGE_PARKED && !request_check(step->undo->request)) return;
    struct task *task = &step->tasks[direction == DOWNWARDS ? i : step->count - 1 - i];
    if (task->stage == stage) act(step, task);
  }
}

static int compare_tasks(const void *first, const void *second) {
  const struct task *a = first, *b = second;
  return strcmp(a->change->path, b->change->path);
}

void undo_step(struct undo *undo, size_t start, size_t end) {
  struct step step = {.undo = undo, .tasks = memory_alloc((end - start) * sizeof *step.tasks)};
  for (size_t i = start; i < end; i++) {
    struct change *change = change_set_at(&undo->set, i);
    if (!change->path) continue;
    step.tasks[step.count++] =
        (struct task){.index = (uint32_t)i, .change = change, .kind = change_kind(change)};
    folder_times_expect(undo, change);
  }
  qsort(step.tasks, step.count, sizeof *step.tasks, compare_tasks);
  for_each(&step, STAGE_DONE, DOWNWARDS, begin);
  for_each(&step, STAGE_WAITING, DOWNWARDS, make_folder_early);
  for_each(&step, STAGE_WAITING, DOWNWARDS, move_chain);
  for_each(&step, STAGE_WAITING, UPWARDS, remove_added_folder);
  for (size_t before = 0; before != step.parked_count;) {
    before = step.parked_count;
    for_each(&step, STAGE_PARKED, DOWNWARDS, return_if_blocked);
  }
  path_map_fini(&step.occupants, NULL); /* which ends the reservations */
  for_each(&step, STAGE_WAITING, DOWNWARDS, make_folder_early);
  for_each(&step, STAGE_PARKED, DOWNWARDS, unpark);
  for_each(&step, STAGE_WAITING, DOWNWARDS, bring_back);
  for (size_t i = step.count; i-- > 0;) close_folder(&step, &step.tasks[i]);
  free(step.tasks);
}
