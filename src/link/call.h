/* One request with its input and output, as the op that makes it sees it. A stream is a call that
 * may last, and differs only in its budget. */
#pragma once

#include "core/async/op.h"
#include "core/buffer.h"

struct call {
  struct op *op;  /* woken by each change, and failed if the call fails */
  char *request;  /* JSON */
  bool is_stream; /* set before it is sent */

  struct buffer input; /* the owner appends; the link takes */
  bool input_ended;
  struct buffer output; /* the link appends; the owner takes */
  bool output_ended;    /* only a stream that the runner opened says so before its answer */
  size_t unconsumed;    /* output that has come and that call_consume() has not yet counted */

  bool answered;
  char *reply; /* JSON, unchecked, of a REPLY or a FAILURE */

  /* NULL again if the link ended before the request left: it may then be sent on another. */
  struct link *link;

  /* Private. */
  struct list in_queue;
  struct exchange *exchange;
};

/* Takes `request`. */
void call_init(struct call *, struct op *, char *request);
/* Tells the link that there is new input, or that it has ended. */
void call_flush(struct call *);
/* Lets the runner send that much more output. */
void call_consume(struct call *, size_t bytes);
/* For the op's `abort`: leaves the link, and cancels the call on the target if it is running. */
void call_abandon(struct call *);
void call_fini(struct call *);
