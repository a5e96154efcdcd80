#include "runner/changes/undo.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/changes/methods.h"
#include "runner/undo/summary.h"
#include "workspace/workspace.h"

enum { MAX_RESTORED_PATHS = 16 };

static void index_formers(struct undo *undo) {
  undo->former_list = memory_alloc((undo->set.journal.count + 1) * sizeof *undo->former_list);
  for (size_t i = 0; i < undo->set.journal.count; i++) {
    const struct change *change = change_set_at(&undo->set, i);
    if (!state_exists(&change->before)) continue;
    undo->former_list[i].earlier = path_map_get(&undo->formers, change_old_path(change));
    path_map_set(&undo->formers, change_old_path(change), &undo->former_list[i]);
  }
}

static bool undo_steps(struct undo *undo) {
  const struct journal_entry *entries = undo->set.journal.entries;
  for (size_t end = undo->set.journal.count, start; end > 0; end = start) {
    for (start = end - 1; start > 0 && entries[start - 1].step == entries[start].step;) start--;
    undo_step(undo, start, end);
    if (!request_check(undo->request)) return false;
  }
  folder_times_apply(undo, NULL);
  return true;
}

/* Returns whether nothing of the set is left. */
static bool report(struct undo *undo) {
  cJSON *reply = undo->request->reply, *paths = cJSON_AddArrayToObject(reply, "restoredPaths");
  uint64_t counts[OUTCOME_LEFT + 1] = {0};
  for (size_t i = 0; i < undo->set.history_count; i++) {
    struct change net = change_set_net(&undo->set, i);
    enum outcome outcome = undo->progress[i].outcome;
    if (change_kind(&net) == CHANGE_NONE) continue;
    if (counts[outcome]++ < MAX_RESTORED_PATHS && outcome == OUTCOME_RESTORED)
      cJSON_AddItemToArray(paths, path_to_json(change_old_path(&net), undo->boundary.root));
  }
  cJSON_AddNumberToObject(reply, "restored", (double)counts[OUTCOME_RESTORED]);
  cJSON_AddNumberToObject(reply, "unchanged", (double)counts[OUTCOME_OPEN]);
  cJSON_AddNumberToObject(reply, "left", (double)undo->left_count);
  cJSON_AddItemToObject(reply, "leftPaths", cJSON_Duplicate(undo->left_paths, true));
  return undo->left_count == 0 && counts[OUTCOME_UNSELECTED] == 0;
}

static bool run(struct undo *undo) {
  struct request *request = undo->request;
  undo->progress = memory_alloc((undo->set.history_count + 1) * sizeof *undo->progress);
  if (!undo_select(undo) || !undo_allow(undo)) return false;
  index_formers(undo);
  undo->is_repeat = set_undone(&undo->set.set) != UNDONE_NONE;
  set_mark_undone(&undo->set.set, UNDONE_PARTLY);
  undo->recording = recording_begin(request->session->undo, request->conversation,
                                    undo->boundary.root, json_member(request->params, "record"));
  recording_set_undoes(undo->recording, json_string(request->params, "id", ""));
  bool finished = undo_steps(undo);
  if (finished && report(undo)) set_mark_undone(&undo->set.set, UNDONE_ALL);
  recording_end(undo->recording, request->reply);
  undo_store_forget_size(request->session->undo, undo->set.set.name);
  return finished;
}

bool method_changes_undo(struct request *request) {
  const char *own_id = json_string(json_member(request->params, "record"), "id", NULL);
  if (own_id && strcmp(own_id, json_string(request->params, "id", "")) == 0)
    return error_set(&request->error, FAIL_INVALID, "record.id: a set cannot record its own undo");
  struct undo undo = {
      .request = request,
      .boundary = workspace_boundary(request->session->workspace, request->conversation),
      .left_paths = cJSON_CreateArray(),
  };
  undo.boundary.opens_shares = cJSON_GetArraySize(json_member(request->params, "approved")) > 0;
  bool done = change_set_open(&undo.set, request, "undo", SET_OWN) && run(&undo);
  cJSON_Delete(undo.left_paths);
  path_map_fini(&undo.folder_times, free);
  path_map_fini(&undo.formers, NULL);
  free(undo.former_list);
  free(undo.progress);
  change_set_close(&undo.set);
  boundary_fini(&undo.boundary);
  return done;
}
