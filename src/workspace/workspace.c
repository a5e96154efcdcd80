#include "workspace/workspace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/escape.h"
#include "workspace/listing.h"
#include "workspace/os/user.h"
#include "workspace/path.h"
#include "workspace/problem.h"
#include "workspace/rules.h"
#include "workspace/state.h"
#include "workspace/walk.h"

struct workspace {
  /* Resolved once, so that a link put in its place later cannot move the boundary. */
  char *root;
  char *home, *state_folder;
  struct entry state_entry;
  bool create_root, per_conversation;
  struct rules rules;
};

/* The real path of a setting. A relative one starts at `base`. */
static char *resolve_setting(const struct workspace *workspace, const char *escaped, char *base,
                             enum last_link last_link) {
  struct place place;
  place_find_escaped(
      &place, escaped, last_link,
      &(struct boundary){.root = base, .home = workspace->home, .opens_shares = true});
  bool unusable = place.problem == ENAMETOOLONG || place.problem == EILSEQ;
  char *path = unusable ? NULL : string_copy(place.path);
  place_fini(&place);
  return path;
}

static bool protect_patterns(struct workspace *workspace, const cJSON *patterns,
                             struct error *error) {
  const cJSON *item;
  cJSON_ArrayForEach (item, patterns) {
    const char *given = json_string(item, "base", NULL);
    char *base =
        given ? resolve_setting(workspace, given, workspace->root, FOLLOW_LAST_LINK) : NULL;
    if (given && !base)
      return error_set(error, FAIL_INVALID, "protectedPaths: %s is not a valid path", given);
    char *names = escape_decode(json_string(item, "names", ""));
    rules_add_pattern(&workspace->rules, (struct pattern){base, names});
  }
  return true;
}

static bool protect(struct workspace *workspace, const cJSON *settings, const char *runner_folder,
                    struct error *error) {
  rules_add_built_in(&workspace->rules, workspace->home);
  rules_add_tree(&workspace->rules, runner_folder);
  if (workspace->per_conversation) rules_add_tree(&workspace->rules, workspace->root);
  const cJSON *item;
  cJSON_ArrayForEach (item, json_member(settings, "protectedPaths")) {
    const char *escaped = cJSON_GetStringValue(item);
    char *path =
        escaped ? resolve_setting(workspace, escaped, workspace->root, KEEP_LAST_LINK) : NULL;
    if (!path) return error_set(error, FAIL_INVALID, "protectedPaths: an item is not a valid path");
    rules_add_tree(&workspace->rules, path);
    free(path);
  }
  return protect_patterns(workspace, json_member(settings, "protectedPatterns"), error);
}

static bool settle(struct workspace *workspace, const cJSON *settings, const char *runner_folder,
                   struct error *error) {
  const char *root = json_string(settings, "root", "");
  const char *scope = json_string(settings, "scope", "");
  if (!path_is_name(scope)) return error_set(error, FAIL_INVALID, "scope: not a folder's name");
  if (*root) workspace->root = resolve_setting(workspace, root, workspace->home, FOLLOW_LAST_LINK);
  if (!workspace->root) return error_set(error, FAIL_INVALID, "root: not a valid path");

  workspace->state_folder =
      state_prepare(runner_folder, scope, workspace->root, &workspace->rules, error);
  if (!workspace->state_folder) return false;
  /* If it has gone already, the first call makes it again. */
  (void)folder_stat(NO_HANDLE, workspace->state_folder, &workspace->state_entry);
  if (!json_bool(settings, "isolated", false))
    return protect(workspace, settings, runner_folder, error);
  rules_fini(&workspace->rules);
  return true;
}

static int make_folder(struct place *place) {
  size_t made;
  int problem = place_make_parents(place, &made);
  if (!problem) problem = folder_make(place->folder, place->name);
  if (problem == EEXIST) problem = 0; /* another call was quicker */
  if (!problem) problem = folder_stat(place->folder, place->name, &place->entry);
  if (problem) place_remove_parents(place, made);
  return problem;
}

static bool ensure_folder(const char *real_path, bool create, struct error *error) {
  struct place place;
  place_find(&place, real_path, KEEP_LAST_LINK, NULL);
  bool moved = strcmp(place.path, real_path) != 0;
  int problem = !moved && create && place.problem == ENOENT ? make_folder(&place) : place.problem;
  enum entry_type type = place.entry.type;
  place_fini(&place);
  if (!moved && !problem && type == ENTRY_FOLDER) return true;

  char *escaped = escape_encode(real_path);
  struct subject subject = {"open the workspace", escaped, error};
  if (moved || (!problem && type == ENTRY_LINK))
    problem_say(&subject, FAIL_DENIED, "workspace.replaced", "a link has taken its place");
  else if (problem == ENOENT)
    problem_say(&subject, FAIL_NOT_FOUND, "workspace.missing", "no such folder");
  else if (!problem || problem == ENOTDIR)
    problem_say(&subject, FAIL_INVALID, "workspace.not-folder", "is not a folder");
  else
    problem_say(&subject, FAIL_DENIED, "workspace.unusable", problem_text(problem));
  free(escaped);
  return false;
}

struct workspace *workspace_new(const cJSON *settings, const char *program, struct error *error) {
  struct workspace *workspace = memory_alloc(sizeof *workspace);
  workspace->create_root = json_bool(settings, "createRoot", false);
  workspace->per_conversation = json_bool(settings, "perConversation", false);
  if (json_bool(settings, "isolated", false)) user_ensure_home();
  char *home = user_home();
  workspace->home = real_path_of(home, FOLLOW_LAST_LINK);
  free(home);

