/* The protocol between the addon and a runner, and its frame codec, which does no I/O. Both ends
 * ship in one package and a runner is named by its hash, so any release may change the protocol.
 *
 * The runner first prints WIRE_MARKER. The addon skips what comes before it, such as a login
 * script's output, and sends nothing until then. After that both send frames: a byte for the type,
 * the id and the payload's length as big-endian 32-bit numbers, and the payload.
 *
 * Calls and streams both consist of a request, input, output and an answer (runner/request.h). A
 * call is short, and a stream may last for days. They have separate budgets, so a call never waits
 * for a stream. The runner sends the last frame of each, and ignores frames for one that has ended.
 *
 * Data needs credit, which comes back once the bytes have been read. A call starts with
 * WIRE_MAX_WINDOW for input and WIRE_MIN_WINDOW for output. A stream's bytes also need the credit
 * that all streams share, which comes back on arrival. That bounds what lies ahead of a call. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"
#include "core/error.h"

/* Its first byte occurs nowhere else in it, which keeps the search for it simple. */
#define WIRE_MARKER                                                                                \
  "\x01"                                                                                           \
  "chatluna-environment runner\n"

enum {
  WIRE_HEADER_BYTES = 9,
  WIRE_MAX_CHUNK = 64 * 1024,
  WIRE_MAX_JSON = 256 * 1024,
  WIRE_MIN_WINDOW = 512 * 1024,
  WIRE_MAX_WINDOW = 8 * 1024 * 1024,
  WIRE_MAX_CALLS = 128, /* in flight on one link */
  WIRE_HEARTBEAT_MS = 5000,

  WIRE_MAX_STREAMS = 1024,         /* that the addon has open on one link */
  WIRE_MAX_RUNNER_STREAMS = 128,   /* that the runner has */
  WIRE_MAX_RUNNER_OPENS = 1000,    /* in a second */
  WIRE_STREAM_WINDOW = 128 * 1024, /* sent on one stream, and not yet read */
  WIRE_SHARED_WINDOW = 256 * 1024, /* sent on all streams, and not yet arrived */
  /* Downloads are the input of the runner's streams, and need more of both. */
  WIRE_DOWNLOAD_WINDOW = 512 * 1024,
  WIRE_SHARED_INPUT_WINDOW = 640 * 1024,
};

/* An id's top two bits say what it names, and the rest count from 1. */
#define WIRE_MAX_SERIAL 0x3fffffffu
#define WIRE_STREAM_BIT 0x80000000u
#define WIRE_RUNNER_BIT 0x40000000u /* with the other: the runner opened it */
/* Credit for this id is for the shared window. */
#define WIRE_ALL_STREAMS WIRE_STREAM_BIT

enum frame_type {
  FRAME_REQUEST = 1, /* addon: JSON that starts a call */
  FRAME_DATA,        /* both: a chunk of input or output */
  FRAME_END,         /* addon, and the runner on its own streams: the sender has no more data */
  FRAME_CREDIT,      /* both: a 32-bit count of bytes that the other end may send in addition */
  FRAME_CANCEL,      /* addon: give up soon; a reply or a failure still follows */
  FRAME_REPLY,       /* runner: JSON that ends a call or stream */
  FRAME_FAILURE,     /* runner: ends it with `code`, `message`, perhaps `reason`, `paths`, `zone` */
  FRAME_PING,        /* both: the heartbeat */
  FRAME_PONG,        /* runner: answers a ping, which gives the addon the round-trip time */
  FRAME_OPEN,        /* both: JSON that starts a stream */
};

struct frame {
  enum frame_type type;
  uint32_t id;
  const char *payload; /* not terminated */
  size_t length;
};

/* The payload must be one that the type allows. */
void frame_encode(struct buffer *out, const struct frame *);
void frame_encode_credit(struct buffer *out, uint32_t id, uint32_t bytes);
/* Whether these bytes, which begin at a frame, are whole pings and nothing else. */
bool frames_are_pings(const char *bytes, size_t length);

/* The window of this stream's input. That of its output is always WIRE_STREAM_WINDOW. */
size_t stream_input_window(uint32_t id);
/* How many of a stream's `pending` bytes its next frame may carry. The last of the shared credit is
 * kept for small writes, so that a key's echo does not wait for a flood's credit. */
size_t stream_chunk_length(size_t pending, size_t credit, size_t shared_credit);

/* Holds at most one incomplete frame. All zeroes is a fresh decoder. */
struct frame_decoder {
  struct buffer partial;
};

/* The frame is valid during the call. Returning false ends the decoding. */
typedef bool frame_handler(void *context, const struct frame *);

/* Passes each frame that these bytes complete to the handler. Returns false if the handler did, or
 * with an error on a bad header; the decoder is then of no more use. */
bool frame_decode(struct frame_decoder *, const char *bytes, size_t length, frame_handler *,
                  void *context, struct error *);
void frame_decoder_fini(struct frame_decoder *);
