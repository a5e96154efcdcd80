/* JS arguments as C values. Each returns false with a TypeError pending. */
#pragma once

#include <node_api.h>

#include "core/json.h"

bool arguments_get(napi_env, napi_callback_info, size_t count, napi_value *values);
bool argument_uint32(napi_env, napi_value, uint32_t *);
bool argument_function(napi_env, napi_value);
/* Borrowed. `null` gives NULL. */
bool argument_bytes(napi_env, napi_value, const char **bytes, size_t *length);
/* The caller frees it. `null` gives NULL. */
bool argument_string(napi_env, napi_value, char **);
/* From a JSON text. The caller frees it. */
bool argument_json(napi_env, napi_value, cJSON **);
bool argument_refuse(napi_env, const char *expected);
