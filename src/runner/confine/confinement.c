#include "runner/confine/confinement.h"

#include <stdlib.h>
#include <string.h>

#include "core/list.h"
#include "core/memory.h"
#include "runner/commands/account.h"
#include "runner/confine/cell.h"
#include "runner/confine/scratch.h"
#include "runner/os/thread.h"
#include "workspace/workspace.h"

/* Building a cell costs more than running a command, so the latest ones are kept. */
enum { MAX_CELLS = 32 };

/* Any account may open its own process's name for writing, unless it is confined. */
static const char probe_script[] = "(: >>/proc/self/comm) 2>/dev/null || echo confined";

/* Prints the account's identity, and nothing else of its configuration, as a file for git. */
static const char git_identity_script[] =
    "for key in name email; do"
    "  value=$(git config --global --includes user.$key) || continue;"
    "  quoted=$(printf %s \"$value\" | sed 's/[\\\\\"]/\\\\&/g');"
    "  printf '[user]\\n\\t%s = \"%s\"\\n' $key \"$quoted\";"
    "done";

struct kept_cell {
  struct list node;
  char *conversation;
  struct cell cell;
};

struct confinement {
  const struct session *session;
  struct dispatcher *dispatcher;
  const cJSON *env;
  struct error problem;

  struct mutex *mutex; /* guards the rest */
  struct list cells;   /* the one used longest ago comes first */
  size_t cell_count;
  char *git_config; /* read on first use */
};

static bool check_workspace(const struct boundary *boundary, struct error *error) {
  if (!boundary_holds_protected(boundary, boundary->root)) return true;
  return error_set_reason(error, FAIL_UNSUPPORTED, "confine.workspace-holds-protected",
                          "confine commands: the workspace %s holds a protected path",
                          boundary->root);
}

/* Workspaces of single conversations are checked as they are used, and so is a missing one. */
static bool check_shared_workspace(const struct session *session, struct error *problem) {
  if (json_bool(session->settings, "perConversation", false)) return true;
  struct boundary boundary = {0};
  struct error ignored = {0};
  bool fits = !workspace_enter(session->workspace, NULL, &boundary, &ignored) ||
              check_workspace(&boundary, problem);
  boundary_fini(&boundary);
  return fits;
}

static void probe(struct confinement *confinement) {
  struct ruleset *ruleset = ruleset_new(&confinement->problem);
  if (!ruleset) return;
  ruleset_allow(ruleset, "/", GRANT_READ);
  struct error error = {0};
  int shared = ruleset_share(ruleset, &error);
  ruleset_free(ruleset);

  char *answer = NULL;
  if (shared >= 0)
    answer =
        account_run_script(confinement->dispatcher, confinement->env, probe_script, shared, &error);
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
  list_init(&confinement->cells);
  probe(confinement);
  if (!confinement_problem(confinement)) check_shared_workspace(session, &confinement->problem);
  return confinement;
}

static void drop_oldest_cell(struct confinement *confinement) {
  struct kept_cell *kept = container_of(list_shift(&confinement->cells), struct kept_cell, node);
  confinement->cell_count--;
  cell_fini(&kept->cell);
  free(kept->conversation);
  free(kept);
}

void confinement_free(struct confinement *confinement) {
  while (confinement->cell_count > 0) drop_oldest_cell(confinement);
  mutex_free(confinement->mutex);
  free(confinement->git_config);
  free(confinement);
}

const struct error *confinement_problem(const struct confinement *confinement) {
  return confinement->problem.code == FAIL_NONE ? NULL : &confinement->problem;
}

/* The cell is all zeroes for a conversation that has none. */
static struct cell *find_cell(struct confinement *confinement, const char *conversation) {
  list_for_each (node, &confinement->cells) {
    struct kept_cell *kept = container_of(node, struct kept_cell, node);
    if (strcmp(kept->conversation, conversation) != 0) continue;
    list_remove(node);
    list_append(&confinement->cells, node);
    return &kept->cell;
  }
  if (confinement->cell_count == MAX_CELLS) drop_oldest_cell(confinement);
  struct kept_cell *kept = memory_alloc(sizeof *kept);
  kept->conversation = string_copy(conversation);
  list_append(&confinement->cells, &kept->node);
  confinement->cell_count++;
  return &kept->cell;
}

static bool prepare_first_use(struct confinement *confinement, const char *state,
                              struct error *error) {
  scratch_remove_unused(state);
  confinement->git_config = account_run_script(confinement->dispatcher, confinement->env,
                                               git_identity_script, NO_ATTACHMENT, error);
  return confinement->git_config != NULL;
}

static bool rebuild_cell(struct confinement *confinement, struct cell *cell,
                         const char *conversation, const struct boundary *boundary,
                         struct error *error) {
  cell_fini(cell);
  if (!check_workspace(boundary, error)) return false;
  const char *state = workspace_state_folder(confinement->session->workspace);
  if (!confinement->git_config && !prepare_first_use(confinement, state, error)) return false;

  char *scratch = scratch_use(state, conversation);
  bool built = cell_init(cell, boundary, scratch, confinement->git_config, confinement->env, error);
  free(scratch);
  return built;
}

bool confinement_apply(struct confinement *confinement, const char *conversation,
                       const struct boundary *boundary, struct message *task, struct error *error) {
  if (confinement_problem(confinement)) return error_copy(error, &confinement->problem);
  mutex_lock(confinement->mutex);
  struct cell *cell = find_cell(confinement, conversation);
  if (cell_is_current(cell, boundary) ||
      rebuild_cell(confinement, cell, conversation, boundary, error)) {
    cell_adjust_environment(cell, cJSON_GetObjectItemCaseSensitive(task->fields, "env"));
    task->attachment = ruleset_share(cell->ruleset, error);
  }
  mutex_unlock(confinement->mutex);
  return task->attachment != NO_ATTACHMENT;
}
