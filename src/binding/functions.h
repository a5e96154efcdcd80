#pragma once

#include <node_api.h>

/* Adds the functions that js/native.js describes. */
napi_status functions_export(napi_env, napi_value exports);
