/* Loading into a Node environment, and leaving it with no handle open. */
#include "binding/addon.h"

#include <stdlib.h>

#include "core/memory.h"

struct addon *addon_of(napi_env env) {
  void *data = NULL;
  napi_get_instance_data(env, &data);
  struct addon *addon = data;
  if (addon && !addon->driver.closing) return addon;
  napi_throw_error(env, NULL, "the addon is shutting down");
  return NULL;
}

static void on_driver_closed(struct driver *driver) {
  struct addon *addon = container_of(driver, struct addon, driver);
  napi_set_instance_data(addon->env, NULL, NULL, NULL);
  napi_remove_async_cleanup_hook(addon->cleanup);
  runner_images_fini(&addon->runners);
  free(addon);
}

static void on_cleanup(napi_async_cleanup_hook_handle handle, void *context) {
  (void)handle;
  struct addon *addon = context;
  driver_close(&addon->driver, on_driver_closed);
}

/* libuv is outside Node-API's promise of a stable ABI, and we embed its handles. */
static bool libuv_matches(void) {
  return uv_handle_size(UV_IDLE) <= sizeof(uv_idle_t) &&
         uv_handle_size(UV_TIMER) <= sizeof(uv_timer_t) &&
         uv_handle_size(UV_POLL) <= sizeof(uv_poll_t) &&
         uv_handle_size(UV_TCP) <= sizeof(uv_tcp_t) &&
         uv_handle_size(UV_NAMED_PIPE) <= sizeof(uv_pipe_t) &&
         uv_handle_size(UV_PROCESS) <= sizeof(uv_process_t) &&
         uv_req_size(UV_WRITE) <= sizeof(uv_write_t) && uv_req_size(UV_WORK) <= sizeof(uv_work_t);
}

NAPI_MODULE_INIT() {
  uv_loop_t *loop;
  if (!libuv_matches() || napi_get_uv_event_loop(env, &loop) != napi_ok) {
    napi_throw_error(env, NULL, "this Node's libuv does not fit the addon");
    return NULL;
  }
  struct addon *addon = memory_alloc(sizeof *addon);
  if (napi_add_async_cleanup_hook(env, on_cleanup, addon, &addon->cleanup) != napi_ok) {
    free(addon);
    return NULL;
  }
  addon->env = env;
  list_init(&addon->js_ops);
  driver_init(&addon->driver, loop);
  napi_set_instance_data(env, addon, NULL, NULL);
  return functions_export(env, exports) == napi_ok ? exports : NULL;
}
