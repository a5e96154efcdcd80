/* An op that JS started. JS knows it by an id rather than a pointer, so a late call is harmless,
 * and hears of it through one listener: `listener(topic, value, reply)`, last with the topic
 * "done". */
#pragma once

#include "binding/addon.h"

enum js_op_kind { JS_OP_MACHINE, JS_OP_CALL, JS_OP_OTHER };

struct js_op {
  struct list in_addon;
  struct addon *addon;
  uint32_t id;
  enum js_op_kind kind;
  struct op *op;
  napi_ref listener;
};

struct js_op *js_op_new(struct addon *, enum js_op_kind, napi_value listener);
/* Starts the op, and returns its id. */
napi_value js_op_start(struct js_op *, struct op *);
/* For one that was not started. */
void js_op_free(struct js_op *);
/* NULL once its op has finished. */
struct js_op *js_op_find(struct addon *, uint32_t id);

/* Only from the driver. The value is a Buffer, a string, or with no text `undefined`. */
void js_op_tell_bytes(struct js_op *, const char *topic, const char *bytes, size_t length);
void js_op_tell_text(struct js_op *, const char *topic, const char *text);
