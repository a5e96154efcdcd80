/* The methods that list, show and release change sets. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/changes/change_set.h"
#include "runner/changes/methods.h"
#include "runner/files/describe.h"
#include "runner/os/thread.h"
#include "runner/undo/store.h"
#include "runner/undo/summary.h"
#include "workspace/problem.h"
#include "workspace/workspace.h"

enum { LOCK_RETRY_MS = 10 };

static bool is_on_page(const struct request *request, uint64_t index) {
  uint64_t offset = json_uint(request->params, "offset", 0);
  return index >= offset && index - offset < json_uint(request->params, "limit", UINT64_MAX);
}

static void add_summary(cJSON *line, const struct change_set *set, const char *root,
                        struct set_size size) {
  struct summary summary = summary_begin(root);
  for (size_t i = 0; i < set->history_count; i++) {
    struct change net = change_set_net(set, i);
    summary_add(&summary, &net);
  }
  summary.flags = set->journal.flags;
  summary.held_bytes = size.kept + size.deleted;
  summary.deleted_bytes = size.deleted;
  summary_end(&summary, line);
}

static cJSON *describe_set(const struct request *request, const struct change_set *set,
                           const struct inventory_item *item) {
  static const char *const undone[] = {"none", "partly", "all"};
  const char *conversation = set_conversation(item->name);
  const char *undoes = json_string(set->journal.header, "undoes", "");
  const cJSON *by = json_member(set->journal.header, "by");
  char *id = string_copy_n(item->name, strcspn(item->name, "@"));
  uint64_t time_ms = item->time_us / 1000;
  cJSON *line = cJSON_CreateObject();
  cJSON_AddStringToObject(line, "id", id);
  cJSON_AddStringToObject(line, "conversation", conversation);
  if (by) cJSON_AddItemToObject(line, "by", cJSON_Duplicate(by, true));
  cJSON_AddNumberToObject(line, "time", (double)time_ms);
  if (set_id_is_valid(undoes)) cJSON_AddStringToObject(line, "undoes", undoes);
  cJSON_AddStringToObject(line, "undone", undone[set_undone(&set->set)]);
  struct boundary boundary = workspace_boundary(request->session->workspace, conversation);
  add_summary(line, set, boundary.root, item->size);
  boundary_fini(&boundary);
  free(id);
  return line;
}

/* NULL for a set that has just gone, cannot be read, or has no changes yet. */
static cJSON *read_set(const struct request *request, const struct inventory_item *item) {
  struct change_set set = {.sets = NO_HANDLE};
  bool is_read = !undo_store_open_sets(request->session->undo, false, &set.sets) &&
                 !set_open(&set.set, set.sets, item->name, SET_READ) && !change_set_read(&set);
  cJSON *line = is_read && set.history_count > 0 ? describe_set(request, &set, item) : NULL;
  change_set_close(&set);
  return line;
}

static bool belongs(const struct request *request, const struct inventory_item *item) {
  return strcmp(set_conversation(item->name), request->conversation) == 0;
}

bool method_changes_list(struct request *request) {
  struct inventory inventory = undo_store_list(request->session->undo);
  bool all = json_bool(request->params, "all", false), going = true;
  uint64_t total = 0, held_bytes = 0;
  for (size_t i = inventory.count; going && i-- > 0;) {
    const struct inventory_item *item = &inventory.items[i];
    if (!set_name_is_valid(item->name) || !(all || belongs(request, item))) continue;
    held_bytes += item->size.kept + item->size.deleted;
    cJSON *line = is_on_page(request, total) ? read_set(request, item) : NULL;
    if (line || !is_on_page(request, total)) total++;
    going = line ? request_write_json_line(request, line) : request_check(request);
  }
  inventory_fini(&inventory);
  cJSON_AddNumberToObject(request->reply, "total", (double)total);
  cJSON_AddNumberToObject(request->reply, "heldBytes", (double)held_bytes);
  return going;
}

static cJSON *describe_change(const struct change *change, const char *root) {
  enum change_kind kind = change_kind(change);
  const struct file_state *last = kind == CHANGE_REMOVED ? &change->before : &change->after;
  cJSON *line = cJSON_CreateObject();
  cJSON_AddItemToObject(line, "path", path_to_json(change->path, root));
  cJSON_AddStringToObject(line, "change", change_kind_name(kind));
  if (change->from) cJSON_AddItemToObject(line, "from", path_to_json(change->from, root));
  cJSON_AddStringToObject(line, "type", describe_type(last->entry.type));
  if (change->loss) cJSON_AddStringToObject(line, "lost", loss_name(change->loss));
  return line;
}

bool method_changes_show(struct request *request) {
  struct change_set set;
  struct boundary boundary = workspace_boundary(request->session->workspace, request->conversation);
  bool going = change_set_open(&set, request, "show the change set", SET_READ);
  uint64_t total = 0;
  for (size_t i = 0; going && i < set.history_count; i++) {
    struct change net = change_set_net(&set, i);
    if (change_kind(&net) != CHANGE_NONE && is_on_page(request, total++))
      going = request_write_json_line(request, describe_change(&net, boundary.root));
  }
  cJSON_AddNumberToObject(request->reply, "total", (double)total);
  change_set_close(&set);
  boundary_fini(&boundary);
  return going;
}

static bool report_release(struct request *request, int problem) {
  return !problem || problem == ENOENT ||
         error_set(&request->error, FAIL_IO, "release the change set: %s", problem_text(problem));
}

static bool release_one(struct request *request, uint64_t *freed) {
  struct change_set set;
  bool released = change_set_find(&set, request, "release the change set", SET_OWN);
  if (released) {
    struct set_size size = set_measure(&set.set);
    *freed = size.kept + size.deleted;
    released = report_release(request, set_destroy(&set.set));
  }
  change_set_close(&set);
  return released;
}

static bool release_many(struct request *request, bool all, uint64_t *freed) {
  struct undo_store *store = request->session->undo;
  struct inventory inventory = undo_store_list(store);
  handle sets;
  int problem = undo_store_open_sets(store, false, &sets);
  bool going = report_release(request, problem);
  for (size_t i = 0; going && sets != NO_HANDLE && i < inventory.count; i++) {
    const struct inventory_item *item = &inventory.items[i];
    if (!all && !belongs(request, item)) continue;
    while ((problem = set_remove(sets, item->name)) == EBUSY && request_check(request))
      thread_sleep(LOCK_RETRY_MS);
    going = report_release(request, problem);
    *freed += item->size.kept + item->size.deleted;
  }
  handle_close(&sets);
  inventory_fini(&inventory);
  if (going && all) undo_store_discard(store);
  return going;
}

bool method_changes_release(struct request *request) {
  const char *every = json_string(request->params, "every", NULL);
  bool all = every && strcmp(every, "machine") == 0;
  if (every && !all && strcmp(every, "conversation") != 0)
    return error_set(&request->error, FAIL_INVALID, "every: neither conversation nor machine");
  uint64_t freed = 0;
  bool released = every ? release_many(request, all, &freed) : release_one(request, &freed);
  cJSON_AddNumberToObject(request->reply, "freedBytes", (double)freed);
  return released;
}
