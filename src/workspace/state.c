#include "workspace/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "core/memory.h"
#include "workspace/escape.h"
#include "workspace/os/user.h"
#include "workspace/path.h"
#include "workspace/problem.h"
#include "workspace/walk.h"

#define BESIDE_RUNNER "state"

struct choice {
  const char *scope, *root;
  struct rules *rules;
  char *chosen;
  struct buffer refusals;
};

/* Both levels are checked, since anyone could have made the outer one in a temp folder. */
static int make_private_pair(const struct place *parent, const char *outer, const char *inner) {
  handle folder, states = NO_HANDLE;
  int problem = place_open_folder(parent, &folder);
  if (!problem) problem = folder_make_private(folder, outer);
  if (!problem) problem = folder_open(folder, outer, &states);
  if (!problem) problem = folder_make_private(states, inner);
  handle_close(&states);
  handle_close(&folder);
  return problem;
}

/* Returns why the state cannot be kept at `path`, or NULL once it is made. */
static const char *try_folder(const struct choice *choice, const struct place *parent,
                              const char *name, const char *path) {
  /* Nothing lies outside a workspace that is the whole disk. There the rule has to do. */
  if (path_depth(choice->root) > 0 && path_below(path, choice->root))
    return "is inside the workspace";
  int problem = make_private_pair(parent, name, choice->scope);
  return problem ? problem_text(problem) : NULL;
}

static void consider(struct choice *choice, const char *parent_path, const char *name) {
  struct place parent;
  place_find(&parent, parent_path, FOLLOW_LAST_LINK, NULL);
  char *states = path_join(parent.path, name);
  char *path = path_join(states, choice->scope);
  const char *refusal = choice->chosen ? NULL : try_folder(choice, &parent, name, path);
  if (refusal) buffer_printf(&choice->refusals, "; %s: %s", states, refusal);
  if (!refusal && !choice->chosen) choice->chosen = string_copy(path);

  struct place found;
  place_find(&found, states, KEEP_LAST_LINK, NULL);
  if (!found.problem && found.entry.type == ENTRY_FOLDER) rules_add_tree(choice->rules, states);
  place_fini(&found);
  free(path);
  free(states);
  place_fini(&parent);
}

static void consider_temp_folder(void *choice, const char *folder) {
  char *tag = user_tag();
  char *name = string_format("chatluna-environment-state-%s", tag);
  consider(choice, folder, name);
  free(name);
  free(tag);
}

char *state_prepare(const char *runner_folder, const char *scope, const char *real_root,
                    struct rules *rules, struct error *error) {
  struct choice choice = {.scope = scope, .root = real_root, .rules = rules};
  consider(&choice, runner_folder, BESIDE_RUNNER);
  user_each_temp_folder(consider_temp_folder, &choice);
  if (!choice.chosen) {
    char *refusals = escape_encode(buffer_string(&choice.refusals));
    error_set_reason(error, FAIL_IO, "workspace.no-state",
                     "no folder can hold the runner's state%s", refusals);
    free(refusals);
  }
  buffer_fini(&choice.refusals);
  return choice.chosen;
}

bool state_is_still_own(const char *path, const struct entry *then) {
  struct entry now;
  return !folder_stat(NO_HANDLE, path, &now) && now.type == then->type &&
         now.owner == then->owner && now.mode == then->mode;
}

/* The last `private_levels` of the path must be private. One more is made if it is missing. */
static int restore(const char *path, unsigned private_levels) {
  char *parent = path_parent(path);
  int problem = private_levels > 0 ? restore(parent, private_levels - 1) : 0;
  free(parent);
  if (problem) return problem;

  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, NULL);
  if (strcmp(place.path, path) != 0)
    problem = ELOOP;
  else if (place.problem && !(place.problem == ENOENT && path_is_name(place.name)))
    problem = place.problem;
  else if (place.problem || private_levels > 0)
    problem = folder_make_private(place.folder, place.name);
  place_fini(&place);
  return problem;
}

int state_restore(const char *state_folder) {
  char *states = path_parent(state_folder);
  bool is_beside_runner = path_ends_with(states, "/" BESIDE_RUNNER);
  free(states);
  return restore(state_folder, is_beside_runner ? 3 : 2);
}

int state_restore_runner_folder(const char *runner_folder) {
  return restore(runner_folder, 1);
}
