#include "runner/confine/confinement.h"

#include <stdlib.h>
#include <string.h>

#include "core/list.h"
#include "core/memory.h"
#include "runner/confine/console_port.h"
#include "runner/confine/profile.h"
#include "runner/confine/scratch.h"
#include "runner/os/thread.h"
#include "runner/process/query.h"
#include "workspace/escape.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

/* Building a profile costs more than running a command, so the latest ones are kept. */
enum { MAX_PROFILES = 32 };

/* Any user may open its own process's name for writing, unless it is confined. */
static const char probe_script[] = "(: >>/proc/self/comm) 2>/dev/null || echo confined";

/* Prints the user's identity, and nothing else of its configuration, as a file for git. */
static const char git_identity_script[] =
    "for key in name email; do"
    "  value=$(git config --global --includes user.$key) || continue;"
    "  quoted=$(printf %s \"$value\" | sed 's/[\\\\\"]/\\\\&/g');"
    "  printf '[user]\\n\\t%s = \"%s\"\\n' $key \"$quoted\";"
    "done";

struct kept_profile {
  struct list node;
  char *conversation;
  struct profile profile;
};

struct confinement {
  const struct session *session;
  struct dispatcher *dispatcher;
  const cJSON *env;
  struct error problem;

  struct mutex *mutex;  /* guards the rest */
  struct list profiles; /* the one used longest ago comes first */
  size_t profile_count;
  char *git_config; /* read on first use */
  struct console_port console;
};

static bool check_workspace(const struct boundary *boundary, struct error *error) {
  if (!boundary_holds_protected(boundary, boundary->root)) return true;
  return error_set_reason(error, FAIL_UNSUPPORTED, "confine.workspace-holds-protected",
                          "confine commands: the workspace %s holds or could hold a protected path",
                          boundary->root);
}

/* Each workspace is checked again as it is used, which also reports one that is missing. */
static bool check_any_workspace(const struct session *session, struct error *problem) {
  struct boundary boundary = {0};
  if (!workspace_enter(session->workspace, NULL, &boundary, &(struct error){0})) return true;
  if (json_bool(session->settings, "perConversation", false)) {
    char *all = boundary.root;
    boundary.root = path_join(all, "<conversation>");
    free(all);
  }
  bool fits = check_workspace(&boundary, problem);
  boundary_fini(&boundary);
  return fits;
}

static void probe(struct confinement *confinement) {
  struct ruleset *ruleset = ruleset_new(&confinement->problem);
  if (!ruleset) return;
  ruleset_allow(ruleset, "/", GRANT_READ);
  struct error error = {0};
  struct descriptors rulesets = {0};
  bool shared = ruleset_share(ruleset, &rulesets, &error);
  ruleset_free(ruleset);

  char *answer = NULL;
  if (shared)
    answer =
        query_script(confinement->dispatcher, confinement->env, probe_script, rulesets, &error);
  if (!answer || strcmp(answer, "confined\n") != 0)
    error_set_reason(&confinement->problem, FAIL_UNSUPPORTED, "confine.failed",
                     "confine commands: %s", answer ? "the rules had no effect" : error.message);
  free(answer);
}

struct confinement *confinement_new(const struct session *session, struct dispatcher *dispatcher,
                                    const cJSON *env) {
  struct confinement *confinement = memory_alloc(sizeof *confinement);
  *confinement = (struct confinement){
      .session = session, .dispatcher = dispatcher, .env = env, .mutex = mutex_new()};
  list_init(&confinement->profiles);
  probe(confinement);
  if (!confinement->problem.code && check_any_workspace(session, &confinement->problem))
    console_port_init(&confinement->console, session->settings);
  return confinement;
}

static void drop_oldest_profile(struct confinement *confinement) {
  struct kept_profile *kept =
      container_of(list_shift(&confinement->profiles), struct kept_profile, node);
  confinement->profile_count--;
  profile_fini(&kept->profile);
  free(kept->conversation);
  free(kept);
}

void confinement_free(struct confinement *confinement) {
  while (confinement->profile_count > 0) drop_oldest_profile(confinement);
  console_port_fini(&confinement->console);
  mutex_free(confinement->mutex);
  free(confinement->git_config);
  free(confinement);
}

static void add_problem(cJSON *facts, const char *name, const struct error *problem) {
  if (!problem->code) return;
  cJSON *warning = cJSON_AddObjectToObject(facts, name);
  cJSON_AddStringToObject(warning, "reason", problem->reason);
  escape_add(warning, "message", problem->message);
}

void confinement_describe(const struct confinement *confinement, cJSON *facts) {
  cJSON_AddBoolToObject(facts, "canConfine", !confinement->problem.code);
  add_problem(facts, "confineProblem", &confinement->problem);
  add_problem(facts, "consoleProblem", &confinement->console.problem);
}

/* The profile is all zeroes for a conversation that has none. */
static struct profile *find_profile(struct confinement *confinement, const char *conversation) {
  list_for_each (node, &confinement->profiles) {
    struct kept_profile *kept = container_of(node, struct kept_profile, node);
    if (strcmp(kept->conversation, conversation) != 0) continue;
    list_remove(node);
    list_append(&confinement->profiles, node);
    return &kept->profile;
  }
  if (confinement->profile_count == MAX_PROFILES) drop_oldest_profile(confinement);
  struct kept_profile *kept = memory_alloc(sizeof *kept);
  kept->conversation = string_copy(conversation);
  list_append(&confinement->profiles, &kept->node);
  confinement->profile_count++;
  return &kept->profile;
}

static bool prepare_first_use(struct confinement *confinement, const char *state,
                              struct error *error) {
  scratch_remove_unused(state);
  confinement->git_config = query_script(confinement->dispatcher, confinement->env,
                                         git_identity_script, (struct descriptors){0}, error);
  return confinement->git_config != NULL;
}

static bool rebuild_profile(struct confinement *confinement, struct profile *profile,
                            const char *conversation, const struct boundary *boundary,
                            struct error *error) {
  profile_fini(profile);
  if (!check_workspace(boundary, error)) return false;
  const char *state = workspace_state_folder(confinement->session->workspace);
  if (!confinement->git_config && !prepare_first_use(confinement, state, error)) return false;

  char *scratch = scratch_use(state, conversation);
  bool built =
      profile_init(profile, boundary, scratch, confinement->git_config, confinement->env, error);
  free(scratch);
  return built;
}

bool confinement_apply(struct confinement *confinement, struct request *request,
                       const struct boundary *boundary, struct message *spec) {
  const char *conversation = request->conversation;
  struct error *error = &request->error;
  if (confinement->problem.code) return error_copy(error, &confinement->problem);
  uint16_t port = (uint16_t)json_uint(request->params, "consolePort", 0);
  mutex_lock(confinement->mutex);
  /* The supervisor adds a rule for its terminal, which no other command may get. */
  struct profile unshared = {0};
  struct profile *profile =
      json_member(spec->fields, "tty") ? &unshared : find_profile(confinement, conversation);
  bool applied = (profile_is_current(profile, boundary) ||
                  rebuild_profile(confinement, profile, conversation, boundary, error)) &&
                 ruleset_share(profile->ruleset, &spec->descriptors, error) &&
                 console_port_refuse(&confinement->console, port, &spec->descriptors, error);
  if (applied)
    profile_adjust_environment(profile, json_bool(request->params, "accountHome", false),
                               cJSON_GetObjectItemCaseSensitive(spec->fields, "env"));
  mutex_unlock(confinement->mutex);
  profile_fini(&unshared);
  return applied;
}
