/* The connection of a Kubernetes exec: a reply's head, then WebSocket frames. It passes on exactly
 * the bytes of stdout and answers exactly the pings that a plain reading of the whole input gives,
 * and queues no answer for a peer that does not read. */
#include "backends/kubernetes/exec_stream.h"
#include "fuzz/support/fuzz.h"
#include "fuzz/support/loop.h"
#include "fuzz/support/peer.h"

enum { BINARY = 2, PING = 9, PONG = 10, FINAL = 0x80, MAX_REFUSAL_BYTES = 16 * 1024 };

struct seen {
  struct buffer output, pings; /* each ping is its length and its payload */
};

struct reading {
  struct peer connection;
  struct transport *transport;
  struct transport_reader reader;
  struct http_reply refusal;
  struct seen seen;
  unsigned ends;
};

static void on_written(struct peer *peer, const char *bytes, size_t length) {
  struct buffer *pings = &container_of(peer, struct reading, connection)->seen.pings;
  char size = (char)(bytes[1] & 0x7f);
  REQUIRE((uint8_t)bytes[0] == (FINAL | PONG) && bytes[1] & 0x80 && length == 6 + (size_t)size);
  buffer_append(pings, &size, 1);
  for (int i = 0; i < size; i++)
    buffer_append(pings, &(char){(char)(bytes[6 + i] ^ bytes[2 + i % 4])}, 1);
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct reading *reading = container_of(reader, struct reading, reader);
  REQUIRE(reading->ends == 0);
  buffer_append(&reading->seen.output, bytes, length);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  struct reading *reading = container_of(reader, struct reading, reader);
  REQUIRE(cause->code && *cause->reason);
  int code = kubernetes_stream_exit_code(reading->transport);
  if (strcmp(cause->reason, EXEC_ENDED) == 0) REQUIRE(code >= 0 && code <= UINT8_MAX);
  reading->ends++;
}

static void on_opened(struct op *op, void *owner) {
  struct reading *reading = owner;
  REQUIRE(!!op->error.code + !!reading->transport + !!reading->refusal.head.status == 1);
  REQUIRE(reading->refusal.body.length <= MAX_REFUSAL_BYTES);
  if (reading->transport) transport_read(reading->transport, &reading->reader);
}

static bool feed(void *context, const char *bytes, size_t length) {
  struct reading *reading = context;
  transport_deliver(&reading->connection.transport, bytes, length);
  loop_settle();
  return true;
}

/* Returns false at a header that is cut short or masked. */
static bool take_header(struct input *input, unsigned *first, uint64_t *length) {
  if (input->length < 2) return false;
  *first = input_below(input, 256);
  *length = input_below(input, 256);
  size_t extra = *length == 126 ? 2 : *length == 127 ? 8 : 0;
  if (*length > 127 || input->length < extra) return false;
  if (extra) *length = 0;
  while (extra--) *length = *length << 8 | input_below(input, 256);
  return true;
}

static void read_plainly(struct input input, struct seen *seen) {
  unsigned first, channel = 0;
  uint64_t length, message_bytes = 0;
  bool in_message = false;
  while (take_header(&input, &first, &length)) {
    if (first == (FINAL | PING) || first == (FINAL | PONG)) {
      if (length > WEBSOCKET_MAX_CONTROL_BYTES || length > input.length) return;
      struct input payload = input_take(&input, length);
      if (first == (FINAL | PONG)) continue;
      buffer_append(&seen->pings, &(char){(char)length}, 1);
      buffer_append(&seen->pings, payload.bytes, payload.length);
      continue;
    }
    if ((first & ~FINAL) != (in_message ? 0 : BINARY)) return;
    if (!in_message) message_bytes = 0;
    if (length > WEBSOCKET_MAX_MESSAGE_BYTES - message_bytes) return;
    struct input payload = input_take(&input, length);
    if (message_bytes == 0 && payload.length > 0) {
      channel = input_below(&payload, 256);
      if (channel < 1 || channel > 3) return;
    }
    if (channel == 1) buffer_append(&seen->output, payload.bytes, payload.length);
    message_bytes += length;
    in_message = !(first & FINAL);
  }
}

static void check(struct input input, enum delivery delivery, size_t backlog) {
  static const struct websocket_offer offer = {"the sample nonce", "v4"};
  struct reading reading = {.reader = {on_data, on_end}};
  struct buffer request = {0};
  struct transport *connection = peer_init(&reading.connection);
  op_start(kubernetes_stream_open(loop_open(), connection, &request, &offer, &reading.refusal,
                                  &reading.transport),
           on_opened, &reading);
  reading.connection.on_written = on_written;
  reading.connection.backlog = backlog;
  input_deliver(input, delivery, feed, &reading);
  transport_end(connection, &(struct error){FAIL_UNREACHABLE, "net.lost", "cut"});
  loop_close();

  struct seen expected = {0};
  if (reading.transport) {
    struct http_head head = {0};
    input_take(&input, http_head_feed(&head, input.bytes, input.length));
    REQUIRE(head.status == 101 && reading.ends == 1);
    http_head_fini(&head);
    read_plainly(input, &expected);
  }
  REQUIRE(buffer_equals(&reading.seen.output, expected.output.data, expected.output.length));
  REQUIRE(
      buffer_equals(&reading.seen.pings, expected.pings.data, backlog ? 0 : expected.pings.length));
  transport_close(reading.transport);
  REQUIRE(reading.connection.is_closed);
  http_reply_fini(&reading.refusal);
  struct buffer *buffers[] = {&reading.seen.output, &reading.seen.pings, &expected.output,
                              &expected.pings};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_fini(buffers[i]);
}

void fuzz(struct input input) {
  check(input, DELIVER_WHOLE, 0);
  check(input, DELIVER_IN_PIECES, 0);
  check(input, DELIVER_WHOLE, SIZE_MAX);
}
