/* An op that JS started. JS knows it by an id rather than a pointer, so a late call is harmless,
 * and hears of it through one listener: `listener(topic, value, reply)`, last with the topic
 * "done". */
#pragma once

#include "binding/addon.h"

enum task_kind { TASK_MACHINE, TASK_CALL, TASK_OTHER };

struct task {
  struct list in_addon;
  struct addon *addon;
  uint32_t id;
  enum task_kind kind;
  struct op *op;
  napi_ref listener;
};

struct task *task_new(struct addon *, enum task_kind, napi_value listener);
/* Starts the op, and returns the task's id. */
napi_value task_start(struct task *, struct op *);
/* For a task that was not started. */
void task_free(struct task *);
/* NULL once its op has finished. */
struct task *task_find(struct addon *, uint32_t id);

/* Only from the driver. The value is a Buffer, a string, or with no text `undefined`. */
void task_tell_bytes(struct task *, const char *topic, const char *bytes, size_t length);
void task_tell_text(struct task *, const char *topic, const char *text);
