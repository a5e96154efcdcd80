#pragma once

#include <node_api.h>

#include "backends/runner_image.h"
#include "core/async/op.h"

/* All state, one for each Node environment. */
struct addon {
  struct driver driver;
  napi_env env;
  napi_async_cleanup_hook_handle cleanup;
  struct runner_images runners;
  struct list js_ops;
  uint32_t last_js_op_id;
};

/* NULL, with an error pending, once the environment is closing. */
struct addon *addon_of(napi_env);

/* Adds the functions that js/native.js describes. */
napi_status functions_export(napi_env, napi_value exports);
