#include "binding/arguments.h"

#include <stdlib.h>

#include "core/memory.h"

bool argument_refuse(napi_env env, const char *expected) {
  char *message = string_format("expected %s", expected);
  napi_throw_type_error(env, NULL, message);
  free(message);
  return false;
}

static bool is_of_type(napi_env env, napi_value value, napi_valuetype expected) {
  napi_valuetype type;
  return napi_typeof(env, value, &type) == napi_ok && type == expected;
}

bool arguments_get(napi_env env, napi_callback_info info, size_t count, napi_value *values) {
  size_t given = count;
  if (napi_get_cb_info(env, info, &given, values, NULL, NULL) == napi_ok && given == count) {
    return true;
  }
  return argument_refuse(env, "another number of arguments");
}

bool argument_uint32(napi_env env, napi_value value, uint32_t *number) {
  return napi_get_value_uint32(env, value, number) == napi_ok || argument_refuse(env, "a number");
}

bool argument_function(napi_env env, napi_value value) {
  return is_of_type(env, value, napi_function) || argument_refuse(env, "a function");
}

bool argument_bytes(napi_env env, napi_value value, const char **bytes, size_t *length) {
  *bytes = NULL;
  *length = 0;
  if (is_of_type(env, value, napi_null)) return true;
  napi_typedarray_type type;
  void *data;
  if (napi_get_typedarray_info(env, value, &type, length, &data, NULL, NULL) != napi_ok ||
      type != napi_uint8_array) {
    return argument_refuse(env, "a Uint8Array");
  }
  *bytes = *length ? data : "";
  return true;
}

bool argument_string(napi_env env, napi_value value, char **text) {
  *text = NULL;
  if (is_of_type(env, value, napi_null)) return true;
  size_t length;
  if (napi_get_value_string_utf8(env, value, NULL, 0, &length) != napi_ok) {
    return argument_refuse(env, "a string");
  }
  *text = memory_alloc(length + 1);
  napi_get_value_string_utf8(env, value, *text, length + 1, NULL);
  return true;
}

bool argument_json(napi_env env, napi_value value, cJSON **json) {
  char *text;
  *json = NULL;
  if (!argument_string(env, value, &text)) return false;
  *json = cJSON_Parse(text);
  free(text);
  return *json || argument_refuse(env, "JSON");
}
