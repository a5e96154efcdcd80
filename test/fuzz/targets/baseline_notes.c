/* One activity from the notes that a runner leaves beside a baseline for the next. */
#include "fuzz/support/fuzz.h"
#include "runner/baseline/internal.h"

static void check_round_trip(const struct activity *activity) {
  cJSON *saved = activity_export(activity);
  struct activity *again = activity_import(NULL, saved);
  REQUIRE(again && strcmp(again->conversation, activity->conversation) == 0);
  REQUIRE(!again->job == !activity->job);
  activity_free(again);
  cJSON_Delete(saved);
}

void fuzz(struct input input) {
  cJSON *saved = cJSON_ParseWithLength(input.bytes, input.length);
  struct activity *activity = activity_import(NULL, saved);
  if (activity) {
    /* Both become part of a folder's name. */
    REQUIRE(*activity->conversation && is_made_of(activity->conversation, KEY_ALPHABET));
    const char *id = json_string(activity->record, "id", "");
    REQUIRE(*id && is_made_of(id, KEY_ALPHABET));

    const cJSON *changes = json_member(saved, "changes");
    if (cJSON_IsObject(changes)) activity_add_changes(activity, changes);
    check_round_trip(activity);
    activity_free(activity);
  }
  cJSON_Delete(saved);
}
