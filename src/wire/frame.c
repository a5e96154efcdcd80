#include "wire/frame.h"

#include <assert.h>
#include <string.h>

#include "core/bytes.h"

enum { ID_OFFSET = 1, LENGTH_OFFSET = 5 };
enum { SMALL_WRITE_BYTES = 1024, SMALL_WRITE_RESERVE_BYTES = 32 * 1024 };

static bool is_allowed(unsigned type, size_t length) {
  switch (type) {
  case FRAME_REQUEST:
  case FRAME_OPEN:
  case FRAME_REPLY:
  case FRAME_FAILURE: return length > 0 && length <= WIRE_MAX_JSON;
  case FRAME_DATA: return length > 0 && length <= WIRE_MAX_CHUNK;
  case FRAME_CREDIT: return length == sizeof(uint32_t);
  case FRAME_END:
  case FRAME_CANCEL:
  case FRAME_PING:
  case FRAME_PONG: return length == 0;
  default: return false;
  }
}

void frame_encode(struct buffer *out, const struct frame *frame) {
  assert(is_allowed(frame->type, frame->length));
  uint8_t header[WIRE_HEADER_BYTES] = {(uint8_t)frame->type};
  bytes_put_u32(header + ID_OFFSET, frame->id);
  bytes_put_u32(header + LENGTH_OFFSET, (uint32_t)frame->length);
  buffer_append(out, header, sizeof header);
  buffer_append(out, frame->payload, frame->length);
}

void frame_encode_credit(struct buffer *out, uint32_t id, uint32_t bytes) {
  char count[sizeof bytes];
  bytes_put_u32(count, bytes);
  frame_encode(out, &(struct frame){FRAME_CREDIT, id, count, sizeof count});
}

size_t stream_input_window(uint32_t id) {
  return id & WIRE_RUNNER_BIT ? WIRE_DOWNLOAD_WINDOW : WIRE_STREAM_WINDOW;
}

size_t stream_chunk_length(size_t pending, size_t credit, size_t shared_credit) {
  if (pending > SMALL_WRITE_BYTES) {
    shared_credit -= size_min(shared_credit, SMALL_WRITE_RESERVE_BYTES);
  }
  return size_min(size_min(pending, WIRE_MAX_CHUNK), size_min(credit, shared_credit));
}

/* How many bytes the frame that starts with these needs, as far as they tell; 0 for a bad header.
 */
static size_t measure(const char *bytes, size_t available, struct error *error) {
  if (available < WIRE_HEADER_BYTES) return WIRE_HEADER_BYTES;
  unsigned type = (uint8_t)bytes[0];
  size_t length = bytes_get_u32(bytes + LENGTH_OFFSET);
  if (is_allowed(type, length)) return WIRE_HEADER_BYTES + length;
  error_set(error, FAIL_BACKEND, "a frame of type %u and length %zu", type, length);
  return 0;
}

static bool deliver(struct frame_decoder *decoder, const char *bytes, size_t size,
                    frame_handler *handler, void *context) {
  struct frame frame = {(enum frame_type)bytes[0], bytes_get_u32(bytes + ID_OFFSET),
                        bytes + WIRE_HEADER_BYTES, size - WIRE_HEADER_BYTES};
  if (!handler(context, &frame)) return false;
  /* A transfer reuses the buffer, and an idle link keeps none. */
  buffer_truncate(&decoder->partial, 0);
  if (frame.type != FRAME_DATA) buffer_fini(&decoder->partial);
  return true;
}

bool frame_decode(struct frame_decoder *decoder, const char *bytes, size_t length,
                  frame_handler *handler, void *context, struct error *error) {
  struct buffer *partial = &decoder->partial;
  while (partial->length > 0) {
    size_t size = measure(partial->data, partial->length, error);
    if (size == 0) return false;
    if (size == partial->length) {
      if (!deliver(decoder, partial->data, size, handler, context)) return false;
      break;
    }
    if (length == 0) return true;
    size_t taken = size_min(size - partial->length, length);
    buffer_append(partial, bytes, taken);
    bytes += taken;
    length -= taken;
  }

  /* Whole frames are delivered from where they lie. */
  while (length > 0) {
    size_t size = measure(bytes, length, error);
    if (size == 0) return false;
    if (size > length) break;
    if (!deliver(decoder, bytes, size, handler, context)) return false;
    bytes += size;
    length -= size;
  }
  buffer_append(partial, bytes, length);
  return true;
}

void frame_decoder_fini(struct frame_decoder *decoder) {
  buffer_fini(&decoder->partial);
}

bool frames_are_pings(const char *bytes, size_t length) {
  struct buffer ping = {0};
  frame_encode(&ping, &(struct frame){.type = FRAME_PING});
  size_t at = 0;
  while (length - at >= ping.length && memcmp(bytes + at, ping.data, ping.length) == 0)
    at += ping.length;
  buffer_fini(&ping);
  return at == length;
}
