/* Loads the addon and calls it for relay.js. Each message is a line of JSON:
 *
 *   stdin    calls, as [name, ...arguments]; the first is ["load", path]
 *   3        null once started, then each call's result, or {"thrown"}
 *   stdout   the addon's calls to listeners, as [listener, ...arguments] */
#include "host.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

enum { ANSWERS = 3, LONGEST_CALL = 16 << 20 };

static struct napi_env__ env;
static uv_pipe_t calls, events;
static char pending[LONGEST_CALL];
static size_t pending_length;

static _Noreturn void die(const char *message) {
  (void)fprintf(stderr, "musl host: %s\n", message);
  exit(EXIT_FAILURE);
}

/* Events are queued, because Node reads none while it waits for an answer. */
void host_send_event(const cJSON *event) {
  char *text = cJSON_PrintUnformatted(event);
  uv_buf_t parts[] = {uv_buf_init(text, (unsigned)strlen(text)), uv_buf_init("\n", 1)};
  if (uv_write(malloc(sizeof(uv_write_t)), (uv_stream_t *)&events, parts, 2, NULL) != 0)
    die("cannot send an event");
}

static void answer(const cJSON *value) {
  const char *text = value ? cJSON_PrintUnformatted(value) : "null";
  if (write(ANSWERS, text, strlen(text)) < 0) die("cannot answer");
}

/* Returns the names of the addon's functions. */
static cJSON *load(const char *path) {
  void *addon = dlopen(path, RTLD_NOW);
  if (!addon) die(dlerror());
  napi_addon_register_func start =
      (napi_addon_register_func)dlsym(addon, "napi_register_module_v1");
  if (!start) die(dlerror());
  start(&env, (napi_value)cJSON_CreateObject());
  cJSON *names = cJSON_CreateArray();
  for (size_t i = 0; i < env.function_count; i++)
    cJSON_AddItemToArray(names, cJSON_CreateString(env.functions[i].utf8name));
  return names;
}

static cJSON *perform(const cJSON *call) {
  if (!call) die("a call is not JSON");
  const char *name = call->child->valuestring;
  struct napi_callback_info__ info = {.first_argument = call->child->next};
  if (strcmp(name, "load") == 0) return load(info.first_argument->valuestring);
  for (size_t i = 0; i < env.function_count; i++)
    if (strcmp(name, env.functions[i].utf8name) == 0)
      return (cJSON *)env.functions[i].method(&env, &info);
  die("no such function");
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *space) {
  (void)handle, (void)suggested;
  *space = uv_buf_init(pending + pending_length, (unsigned)(sizeof pending - pending_length));
}

/* Node waits for each answer, so there is never more than one call to read. */
static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *space) {
  (void)stream, (void)space;
  if (length == UV_EOF) exit(EXIT_SUCCESS);
  if (length < 0) die(uv_strerror((int)length));
  pending_length += (size_t)length;
  if (length == 0 || pending[pending_length - 1] != '\n') return;
  env.thrown = NULL;
  cJSON *result = perform(cJSON_ParseWithLength(pending, pending_length));
  pending_length = 0;
  answer(env.thrown ? env.thrown : result);
}

static void open_pipe(uv_pipe_t *pipe, int descriptor) {
  if (uv_pipe_init(uv_default_loop(), pipe, 0) != 0 || uv_pipe_open(pipe, descriptor) != 0)
    die("cannot open a pipe");
}

int main(void) {
  /* Node does both. */
  (void)signal(SIGPIPE, SIG_IGN);
  uv_disable_stdio_inheritance();

  open_pipe(&calls, STDIN_FILENO);
  open_pipe(&events, STDOUT_FILENO);
  uv_read_start((uv_stream_t *)&calls, on_alloc, on_read);
  answer(NULL);
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
