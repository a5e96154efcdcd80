/* Which changes an undo is about, and whether it may touch their paths. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/autorun/autorun.h"
#include "runner/changes/undo.h"
#include "runner/files/access.h"
#include "workspace/contents.h"
#include "workspace/escape.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum { MAX_ASKED_PATHS = 16 };

/* `wanted` has a flag for each path of the request, which this sets if the path covers this one. */
static bool is_wanted(const struct path_map *wanted, const char *real_path) {
  bool found = false;
  char *path = string_copy(real_path);
  do {
    bool *has_matched = path_map_get(wanted, path);
    if (has_matched) found = *has_matched = true;
  } while (path_ascend(path));
  free(path);
  return found;
}

static bool is_selected(const struct undo *undo, size_t index) {
  return undo->set.links[index].history != NO_INDEX &&
         undo_progress(undo, index)->outcome != OUTCOME_UNSELECTED;
}

/* What comes back needs the folders that it was in, with their own modes. */
static void select_removed_parents(struct undo *undo) {
  struct path_map parents = {0};
  for (size_t i = 0; i < undo->set.journal.count; i++) {
    const struct change *change = change_set_at(&undo->set, i);
    if (!is_selected(undo, i) || !state_exists(&change->before)) continue;
    char *path = string_copy(change_old_path(change));
    while (path_ascend(path) && !path_map_get(&parents, path)) path_map_set(&parents, path, undo);
    free(path);
  }
  for (size_t i = 0; i < undo->set.journal.count; i++) {
    const struct change *change = change_set_at(&undo->set, i);
    if (change_kind(change) == CHANGE_REMOVED && change->before.entry.type == ENTRY_FOLDER &&
        path_map_get(&parents, change->path))
      undo_progress(undo, i)->outcome = OUTCOME_OPEN;
  }
  path_map_fini(&parents, NULL);
}

static char *resolve(const struct undo *undo, const cJSON *item) {
  struct place place;
  place_find_escaped(&place, item->valuestring, KEEP_LAST_LINK, &undo->boundary);
  bool is_malformed = place.problem == ENAMETOOLONG || place.problem == EILSEQ;
  char *path = string_copy(is_malformed ? "" : place.path);
  place_fini(&place);
  return path;
}

static void select_wanted(struct undo *undo, const struct path_map *wanted) {
  for (size_t i = 0; i < undo->set.journal.count; i++) {
    const struct change *change = change_set_at(&undo->set, i);
    if (undo->set.links[i].history == NO_INDEX) continue;
    bool is_origin = change->from && is_wanted(wanted, change->from);
    if (is_wanted(wanted, change->path) || is_origin)
      undo_progress(undo, i)->outcome = OUTCOME_OPEN;
    if (path_map_get(wanted, change->path)) undo_progress(undo, i)->is_named = true;
  }
  select_removed_parents(undo);
}

static bool select_paths(struct undo *undo, const cJSON *paths) {
  struct path_map wanted = {0};
  bool **flags = memory_alloc((size_t)cJSON_GetArraySize(paths) * sizeof *flags), **flag = flags;
  const cJSON *item;
  cJSON_ArrayForEach (item, paths) {
    char *path = resolve(undo, item);
    if (!path_map_get(&wanted, path)) path_map_set(&wanted, path, memory_alloc(sizeof(bool)));
    *flag++ = path_map_get(&wanted, path);
    free(path);
  }
  select_wanted(undo, &wanted);
  for (item = paths->child, flag = flags; item && **flag; item = item->next) flag++;
  free(flags);
  path_map_fini(&wanted, free);
  return !item || problem_say(&(struct subject){"undo", item->valuestring, &undo->request->error},
                              FAIL_NOT_FOUND, "undo.no-such-path",
                              "the change set has no change at or below that path");
}

bool undo_select(struct undo *undo) {
  const cJSON *paths = json_member(undo->request->params, "paths"), *item;
  bool is_valid = !paths || cJSON_IsArray(paths);
  cJSON_ArrayForEach (item, paths) is_valid = is_valid && cJSON_IsString(item);
  if (!is_valid)
    return error_set(&undo->request->error, FAIL_INVALID, "paths: not a list of texts");
  undo->is_limited = paths && paths->child;
  for (size_t i = 0; i < undo->set.history_count; i++)
    undo->progress[i] = (struct progress){
        .outcome = undo->is_limited ? OUTCOME_UNSELECTED : OUTCOME_OPEN, .done_from = NO_INDEX};
  return !undo->is_limited || select_paths(undo, paths);
}

struct objection {
  const char *path;
  enum verdict verdict;
};

