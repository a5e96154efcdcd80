/* Each function converts, calls and returns. Arguments that allocate are converted last. */
#include <stdlib.h>

#include "binding/arguments.h"
#include "binding/js_op.h"
#include "target/machine.h"

/* Fills `argv`, and finds the op that argv[0] names: NULL if it has ended or is another kind. */
static bool js_op_arguments(napi_env env, napi_callback_info info, size_t count, napi_value *argv,
                            enum js_op_kind kind, struct js_op **js_op) {
  struct addon *addon = addon_of(env);
  uint32_t id;
  if (!addon || !arguments_get(env, info, count, argv) || !argument_uint32(env, argv[0], &id)) {
    return false;
  }
  *js_op = js_op_find(addon, id);
  if (*js_op && kind != JS_OP_OTHER && (*js_op)->kind != kind) *js_op = NULL;
  return true;
}

static bool machine_arguments(napi_env env, napi_callback_info info, size_t count, napi_value *argv,
                              struct js_op **js_op) {
  if (!js_op_arguments(env, info, count, argv, JS_OP_MACHINE, js_op)) return false;
  if (!*js_op) argument_refuse(env, "an attached machine");
  return *js_op != NULL;
}

static void on_event(void *owner, const cJSON *event) {
  char *text = json_print(event);
  js_op_tell_text(owner, "event", text);
  free(text);
}

static void on_output(void *owner, const char *bytes, size_t length) {
  js_op_tell_bytes(owner, "output", bytes, length);
}

static void on_drain(void *owner) {
  js_op_tell_text(owner, "drain", NULL);
}

/* addRunner(platform, hash, bytes) */
static napi_value js_add_runner(napi_env env, napi_callback_info info) {
  struct addon *addon = addon_of(env);
  napi_value argv[3];
  const char *bytes;
  size_t length;
  char *platform = NULL, *hash = NULL;
  if (addon && arguments_get(env, info, 3, argv) && argument_bytes(env, argv[2], &bytes, &length) &&
      argument_string(env, argv[0], &platform) && argument_string(env, argv[1], &hash) &&
      ((platform && hash) || argument_refuse(env, "a string"))) {
    runner_images_add(&addon->runners, platform, hash, bytes, length);
  }
  free(platform);
  free(hash);
  return NULL;
}

/* attach(settings, sandboxes, listener) -> machine id */
static napi_value js_attach(napi_env env, napi_callback_info info) {
  struct addon *addon = addon_of(env);
  napi_value argv[3], id = NULL;
  cJSON *settings = NULL, *sandboxes = NULL;
  if (addon && arguments_get(env, info, 3, argv) && argument_function(env, argv[2]) &&
      argument_json(env, argv[0], &settings) && argument_json(env, argv[1], &sandboxes)) {
    struct js_op *js_op = js_op_new(addon, JS_OP_MACHINE, argv[2]);
    struct machine *machine =
        machine_new(&addon->driver, &addon->runners, settings, sandboxes, on_event, js_op);
    if (machine) {
      id = js_op_start(js_op, machine_op(machine));
    } else {
      js_op_free(js_op);
      argument_refuse(env, "a known kind of machine");
    }
  }
  cJSON_Delete(settings);
  cJSON_Delete(sandboxes);
  return id;
}

/* configure(machine, settings) */
static napi_value js_configure(napi_env env, napi_callback_info info) {
  napi_value argv[2];
  struct js_op *machine;
  cJSON *settings;
  if (!machine_arguments(env, info, 2, argv, &machine) || !argument_json(env, argv[1], &settings)) {
    return NULL;
  }
  machine_configure(machine_of(machine->op), settings);
  cJSON_Delete(settings);
  return NULL;
}

/* setEgress(machine, rules) */
static napi_value js_set_egress(napi_env env, napi_callback_info info) {
  napi_value argv[2];
  struct js_op *machine;
  cJSON *rules;
  if (!machine_arguments(env, info, 2, argv, &machine) || !argument_json(env, argv[1], &rules)) {
    return NULL;
  }
  machine_set_egress(machine_of(machine->op), rules);
  cJSON_Delete(rules);
  return NULL;
}

