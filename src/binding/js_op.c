#include "binding/js_op.h"

#include <stdlib.h>

#include "core/memory.h"
#include "target/machine.h"

/* When a worker is terminated any Node-API call may fail, so a NULL value is always possible. */
static napi_value text_value(napi_env env, const char *text) {
  napi_value value = NULL;
  if (text) {
    napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &value);
  } else {
    napi_get_undefined(env, &value);
  }
  return value;
}

static napi_value error_value(napi_env env, const struct error *error) {
  if (!error->code) return text_value(env, NULL);
  napi_value value = NULL;
  if (napi_create_object(env, &value) != napi_ok) return NULL;
  napi_set_named_property(env, value, "code", text_value(env, error_code_name(error->code)));
  napi_set_named_property(env, value, "message", text_value(env, error->message));
  napi_set_named_property(env, value, "reason", text_value(env, error->reason));
  return value;
}

static bool enter_js(const struct js_op *js_op, napi_handle_scope *scope) {
  return !js_op->addon->driver.closing &&
         napi_open_handle_scope(js_op->addon->env, scope) == napi_ok;
}

/* napi_make_callback also runs the microtasks, so that an `await` goes on at once. */
static void call_listener(const struct js_op *js_op, const char *topic, napi_value value,
                          const char *reply) {
  napi_env env = js_op->addon->env;
  napi_value arguments[] = {text_value(env, topic), value, text_value(env, reply)};
  napi_value listener = NULL, global = NULL, exception = NULL;
  napi_get_reference_value(env, js_op->listener, &listener);
  napi_get_global(env, &global);
  if (!listener || !global || !arguments[0] || !arguments[1] || !arguments[2]) return;
  napi_make_callback(env, NULL, global, listener, COUNT_OF(arguments), arguments, NULL);

  bool has_thrown = false;
  napi_is_exception_pending(env, &has_thrown);
  if (has_thrown && napi_get_and_clear_last_exception(env, &exception) == napi_ok) {
    napi_fatal_exception(env, exception);
  }
}

void js_op_tell_bytes(struct js_op *js_op, const char *topic, const char *bytes, size_t length) {
  napi_handle_scope scope;
  if (!enter_js(js_op, &scope)) return;
  napi_value value = NULL;
  napi_create_buffer_copy(js_op->addon->env, length, bytes, NULL, &value);
  call_listener(js_op, topic, value, NULL);
  napi_close_handle_scope(js_op->addon->env, scope);
}

void js_op_tell_text(struct js_op *js_op, const char *topic, const char *text) {
  napi_handle_scope scope;
  if (!enter_js(js_op, &scope)) return;
  call_listener(js_op, topic, text_value(js_op->addon->env, text), NULL);
  napi_close_handle_scope(js_op->addon->env, scope);
}

static void on_done(struct op *op, void *owner) {
  struct js_op *js_op = owner;
  napi_handle_scope scope;
  if (enter_js(js_op, &scope)) {
    const char *reply = js_op->kind == JS_OP_CALL ? machine_call_reply(op) : NULL;
    call_listener(js_op, "done", error_value(js_op->addon->env, &op->error), reply);
    napi_close_handle_scope(js_op->addon->env, scope);
  }
  js_op_free(js_op);
}

struct js_op *js_op_new(struct addon *addon, enum js_op_kind kind, napi_value listener) {
  struct js_op *js_op = memory_alloc(sizeof *js_op);
  js_op->addon = addon;
  js_op->id = ++addon->last_js_op_id;
  js_op->kind = kind;
  napi_create_reference(addon->env, listener, 1, &js_op->listener);
  list_append(&addon->js_ops, &js_op->in_addon);
  return js_op;
}

napi_value js_op_start(struct js_op *js_op, struct op *op) {
  js_op->op = op;
  op_start(op, on_done, js_op);
  napi_value id = NULL;
  napi_create_uint32(js_op->addon->env, js_op->id, &id);
  return id;
}

void js_op_free(struct js_op *js_op) {
  list_remove(&js_op->in_addon);
  napi_delete_reference(js_op->addon->env, js_op->listener);
  free(js_op);
}

/* From the newest, so that a call is not looked for among long-lived streams. */
struct js_op *js_op_find(struct addon *addon, uint32_t id) {
  for (struct list *node = addon->js_ops.previous; node != &addon->js_ops; node = node->previous) {
    struct js_op *js_op = container_of(node, struct js_op, in_addon);
    if (js_op->id == id) return op_is_finished(js_op->op) ? NULL : js_op;
  }
  return NULL;
}
