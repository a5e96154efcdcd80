/* The Connect protocol's envelopes, and the events of a process that envd sends in them. It does no
 * I/O. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"
#include "core/error.h"

/* envd sends at most 32 KiB of output in one. */
enum { ENVELOPE_HEADER_BYTES = 5, ENVELOPE_MAX_BYTES = 256 * 1024 };

void envelope_append(struct buffer *, const char *json);
/* The body of a SendInput call. */
void input_append(struct buffer *, uint32_t pid, const char *bytes, size_t length);

enum process_event_type {
  PROCESS_STARTED,
  PROCESS_STDOUT,
  PROCESS_STDERR,
  PROCESS_ENDED, /* `bytes` says how, as text; also when the call ends without the process's end */
};

struct process_event {
  enum process_event_type type;
  uint32_t pid;
  const char *bytes;
  size_t length;
};

/* The owner sets `on_event` and leaves the rest zero. */
struct event_decoder {
  void (*on_event)(struct event_decoder *, const struct process_event *);

  /* Private. */
  struct buffer envelope;
  bool ended;
};

/* Takes pieces of any size, and ignores what follows PROCESS_ENDED. After a failure, stop. */
bool event_decode(struct event_decoder *, const char *bytes, size_t length, struct error *);
void event_decoder_fini(struct event_decoder *);
