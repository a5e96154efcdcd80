/* A napi_value is a cJSON here. Bytes are {"hex"}, a function is {"listener"}, and undefined is
 * null. The program is short-lived, so no value is ever freed. */
#pragma once

#include <cJSON.h>
#include <node_api.h>

struct napi_env__ {
  void *instance_data;
  const napi_property_descriptor *functions;
  size_t function_count;
  cJSON *thrown;
};

struct napi_callback_info__ {
  cJSON *first_argument;
};

void host_send_event(const cJSON *event);
