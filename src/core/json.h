/* JSON whose shape cannot be trusted. Each getter accepts a NULL object, and treats a member of the
 * wrong type as missing. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

const cJSON *json_member(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *fallback);
bool json_bool(const cJSON *object, const char *key, bool fallback);
double json_number(const cJSON *object, const char *key, double fallback);
/* A number from 0 to 2^53, rounded down. Any other counts as missing. */
uint64_t json_uint(const cJSON *object, const char *key, uint64_t fallback);

void json_append_string(cJSON *array, const char *text);
/* Compact text, never NULL. Release it with free(). */
char *json_print(const cJSON *);
