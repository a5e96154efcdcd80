/* The connection of a Docker exec: a reply's head, then frames. It opens only on a greeting, and
 * passes on exactly the payloads of stdout, which a plain reading of the whole input also gives. */
#include "backends/docker/exec_stream.h"
#include "core/bytes.h"
#include "fuzz/support/fuzz.h"
#include "fuzz/support/loop.h"
#include "fuzz/support/peer.h"
#include "net/head.h"
#include "wire/frame.h"

enum { HEADER_BYTES = 8 };

struct reading {
  struct peer connection;
  struct transport *transport;
  struct transport_reader reader;
  struct buffer output;
  unsigned ends;
};

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  struct reading *reading = container_of(reader, struct reading, reader);
  REQUIRE(reading->ends == 0);
  buffer_append(&reading->output, bytes, length);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  REQUIRE(cause->code);
  container_of(reader, struct reading, reader)->ends++;
}

static void on_opened(struct op *op, void *owner) {
  struct reading *reading = owner;
  REQUIRE(!op->error.code == (reading->transport != NULL));
  if (reading->transport) transport_read(reading->transport, &reading->reader);
}

static bool feed(void *context, const char *bytes, size_t length) {
  struct reading *reading = context;
  transport_deliver(&reading->connection.transport, bytes, length);
  loop_settle();
  return true;
}

/* Returns whether the marker is anywhere in the payloads. */
static bool read_plainly(struct input input, struct buffer *output) {
  struct http_head head = {0};
  input_take(&input, http_head_feed(&head, input.bytes, input.length));
  http_head_fini(&head);
  struct buffer all = {0};
  while (input.length >= HEADER_BYTES) {
    const char *header = input_take(&input, HEADER_BYTES).bytes;
    if (header[0] < 1 || header[0] > 3 || header[1] || header[2] || header[3]) break;
    struct input payload = input_take(&input, bytes_get_u32(header + 4));
    buffer_append(&all, payload.bytes, payload.length);
    if (header[0] == 1) buffer_append(output, payload.bytes, payload.length);
  }
  bool has_marker = memmem(buffer_string(&all), all.length, WIRE_MARKER, strlen(WIRE_MARKER));
  buffer_fini(&all);
  return has_marker;
}

static void check(struct input input, enum delivery delivery) {
  struct reading reading = {.reader = {on_data, on_end}};
  struct buffer request = {0}, expected = {0};
  struct transport *connection = peer_init(&reading.connection);
  op_start(exec_stream_open(loop_open(), connection, &request, &reading.transport), on_opened,
           &reading);
  input_deliver(input, delivery, feed, &reading);
  transport_end(connection, &(struct error){FAIL_UNREACHABLE, "net.lost", "cut"});
  loop_close();

  bool has_marker = read_plainly(input, &expected);
  if (reading.transport) {
    REQUIRE(has_marker && reading.ends == 1);
    REQUIRE(buffer_equals(&reading.output, expected.data, expected.length));
  }
  transport_close(reading.transport);
  REQUIRE(reading.connection.is_closed);
  buffer_fini(&reading.output);
  buffer_fini(&expected);
}

void fuzz(struct input input) {
  check(input, DELIVER_WHOLE);
  check(input, DELIVER_IN_PIECES);
}