/* `tree` is a folder that moves with all that is in it, or NULL. */
static enum verdict judge(const struct undo *undo, struct autorun_cache *cache, const char *path,
                          const struct place *tree) {
  const struct boundary *boundary = &undo->boundary;
  enum zone zone = tree ? contents_zone(boundary, tree, path) : boundary_zone(boundary, path);
  if (zone == ZONE_PROTECTED) return VERDICT_PROTECTED;
  enum verdict verdict = zone == ZONE_OUTSIDE ? VERDICT_OUTSIDE : VERDICT_FREE;
  /* Merely looking at a share gives its server the user's credentials. */
  bool may_look = zone == ZONE_INSIDE || !syntax_is_share(path) || boundary->opens_shares;
  if (!may_look || !json_bool(undo->request->params, "guardAutorun", false)) return verdict;
  char *within = tree ? autorun_find_within(tree) : NULL;
  if (within || autorun_covers_cached(cache, boundary, path)) verdict = VERDICT_AUTORUN;
  free(within);
  return verdict;
}

bool undo_may_move_folder(const struct undo *undo, const struct place *folder, const char *to) {
  struct autorun_cache cache = {0};
  bool may = judge(undo, &cache, folder->path, folder) <= undo->approved &&
             judge(undo, &cache, to, folder) <= undo->approved;
  autorun_cache_fini(&cache);
  return may;
}

static int compare_objections(const void *first, const void *second) {
  const struct objection *a = first, *b = second;
  return a->verdict == b->verdict ? strcmp(a->path, b->path) : a->verdict > b->verdict ? -1 : 1;
}

static size_t find_objections(const struct undo *undo, struct objection *found) {
  struct autorun_cache cache = {0};
  size_t count = 0;
  for (size_t i = 0; i < undo->set.journal.count && request_check(undo->request); i++) {
    if (!is_selected(undo, i) || !undo_has_effect(undo, i)) continue;
    const struct change *change = change_set_at(&undo->set, i);
    struct place place = {0};
    bool is_tree = change->from && change->before.entry.type == ENTRY_FOLDER &&
                   undo_find(undo, &place, change->path) && !place.problem;
    const char *const ends[] = {change->path, change->from};
    for (size_t end = 0; end < COUNT_OF(ends) && ends[end]; end++) {
      found[count] =
          (struct objection){ends[end], judge(undo, &cache, ends[end], is_tree ? &place : NULL)};
      count += found[count].verdict != VERDICT_FREE;
    }
    place_fini(&place);
  }
  autorun_cache_fini(&cache);
  qsort(found, count, sizeof *found, compare_objections);
  return count;
}

/* The gravest come first, and a folder stands for what is in it. Past the limit, the last is
 * widened until it holds all the rest, and only paths on other drives make the list longer. */
static size_t name_paths(const struct objection *objections, size_t count, char **names) {
  size_t named = 0;
  for (size_t i = 0; i < count; i++) {
    const char *path = objections[i].path;
    bool is_covered = false;
    for (size_t j = 0; j < named; j++) is_covered |= path_below(path, names[j]) != NULL;
    if (!is_covered && named >= MAX_ASKED_PATHS) {
      while (!path_below(path, names[named - 1]) && path_ascend(names[named - 1])) {
      }
      is_covered = path_below(path, names[named - 1]);
    }
    if (!is_covered) names[named++] = string_copy(path);
  }
  return named;
}

static bool ask(const struct undo *undo, const struct objection *objections, size_t count) {
  static const char *const zones[] = {"inside", "outside", "autorun", "protected"};
  static const char *const causes[] = {
      [VERDICT_OUTSIDE] =
          "is outside the workspace or holds a protected path, which needs approval",
      [VERDICT_AUTORUN] = "is or holds a file that programs run unasked, which needs approval",
      [VERDICT_PROTECTED] = "is protected, which needs approval",
  };
  struct request *request = undo->request;
  char **names = memory_alloc(count * sizeof *names);
  size_t named = name_paths(objections, count, names);
  bool approved = true;
  cJSON *paths = cJSON_CreateArray();
  for (size_t i = 0; i < named; i++) {
    char *escaped = escape_encode(names[i]);
    approved = approved && access_is_approved(request, escaped);
    json_append_string(paths, escaped);
    free(escaped);
    free(names[i]);
  }
  free(names);
  if (approved) {
    cJSON_Delete(paths);
    return true;
  }
  cJSON_AddItemToObject(request->reply, "paths", paths);
  cJSON_AddStringToObject(request->reply, "zone", zones[objections->verdict]);
  return problem_say(&(struct subject){"undo", paths->child->valuestring, &request->error},
                     FAIL_NEEDS_APPROVAL, "", causes[objections->verdict]);
}

bool undo_allow(struct undo *undo) {
  struct objection *objections =
      memory_alloc((undo->set.journal.count * 2 + 1) * sizeof *objections);
  size_t count = find_objections(undo, objections);
  bool allowed = request_check(undo->request) && (count == 0 || ask(undo, objections, count));
  if (count > 0) undo->approved = objections->verdict;
  free(objections);
  return allowed;
}
