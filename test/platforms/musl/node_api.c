/* The part of Node-API that the addon uses. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "host.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static cJSON *json(napi_value value) {
  return (cJSON *)value;
}

static napi_status give(napi_value *result, cJSON *value) {
  *result = (napi_value)value;
  return napi_ok;
}

napi_status napi_set_instance_data(node_api_basic_env env, void *data, napi_finalize finalize,
                                   void *hint) {
  ((napi_env)env)->instance_data = data;
  return napi_ok;
}

napi_status napi_get_instance_data(node_api_basic_env env, void **data) {
  *data = env->instance_data;
  return napi_ok;
}

napi_status napi_get_uv_event_loop(node_api_basic_env env, uv_loop_t **loop) {
  *loop = uv_default_loop();
  return napi_ok;
}

napi_status napi_define_properties(napi_env env, napi_value object, size_t count,
                                   const napi_property_descriptor *properties) {
  env->functions = properties;
  env->function_count = count;
  return napi_ok;
}

napi_status napi_throw_error(napi_env env, const char *code, const char *message) {
  env->thrown = cJSON_CreateObject();
  cJSON_AddStringToObject(env->thrown, "thrown", message);
  return napi_ok;
}

napi_status napi_throw_type_error(napi_env env, const char *code, const char *message) {
  return napi_throw_error(env, code, message);
}

napi_status napi_get_cb_info(napi_env env, napi_callback_info info, size_t *count,
                             napi_value *arguments, napi_value *receiver, void **data) {
  size_t given = 0;
  for (cJSON *argument = info->first_argument; argument; argument = argument->next, given++)
    if (given < *count) give(&arguments[given], argument);
  *count = given;
  return napi_ok;
}

/* The addon asks only whether a value is one of these two. */
napi_status napi_typeof(napi_env env, napi_value value, napi_valuetype *type) {
  *type = cJSON_IsNull(json(value)) ? napi_null : napi_object;
  if (cJSON_HasObjectItem(json(value), "listener")) *type = napi_function;
  return napi_ok;
}

napi_status napi_get_value_uint32(napi_env env, napi_value value, uint32_t *number) {
  *number = (uint32_t)json(value)->valuedouble;
  return cJSON_IsNumber(json(value)) ? napi_ok : napi_number_expected;
}

napi_status napi_get_value_string_utf8(napi_env env, napi_value value, char *text, size_t size,
                                       size_t *length) {
  if (!cJSON_IsString(json(value))) return napi_string_expected;
  int needed = snprintf(text, size, "%s", json(value)->valuestring);
  if (length) *length = (size_t)needed;
  return napi_ok;
}

napi_status napi_get_typedarray_info(napi_env env, napi_value value, napi_typedarray_type *type,
                                     size_t *length, void **data, napi_value *buffer,
                                     size_t *offset) {
  const char *hex = cJSON_GetStringValue(cJSON_GetObjectItem(json(value), "hex"));
  if (!hex) return napi_invalid_arg;
  *type = napi_uint8_array;
  *length = strlen(hex) / 2;
  unsigned char *bytes = *data = malloc(*length + 1);
  for (size_t i = 0; i < *length; i++, hex += 2)
    bytes[i] = (unsigned char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
  return napi_ok;
}

napi_status napi_create_buffer_copy(napi_env env, size_t length, const void *data, void **copy,
                                    napi_value *result) {
  char *hex = calloc(length + 1, 2);
  for (size_t i = 0; i < length; i++) snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)data)[i]);
  cJSON *bytes = cJSON_CreateObject();
  cJSON_AddStringToObject(bytes, "hex", hex);
  free(hex);
  return give(result, bytes);
}

napi_status napi_create_string_utf8(napi_env env, const char *text, size_t length,
                                    napi_value *result) {
  return give(result, cJSON_CreateString(text));
}

napi_status napi_create_uint32(napi_env env, uint32_t number, napi_value *result) {
  return give(result, cJSON_CreateNumber(number));
}

napi_status napi_get_boolean(napi_env env, bool value, napi_value *result) {
  return give(result, cJSON_CreateBool(value));
}

napi_status napi_get_undefined(napi_env env, napi_value *result) {
  return give(result, cJSON_CreateNull());
}

napi_status napi_create_object(napi_env env, napi_value *result) {
  return give(result, cJSON_CreateObject());
}

napi_status napi_get_global(napi_env env, napi_value *result) {
  return napi_create_object(env, result);
}

napi_status napi_set_named_property(napi_env env, napi_value object, const char *name,
                                    napi_value value) {
  cJSON_AddItemToObject(json(object), name, json(value));
  return napi_ok;
}

napi_status napi_create_reference(napi_env env, napi_value value, uint32_t count,
                                  napi_ref *result) {
  *result = (napi_ref)value;
  return napi_ok;
}

napi_status napi_get_reference_value(napi_env env, napi_ref reference, napi_value *result) {
  return give(result, (cJSON *)reference);
}

napi_status napi_make_callback(napi_env env, napi_async_context context, napi_value receiver,
                               napi_value listener, size_t count, const napi_value *arguments,
                               napi_value *result) {
  cJSON *event = cJSON_CreateArray();
  cJSON_AddItemReferenceToArray(event, json(listener));
  for (size_t i = 0; i < count; i++) cJSON_AddItemReferenceToArray(event, json(arguments[i]));
  host_send_event(event);
  return napi_ok;
}

/* A listener's exception stays in Node. */
napi_status napi_is_exception_pending(napi_env env, bool *is_pending) {
  *is_pending = false;
  return napi_ok;
}

napi_status napi_get_and_clear_last_exception(napi_env env, napi_value *result) {
  abort();
}

napi_status napi_fatal_exception(napi_env env, napi_value exception) {
  abort();
}

/* The rest have nothing to do, since nothing is collected or torn down. */
napi_status napi_delete_reference(node_api_basic_env env, napi_ref reference) {
  return napi_ok;
}

napi_status napi_open_handle_scope(napi_env env, napi_handle_scope *scope) {
  return napi_ok;
}

napi_status napi_close_handle_scope(napi_env env, napi_handle_scope scope) {
  return napi_ok;
}

napi_status napi_add_async_cleanup_hook(node_api_basic_env env, napi_async_cleanup_hook hook,
                                        void *context, napi_async_cleanup_hook_handle *handle) {
  return napi_ok;
}

napi_status napi_remove_async_cleanup_hook(napi_async_cleanup_hook_handle handle) {
  return napi_ok;
}
