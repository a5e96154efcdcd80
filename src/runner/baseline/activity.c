#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/baseline/internal.h"

enum { MAX_PATHS = 16, MAX_LOST_PATHS = 8 };

struct activity *activity_new(struct recorder *recorder, const char *conversation,
                              const cJSON *record) {
  struct activity *activity = memory_alloc(sizeof *activity);
  list_init(&activity->in_recorder);
  activity->recorder = recorder;
  activity->conversation = string_copy(conversation);
  activity->record = cJSON_Duplicate(record, true);
  activity->until_ms = UINT64_MAX;
  return activity;
}

void activity_free(struct activity *activity) {
  list_remove(&activity->in_recorder);
  free(activity->conversation);
  free(activity->job);
  cJSON_Delete(activity->record);
  cJSON_Delete(activity->paths);
  cJSON_Delete(activity->changes);
  free(activity);
}

static void add_samples(cJSON *samples, const cJSON *more) {
  int limit = strcmp(samples->string, "paths") == 0 ? MAX_PATHS : MAX_LOST_PATHS;
  const cJSON *item, *known;
  cJSON_ArrayForEach (item, more) {
    bool is_new = cJSON_GetArraySize(samples) < limit;
    cJSON_ArrayForEach (known, samples) is_new = is_new && !cJSON_Compare(known, item, true);
    if (is_new) cJSON_AddItemToArray(samples, cJSON_Duplicate(item, true));
  }
}

void activity_add_changes(struct activity *activity, const cJSON *step) {
  if (!activity->changes) activity->changes = cJSON_CreateObject();
  const cJSON *member;
  cJSON_ArrayForEach (member, step) {
    cJSON *sum = cJSON_GetObjectItemCaseSensitive(activity->changes, member->string);
    if (sum && cJSON_IsNumber(sum) && cJSON_IsNumber(member)) {
      cJSON_SetNumberValue(sum, sum->valuedouble + member->valuedouble);
    } else if (sum && cJSON_IsArray(sum) && cJSON_IsArray(member)) {
      add_samples(sum, member);
    } else if (!cJSON_IsTrue(sum) || !cJSON_IsBool(member)) {
      cJSON_DeleteItemFromObjectCaseSensitive(activity->changes, member->string);
      cJSON_AddItemToObject(activity->changes, member->string, cJSON_Duplicate(member, true));
    }
  }
}

cJSON *activity_summary(struct activity *activity) {
  if (!activity->changes) {
    struct undo_store *store = activity->recorder->baselines->session->undo;
    struct recording *nothing =
        recording_begin(store, activity->conversation, "/", activity->record);
    cJSON *reply = cJSON_CreateObject();
    if (nothing) recording_flag(nothing, STEP_UNFINISHED);
    recording_end(nothing, reply);
    activity_add_changes(activity, json_member(reply, "changes"));
    cJSON_Delete(reply);
  }
  return cJSON_Duplicate(activity->changes, true);
}

cJSON *activity_export(const struct activity *activity) {
  cJSON *saved = cJSON_CreateObject();
  cJSON_AddStringToObject(saved, "conversation", activity->conversation);
  cJSON_AddItemToObject(saved, "record", cJSON_Duplicate(activity->record, true));
  cJSON_AddBoolToObject(saved, "mayUnmount", activity->may_unmount);
  if (activity->changes)
    cJSON_AddItemToObject(saved, "changes", cJSON_Duplicate(activity->changes, true));
  if (!activity->job) return saved;
  cJSON_AddStringToObject(saved, "job", activity->job);
  cJSON_AddNumberToObject(saved, "expiresAt", (double)activity->expires_ms);
  return saved;
}

struct activity *activity_import(struct recorder *recorder, const cJSON *saved) {
  const char *conversation = json_string(saved, "conversation", "");
  const cJSON *record = json_member(saved, "record"), *changes = json_member(saved, "changes");
  if (!conversation_is_key(conversation) || !record || !record_check(record, &(struct error){0}))
    return NULL;
  struct activity *activity = activity_new(recorder, conversation, record);
  activity->may_unmount = json_bool(saved, "mayUnmount", true);
  activity->job = string_copy(json_string(saved, "job", NULL));
  activity->expires_ms = json_uint(saved, "expiresAt", 0);
  if (cJSON_IsObject(changes)) activity_add_changes(activity, changes);
  return activity;
}
