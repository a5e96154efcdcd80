/* One call, as a method sees it. Each runs on a thread of its own and may block.
 *
 * A request is a JSON object with `method`, `conversation` and the method's parameters. session.c
 * lists the methods. Each declaration gives `parameters -> reply`, and any input or output. Shapes
 * in capitals are those of index.d.ts. `access` stands for the parameters of files/access.h, and
 * `record` is described in undo/recording.h. Paths are escaped as in workspace/escape.h. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"
#include "core/json.h"
#include "runner/session.h"

struct request {
  const struct session *session;
  const cJSON *params;
  const char *conversation; /* a checked key, safe as a file's name */
  cJSON *reply;             /* an object to fill; on failure it is sent beside the error */
  struct error error;
};

bool conversation_is_key(const char *text);

/* Returns false with `error` set. */
typedef bool method(struct request *);

/* Appends the next piece of input, waiting for it. `*ended` is set, and nothing appended, once all
 * has been read. Fails on a cancel. */
bool request_read(struct request *, struct buffer *input, bool *ended);

/* Sends output, waiting for credit. Small writes are gathered. Fails on a cancel. */
bool request_write(struct request *, const void *bytes, size_t length);
/* Sends what has been gathered. */
bool request_flush(struct request *);
/* Sends the value on a line of its own, and frees it. */
bool request_write_json_line(struct request *, cJSON *value);

/* Fails with CANCELLED once the call is cancelled or the link is lost. Cheap enough for a loop. */
bool request_check(struct request *);
/* The same question, which sets no error. */
bool request_is_cancelled(struct request *);
/* For a method that blocks elsewhere: `wake` runs on a cancel, on another thread, or at once if
 * there has been one. It must not block. After a call with NULL it is not running and never will.
 */
void request_on_cancel(struct request *, void (*wake)(void *), void *context);

/* For the server: appends the frame that ends the request, with its error or else its reply. */
void request_encode_answer(struct request *, uint32_t id, struct buffer *frames);