/* prepare(machine, listener) -> op id */
static napi_value js_prepare(napi_env env, napi_callback_info info) {
  napi_value argv[2];
  struct js_op *machine;
  if (!machine_arguments(env, info, 2, argv, &machine) || !argument_function(env, argv[1])) {
    return NULL;
  }
  return js_op_start(js_op_new(machine->addon, JS_OP_OTHER, argv[1]),
                     machine_prepare(machine_of(machine->op)));
}

static napi_value start_for_conversation(napi_env env, napi_callback_info info,
                                         struct op *(*make_op)(struct machine *,
                                                               const char *conversation)) {
  napi_value argv[3];
  struct js_op *machine;
  char *conversation;
  if (!machine_arguments(env, info, 3, argv, &machine) || !argument_function(env, argv[2]) ||
      !argument_string(env, argv[1], &conversation)) {
    return NULL;
  }
  struct op *op = make_op(machine_of(machine->op), conversation);
  free(conversation);
  return js_op_start(js_op_new(machine->addon, JS_OP_OTHER, argv[2]), op);
}

/* close(machine, conversation | null, listener) -> op id */
static napi_value js_close(napi_env env, napi_callback_info info) {
  return start_for_conversation(env, info, machine_close);
}

/* stop(machine, conversation, listener) -> op id */
static napi_value js_stop(napi_env env, napi_callback_info info) {
  return start_for_conversation(env, info, machine_stop);
}

/* halt(machine, conversation, listener) -> op id */
static napi_value js_halt(napi_env env, napi_callback_info info) {
  return start_for_conversation(env, info, machine_halt);
}

/* measure(machine, sandboxId, listener) -> op id */
static napi_value js_measure(napi_env env, napi_callback_info info) {
  napi_value argv[3];
  struct js_op *machine;
  char *id;
  if (!machine_arguments(env, info, 3, argv, &machine) || !argument_function(env, argv[2]) ||
      !argument_string(env, argv[1], &id)) {
    return NULL;
  }
  struct js_op *js_op = js_op_new(machine->addon, JS_OP_OTHER, argv[2]);
  struct op *op = machine_measure(machine_of(machine->op), id, on_event, js_op);
  free(id);
  return js_op_start(js_op, op);
}

/* replace(machine, replacement, listener) -> op id */
static napi_value js_replace(napi_env env, napi_callback_info info) {
  napi_value argv[3];
  struct js_op *machine;
  cJSON *replacement;
  if (!machine_arguments(env, info, 3, argv, &machine) || !argument_function(env, argv[2]) ||
      !argument_json(env, argv[1], &replacement)) {
    return NULL;
  }
  struct op *op = machine_replace(machine_of(machine->op), replacement);
  cJSON_Delete(replacement);
  return js_op_start(js_op_new(machine->addon, JS_OP_OTHER, argv[2]), op);
}

/* setHello(machine, conversation, hello | null) */
static napi_value js_set_hello(napi_env env, napi_callback_info info) {
  napi_value argv[3];
  struct js_op *machine;
  char *conversation = NULL, *hello = NULL;
  if (machine_arguments(env, info, 3, argv, &machine) &&
      argument_string(env, argv[1], &conversation) && argument_string(env, argv[2], &hello) &&
      (conversation || argument_refuse(env, "a string"))) {
    machine_set_hello(machine_of(machine->op), conversation, hello);
  }
  free(conversation);
  free(hello);
  return NULL;
}

/* call(machine, options, request | null, listener) -> call id */
static napi_value js_call(napi_env env, napi_callback_info info) {
  napi_value argv[4], id = NULL;
  struct js_op *machine;
  cJSON *given = NULL;
  char *request;
  if (machine_arguments(env, info, 4, argv, &machine) && argument_function(env, argv[3]) &&
      argument_json(env, argv[1], &given) && argument_string(env, argv[2], &request)) {
    struct js_op *js_op = js_op_new(machine->addon, JS_OP_CALL, argv[3]);
    struct call_options options = {
        .conversation = json_string(given, "conversation", ""),
        .quota_owner = json_string(given, "quotaOwner", NULL),
        .user = json_string(given, "user", NULL),
        .has_priority = json_bool(given, "priority", false),
        .wait_ms = json_uint(given, "waitMs", 0),
        .passive = json_bool(given, "passive", false),
        .never_creates = json_bool(given, "neverCreates", false),
        .is_stream = json_bool(given, "isStream", false),
        .keeps_awake = json_bool(given, "keepsAwake", false),
        .is_rebuild = json_bool(given, "isRebuild", false),
        .timeout_ms = json_uint(given, "timeoutMs", 0),
        .is_transfer = json_bool(given, "isTransfer", false),
        .on_output = on_output,
        .on_drain = on_drain,
        .owner = js_op,
    };
    id = js_op_start(js_op, machine_call(machine_of(machine->op), request, &options));
  }
  cJSON_Delete(given);
  return id;
}

