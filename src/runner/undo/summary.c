#include "runner/undo/summary.h"

#include <stdlib.h>

#include "workspace/escape.h"
#include "workspace/path.h"

enum { MAX_PATHS = 16, MAX_LOST_PATHS = 8 };

cJSON *path_to_json(const char *path, const char *root) {
  const char *below = path_below(path, root);
  char *escaped = escape_encode(!below ? path : *below ? below : ".");
  cJSON *text = cJSON_CreateString(escaped);
  free(escaped);
  return text;
}

struct summary summary_begin(const char *root) {
  return (struct summary){
      .root = root, .paths = cJSON_CreateArray(), .lost_paths = cJSON_CreateArray()};
}

void summary_add(struct summary *summary, const struct change *change) {
  enum change_kind kind = change_kind(change);
  if (kind == CHANGE_NONE) return;
  const struct file_state *last = kind == CHANGE_REMOVED ? &change->before : &change->after;
  bool is_folder = last->entry.type == ENTRY_FOLDER && kind != CHANGE_MOVED;
  ++*(is_folder ? &summary->folders : &summary->counts[kind]);
  if (!is_folder && cJSON_GetArraySize(summary->paths) < MAX_PATHS)
    cJSON_AddItemToArray(summary->paths, path_to_json(change->path, summary->root));

  uint64_t bytes = change->before.entry.type == ENTRY_FILE ? change->before.entry.size : 0;
  if (change->held.file) summary->held_bytes += bytes;
  if (change->held.file && change->held.is_deleted) summary->deleted_bytes += bytes;
  if (!change->loss || summary->lost++ >= MAX_LOST_PATHS) return;
  cJSON *item = cJSON_CreateObject();
  cJSON_AddItemToObject(item, "path", path_to_json(change->path, summary->root));
  cJSON_AddStringToObject(item, "cause", loss_name(change->loss));
  cJSON_AddItemToArray(summary->lost_paths, item);
}

void summary_end(struct summary *summary, cJSON *object) {
  if (!object) {
    cJSON_Delete(summary->paths);
    cJSON_Delete(summary->lost_paths);
    return;
  }
  for (int kind = CHANGE_ADDED; kind <= CHANGE_REMOVED; kind++)
    cJSON_AddNumberToObject(object, change_kind_name((enum change_kind)kind),
                            (double)summary->counts[kind]);
  cJSON_AddNumberToObject(object, "folders", (double)summary->folders);
  cJSON_AddNumberToObject(object, "heldBytes", (double)summary->held_bytes);
  cJSON_AddNumberToObject(object, "deletedBytes", (double)summary->deleted_bytes);
  cJSON_AddNumberToObject(object, "lost", (double)summary->lost);
  cJSON_AddItemToObject(object, "lostPaths", summary->lost_paths);
  cJSON_AddItemToObject(object, "paths", summary->paths);
  cJSON_AddBoolToObject(object, "overlapped", (summary->flags & STEP_OVERLAPPED) != 0);
  cJSON_AddBoolToObject(object, "unfinished", (summary->flags & STEP_UNFINISHED) != 0);
  cJSON_AddBoolToObject(object, "linked", (summary->flags & STEP_LINKED) != 0);
}
