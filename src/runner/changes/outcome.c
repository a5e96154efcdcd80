/* What an undo finds at a path, and what it says of it. */
#include <errno.h>
#include <string.h>

#include "runner/changes/undo.h"
#include "runner/undo/summary.h"
#include "workspace/problem.h"

enum { MAX_LEFT_PATHS = 200 };

bool undo_find(const struct undo *undo, struct place *place, const char *path) {
  place_find(place, path, KEEP_LAST_LINK, &undo->boundary);
  return strcmp(place->path, path) == 0;
}

int undo_compare_at(const struct place *place, const struct file_state *recorded) {
  struct file_state now = {0};
  int problem = place->problem;
  if (!problem)
    problem = (recorded->digest ? state_read : state_read_without_digest)(&now, place->folder,
                                                                          place->name);
  if (!problem || problem == ENOENT || problem == ENOTDIR)
    problem = state_matches(&now, recorded) ? 0 : PROBLEM_CHANGED;
  state_fini(&now);
  return problem;
}

int undo_compare(const struct undo *undo, const char *path, const struct file_state *recorded) {
  struct place place;
  if (!undo_find(undo, &place, path)) place.problem = ENOENT;
  int problem = undo_compare_at(&place, recorded);
  place_fini(&place);
  return problem;
}

bool undo_has_effect(const struct undo *undo, size_t index) {
  const struct history *history = &undo->set.histories[undo->set.links[index].history];
  const struct change *first = change_set_at(&undo->set, history->first);
  return state_exists(&first->before) || first->after.entry.type == ENTRY_FOLDER ||
         state_exists(&change_set_at(&undo->set, history->last)->after);
}

/* Nothing is there, or what another history than this change's once found there. */
static bool is_vacated(const struct undo *undo, size_t index, const char *path) {
  struct place place;
  struct file_state now = {0};
  int problem = undo_find(undo, &place, path) ? place.problem : ENOENT;
  if (!problem) problem = state_read(&now, place.folder, place.name);
  bool is_explained = problem == ENOENT || problem == ENOTDIR;
  const struct former *former = problem ? NULL : path_map_get(&undo->formers, path);
  for (; former && !is_explained; former = former->earlier) {
    size_t other = (size_t)(former - undo->former_list);
    is_explained = undo->set.links[other].history != undo->set.links[index].history &&
                   state_matches(&now, &change_set_at(&undo->set, other)->before);
  }
  state_fini(&now);
  place_fini(&place);
  return is_explained;
}

bool undo_is_done(struct undo *undo, size_t index, bool needs_entry) {
  const char *path = change_set_at(&undo->set, index)->path;
  bool has_left = is_vacated(undo, index, path);
  for (uint32_t i = (uint32_t)index; i != NO_INDEX; i = undo->set.links[i].previous) {
    const struct change *change = change_set_at(&undo->set, i);
    const char *old_path = change_old_path(change);
    if (!has_left && strcmp(old_path, path) != 0) continue;
    if (state_exists(&change->before) ? !undo_compare(undo, old_path, &change->before)
                                      : !needs_entry && is_vacated(undo, index, old_path)) {
      undo_progress(undo, index)->done_from = undo->set.journal.entries[i].step;
      return true;
    }
  }
  return false;
}

void undo_leave(struct undo *undo, size_t index, const char *cause, const char *message) {
  const struct change *change = change_set_at(&undo->set, index);
  struct progress *progress = undo_progress(undo, index);
  folder_times_note_entry(undo, change, false);
  if (progress->outcome == OUTCOME_LEFT) return;
  progress->outcome = OUTCOME_LEFT;
  if (undo->left_count++ >= MAX_LEFT_PATHS) return;
  cJSON *item = cJSON_CreateObject();
  cJSON_AddItemToObject(item, "path", path_to_json(change->path, undo->boundary.root));
  cJSON_AddStringToObject(item, "cause", cause);
  if (message) cJSON_AddStringToObject(item, "message", message);
  cJSON_AddItemToArray(undo->left_paths, item);
}

static const char *cause_of(int problem) {
  switch (problem) {
  case PROBLEM_CHANGED: return "changed";
  case PROBLEM_MISSING: return "missing";
  case ENOTEMPTY: return "not-empty";
  case EEXIST:
  case ENOTDIR: return "occupied";
  default:
    return problem > PROBLEM_NOT_HELD ? loss_name((enum loss)(problem - PROBLEM_NOT_HELD)) : NULL;
  }
}

void undo_conclude(struct undo *undo, size_t index, int problem) {
  struct progress *progress = undo_progress(undo, index);
  const char *cause = cause_of(problem);
  if (problem) {
    undo_leave(undo, index, cause ? cause : "failed", cause ? NULL : problem_text(problem));
    return;
  }
  if (progress->outcome == OUTCOME_OPEN) progress->outcome = OUTCOME_RESTORED;
  folder_times_note_entry(undo, change_set_at(&undo->set, index), true);
}