  char *real_program = real_path_of(program, KEEP_LAST_LINK);
  char *runner_folder = path_parent(real_program);
  bool settled = settle(workspace, settings, runner_folder, error);
  free(runner_folder);
  free(real_program);
  if (!settled) {
    workspace_free(workspace);
    return NULL;
  }
  /* workspace_enter() tries again, and reports a failure. */
  if (workspace->create_root) (void)ensure_folder(workspace->root, true, &(struct error){0});
  return workspace;
}

void workspace_free(struct workspace *workspace) {
  if (!workspace) return;
  rules_fini(&workspace->rules);
  free(workspace->state_folder);
  free(workspace->home);
  free(workspace->root);
  free(workspace);
}

void workspace_describe(const struct workspace *workspace, cJSON *facts) {
  escape_add(facts, "root", workspace->root);
  escape_add(facts, "home", workspace->home);
}

void workspace_protect(struct workspace *workspace, const char *path) {
  rules_add_tree(&workspace->rules, path);
}

const char *workspace_root(const struct workspace *workspace) {
  return workspace->root;
}

const char *workspace_home(const struct workspace *workspace) {
  return workspace->home;
}

const char *workspace_state_folder(const struct workspace *workspace) {
  return workspace->state_folder;
}

bool workspace_restore_state(const struct workspace *workspace, struct error *error) {
  const char *folder = workspace->state_folder;
  int problem = state_is_still_own(folder, &workspace->state_entry) ? 0 : state_restore(folder);
  return !problem || problem_say(&(struct subject){"put back the runner's state", folder, error},
                                 FAIL_IO, "runner.removed", problem_text(problem));
}

struct boundary workspace_boundary(const struct workspace *workspace, const char *conversation) {
  bool has_own = workspace->per_conversation && conversation && *conversation &&
                 strcmp(conversation, OPERATOR_KEY) != 0;
  return (struct boundary){
      .root = path_join(workspace->root, has_own ? conversation : ""),
      .home = workspace->home,
      .rules = workspace->rules.items,
      .rule_count = workspace->rules.count,
      .patterns = workspace->rules.patterns,
      .pattern_count = workspace->rules.pattern_count,
  };
}

bool workspace_enter(const struct workspace *workspace, const char *conversation,
                     struct boundary *boundary, struct error *error) {
  *boundary = workspace_boundary(workspace, conversation);
  bool has_own = strcmp(boundary->root, workspace->root) != 0;
  if (ensure_folder(workspace->root, workspace->create_root, error) &&
      (!has_own || ensure_folder(boundary->root, true, error)))
    return true;
  boundary_fini(boundary);
  return false;
}

char *workspace_resolve_cwd(const struct boundary *boundary, const char *cwd, struct error *error) {
  struct subject subject = {"enter", cwd ? cwd : "", error};
  struct place place;
  place_find_escaped(&place, subject.path, FOLLOW_LAST_LINK, boundary);
  char *path = NULL;
  if (place.problem)
    problem_report(&subject, place.problem);
  else if (place.entry.type != ENTRY_FOLDER)
    problem_say(&subject, FAIL_INVALID, "", "is not a folder");
  else
    path = string_copy(place.path);
  place_fini(&place);
  return path;
}

struct survey {
  const struct boundary *boundary;
  survey_visitor *visit;
  void *context;
};

static enum survey_finding judge(const struct boundary *boundary, const char *path,
                                 enum entry_type type) {
  if (boundary_zone(boundary, path) == ZONE_PROTECTED) return SURVEY_PROTECTED;
  if (type != ENTRY_FOLDER || !boundary_holds_protected(boundary, path)) return SURVEY_OPEN;
  /* Telling the matches from the rest would take a rule for every file of the tree. */
  return boundary_match_patterns(boundary, path).at_any_depth ? SURVEY_PROTECTED : SURVEY_MIXED;
}

/* It goes no deeper than the deepest rule. */
static void survey_entry(const struct survey *survey, handle parent, const char *name,
                         const char *path, enum entry_type type) {
  enum survey_finding finding = judge(survey->boundary, path, type);
  survey->visit(survey->context, path, finding);
  handle folder;
  if (finding != SURVEY_MIXED || folder_open(parent, name, &folder)) return;

  struct listing listing;
  (void)listing_read(&listing, folder); /* what is not found is not allowed */
  for (size_t i = 0; i < listing.count; i++) {
    enum entry_type inner_type = listing_type(&listing, i, folder);
    if (inner_type == ENTRY_LINK || inner_type == ENTRY_UNKNOWN) continue;
    char *inner = path_join(path, listing.names[i]);
    survey_entry(survey, folder, listing.names[i], inner, inner_type);
    free(inner);
  }
  listing_fini(&listing);
  handle_close(&folder);
}

void workspace_survey(const struct boundary *boundary, survey_visitor *visit, void *context) {
  handle top;
  if (folder_open_anchor("/", &top)) return;
  survey_entry(&(struct survey){boundary, visit, context}, top, ".", "/", ENTRY_FOLDER);
  handle_close(&top);
}

void workspace_survey_root(const struct boundary *boundary, survey_visitor *visit, void *context) {
  struct place root;
  place_find(&root, boundary->root, KEEP_LAST_LINK, NULL);
  if (!root.problem && strcmp(root.path, boundary->root) == 0)
    survey_entry(&(struct survey){boundary, visit, context}, root.folder, root.name, root.path,
                 root.entry.type);
  place_fini(&root);
}