/* feed(call, bytes | null) -> whether it wants more now */
static napi_value js_feed(napi_env env, napi_callback_info info) {
  napi_value argv[2], wants_more = NULL;
  struct js_op *call;
  const char *bytes;
  size_t length;
  if (js_op_arguments(env, info, 2, argv, JS_OP_CALL, &call) &&
      argument_bytes(env, argv[1], &bytes, &length)) {
    napi_get_boolean(env, call && machine_call_feed(call->op, bytes, length), &wants_more);
  }
  return wants_more;
}

/* consume(call, byteCount) */
static napi_value js_consume(napi_env env, napi_callback_info info) {
  napi_value argv[2];
  struct js_op *call;
  uint32_t bytes;
  if (js_op_arguments(env, info, 2, argv, JS_OP_CALL, &call) &&
      argument_uint32(env, argv[1], &bytes) && call) {
    machine_call_consume(call->op, bytes);
  }
  return NULL;
}

/* cancel(any id); it detaches a machine */
static napi_value js_cancel(napi_env env, napi_callback_info info) {
  napi_value argv[1];
  struct js_op *js_op;
  if (js_op_arguments(env, info, 1, argv, JS_OP_OTHER, &js_op) && js_op) {
    op_fail(js_op->op, FAIL_CANCELLED, "", "%s",
            js_op->kind == JS_OP_MACHINE ? "the machine was detached" : "cancelled");
  }
  return NULL;
}

static void on_trace_line(void *owner, const char *line) {
  js_op_tell_text(owner, "line", line);
}

/* trace(listener) -> op id */
static napi_value js_trace(napi_env env, napi_callback_info info) {
  struct addon *addon = addon_of(env);
  napi_value argv[1];
  if (!addon || !arguments_get(env, info, 1, argv) || !argument_function(env, argv[0])) return NULL;
  struct js_op *js_op = js_op_new(addon, JS_OP_OTHER, argv[0]);
  return js_op_start(js_op, op_trace(&addon->driver, on_trace_line, js_op));
}

/* liveOps() -> count */
static napi_value js_live_ops(napi_env env, napi_callback_info info) {
  (void)info;
  struct addon *addon = addon_of(env);
  napi_value count = NULL;
  if (addon) napi_create_uint32(env, (uint32_t)driver_load(&addon->driver), &count);
  return count;
}

napi_status functions_export(napi_env env, napi_value exports) {
  static const napi_property_descriptor functions[] = {
      {.utf8name = "addRunner", .method = js_add_runner},
      {.utf8name = "attach", .method = js_attach},
      {.utf8name = "configure", .method = js_configure},
      {.utf8name = "setEgress", .method = js_set_egress},
      {.utf8name = "prepare", .method = js_prepare},
      {.utf8name = "close", .method = js_close},
      {.utf8name = "stop", .method = js_stop},
      {.utf8name = "halt", .method = js_halt},
      {.utf8name = "measure", .method = js_measure},
      {.utf8name = "replace", .method = js_replace},
      {.utf8name = "setHello", .method = js_set_hello},
      {.utf8name = "call", .method = js_call},
      {.utf8name = "feed", .method = js_feed},
      {.utf8name = "consume", .method = js_consume},
      {.utf8name = "cancel", .method = js_cancel},
      {.utf8name = "trace", .method = js_trace},
      {.utf8name = "liveOps", .method = js_live_ops},
  };
  return napi_define_properties(env, exports, COUNT_OF(functions), functions);
}
