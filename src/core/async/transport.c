#include "core/async/transport.h"

#include <string.h>

enum { MAX_EARLY_BYTES = 1024 * 1024, MAX_STDERR_BYTES = 1024 * 1024, KEPT_STDERR_BYTES = 300 };

static bool is_over(const struct transport *transport) {
  return transport->closed || transport->end.code;
}

static void end_flooded(struct transport *transport) {
  static const struct error flooded = {FAIL_BACKEND, "runner.misbehaved",
                                       "the target printed too much that was not asked for"};
  transport_end(transport, &flooded);
}

void transport_deliver(struct transport *transport, const char *bytes, size_t length) {
  if (is_over(transport) || length == 0) return;
  if (transport->reader) {
    transport->reader->on_data(transport->reader, bytes, length);
  } else if (transport->early.length + length > MAX_EARLY_BYTES) {
    end_flooded(transport);
  } else {
    buffer_append(&transport->early, bytes, length);
  }
}

void transport_deliver_stderr(struct transport *transport, const char *bytes, size_t length) {
  if (is_over(transport)) return;
  struct buffer *stderr_tail = &transport->stderr_tail;
  size_t kept = size_min(length, KEPT_STDERR_BYTES);
  buffer_append(stderr_tail, bytes + length - kept, kept);
  if (stderr_tail->length > KEPT_STDERR_BYTES)
    buffer_consume(stderr_tail, stderr_tail->length - KEPT_STDERR_BYTES);
  transport->stderr_bytes += length;
  if (transport->stderr_bytes > MAX_STDERR_BYTES) end_flooded(transport);
}

void transport_end(struct transport *transport, const struct error *cause) {
  if (is_over(transport)) return;
  struct buffer *stderr_tail = &transport->stderr_tail;
  while (stderr_tail->length && strchr("\r\n ", stderr_tail->data[stderr_tail->length - 1])) {
    buffer_truncate(stderr_tail, stderr_tail->length - 1);
  }
  error_set_reason(&transport->end, cause->code ? cause->code : FAIL_UNREACHABLE, cause->reason,
                   "%s%s%s", cause->message, stderr_tail->length ? "; it said: " : "",
                   buffer_string(stderr_tail));
  if (transport->reader) transport->reader->on_end(transport->reader, &transport->end);
}

void transport_drained(struct transport *transport) {
  if (is_over(transport) || !transport->reader || !transport->on_drain) return;
  transport->on_drain(transport->reader);
}

void transport_watch_backlog(struct transport *transport,
                             void (*on_drain)(struct transport_reader *)) {
  transport->on_drain = on_drain;
}

void transport_read(struct transport *transport, struct transport_reader *reader) {
  transport->reader = reader;
  if (!reader) return;
  struct buffer early = transport->early;
  transport->early = (struct buffer){0};
  if (early.length) reader->on_data(reader, early.data, early.length);
  buffer_fini(&early);
  if (transport->end.code && transport->reader == reader) reader->on_end(reader, &transport->end);
}

void transport_close(struct transport *transport) {
  if (!transport) return;
  transport->closed = true;
  buffer_fini(&transport->early);
  buffer_fini(&transport->stderr_tail);
  transport->type->close(transport);
}
