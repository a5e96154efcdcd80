#include "binding/task.h"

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

static bool enter_js(const struct task *task, napi_handle_scope *scope) {
  return !task->addon->driver.closing && napi_open_handle_scope(task->addon->env, scope) == napi_ok;
}

/* napi_make_callback also runs the microtasks, so that an `await` goes on at once. */
static void call_listener(const struct task *task, const char *topic, napi_value value,
                          const char *reply) {
  napi_env env = task->addon->env;
  napi_value arguments[] = {text_value(env, topic), value, text_value(env, reply)};
  napi_value listener = NULL, global = NULL, exception = NULL;
  napi_get_reference_value(env, task->listener, &listener);
  napi_get_global(env, &global);
  if (!listener || !global || !arguments[0] || !arguments[1] || !arguments[2]) return;
  napi_make_callback(env, NULL, global, listener, COUNT_OF(arguments), arguments, NULL);

  bool has_thrown = false;
  napi_is_exception_pending(env, &has_thrown);
  if (has_thrown && napi_get_and_clear_last_exception(env, &exception) == napi_ok) {
    napi_fatal_exception(env, exception);
  }
}

void task_tell_bytes(struct task *task, const char *topic, const char *bytes, size_t length) {
  napi_handle_scope scope;
  if (!enter_js(task, &scope)) return;
  napi_value value = NULL;
  napi_create_buffer_copy(task->addon->env, length, bytes, NULL, &value);
  call_listener(task, topic, value, NULL);
  napi_close_handle_scope(task->addon->env, scope);
}

void task_tell_text(struct task *task, const char *topic, const char *text) {
  napi_handle_scope scope;
  if (!enter_js(task, &scope)) return;
  call_listener(task, topic, text_value(task->addon->env, text), NULL);
  napi_close_handle_scope(task->addon->env, scope);
}

static void on_done(struct op *op, void *owner) {
  struct task *task = owner;
  napi_handle_scope scope;
  if (enter_js(task, &scope)) {
    const char *reply = task->kind == TASK_CALL ? machine_call_reply(op) : NULL;
    call_listener(task, "done", error_value(task->addon->env, &op->error), reply);
    napi_close_handle_scope(task->addon->env, scope);
  }
  task_free(task);
}

struct task *task_new(struct addon *addon, enum task_kind kind, napi_value listener) {
  struct task *task = memory_alloc(sizeof *task);
  task->addon = addon;
  task->id = ++addon->last_task_id;
  task->kind = kind;
  napi_create_reference(addon->env, listener, 1, &task->listener);
  list_append(&addon->tasks, &task->in_addon);
  return task;
}

napi_value task_start(struct task *task, struct op *op) {
  task->op = op;
  op_start(op, on_done, task);
  napi_value id = NULL;
  napi_create_uint32(task->addon->env, task->id, &id);
  return id;
}

void task_free(struct task *task) {
  list_remove(&task->in_addon);
  napi_delete_reference(task->addon->env, task->listener);
  free(task);
}

/* From the newest, so that a call is not looked for among long-lived streams. */
struct task *task_find(struct addon *addon, uint32_t id) {
  for (struct list *node = addon->tasks.previous; node != &addon->tasks; node = node->previous) {
    struct task *task = container_of(node, struct task, in_addon);
    if (task->id == id) return op_is_finished(task->op) ? NULL : task;
  }
  return NULL;
}
