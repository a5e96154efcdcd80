#include "core/async/stream.h"

#include <string.h>

enum { MAX_EARLY_BYTES = 1024 * 1024, MAX_STDERR_BYTES = 1024 * 1024, KEPT_STDERR_BYTES = 300 };

static bool is_over(const struct stream *stream) {
  return stream->closed || stream->end.code;
}

static void end_flooded(struct stream *stream) {
  static const struct error flooded = {FAIL_BACKEND, "runner.misbehaved",
                                       "the target printed too much that was not asked for"};
  stream_end(stream, &flooded);
}

void stream_deliver(struct stream *stream, const char *bytes, size_t length) {
  if (is_over(stream) || length == 0) return;
  if (stream->reader) {
    stream->reader->on_data(stream->reader, bytes, length);
  } else if (stream->early.length + length > MAX_EARLY_BYTES) {
    end_flooded(stream);
  } else {
    buffer_append(&stream->early, bytes, length);
  }
}

void stream_deliver_stderr(struct stream *stream, const char *bytes, size_t length) {
  if (is_over(stream)) return;
  struct buffer *noise = &stream->noise;
  size_t kept = size_min(length, KEPT_STDERR_BYTES);
  buffer_append(noise, bytes + length - kept, kept);
  if (noise->length > KEPT_STDERR_BYTES) buffer_consume(noise, noise->length - KEPT_STDERR_BYTES);
  stream->noise_bytes += length;
  if (stream->noise_bytes > MAX_STDERR_BYTES) end_flooded(stream);
}

void stream_end(struct stream *stream, const struct error *cause) {
  if (is_over(stream)) return;
  struct buffer *noise = &stream->noise;
  while (noise->length && strchr("\r\n ", noise->data[noise->length - 1])) {
    buffer_truncate(noise, noise->length - 1);
  }
  error_set_reason(&stream->end, cause->code ? cause->code : FAIL_UNREACHABLE, cause->reason,
                   "%s%s%s", cause->message, noise->length ? "; it said: " : "",
                   buffer_string(noise));
  if (stream->reader) stream->reader->on_end(stream->reader, &stream->end);
}

void stream_read(struct stream *stream, struct stream_reader *reader) {
  stream->reader = reader;
  if (!reader) return;
  struct buffer early = stream->early;
  stream->early = (struct buffer){0};
  if (early.length) reader->on_data(reader, early.data, early.length);
  buffer_fini(&early);
  if (stream->end.code && stream->reader == reader) reader->on_end(reader, &stream->end);
}

void stream_close(struct stream *stream) {
  if (!stream) return;
  stream->closed = true;
  buffer_fini(&stream->early);
  buffer_fini(&stream->noise);
  stream->type->close(stream);
}
