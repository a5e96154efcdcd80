#include "core/json.h"

#include <stdlib.h>

static const double MAX_EXACT_INTEGER = 9007199254740992.0;

const cJSON *json_member(const cJSON *object, const char *key) {
  return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *object, const char *key, const char *fallback) {
  const char *value = cJSON_GetStringValue(json_member(object, key));
  return value ? value : fallback;
}

bool json_bool(const cJSON *object, const char *key, bool fallback) {
  const cJSON *member = json_member(object, key);
  return cJSON_IsBool(member) ? cJSON_IsTrue(member) : fallback;
}

double json_number(const cJSON *object, const char *key, double fallback) {
  const cJSON *member = json_member(object, key);
  return cJSON_IsNumber(member) ? cJSON_GetNumberValue(member) : fallback;
}

uint64_t json_uint(const cJSON *object, const char *key, uint64_t fallback) {
  double value = json_number(object, key, -1);
  return value >= 0 && value <= MAX_EXACT_INTEGER ? (uint64_t)value : fallback;
}

void json_append_string(cJSON *array, const char *text) {
  cJSON_AddItemToArray(array, cJSON_CreateString(text));
}

char *json_print(const cJSON *json) {
  char *text = cJSON_PrintUnformatted(json);
  if (!text) abort(); /* out of memory */
  return text;
}
