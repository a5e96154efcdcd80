/* What a pod prints in place of its loader. Only the runner's marker is a success, the link gets
 * all from the marker on, and the runner is sent at most once for each place. */
#include "backends/kubernetes/exec.h"
#include "backends/kubernetes/launch.h"
#include "fuzz/support/fuzz.h"
#include "fuzz/support/loop.h"
#include "fuzz/support/peer.h"
#include "wire/frame.h"

enum { PLACES = 2 };

static struct reading {
  struct peer pod;
  struct transport *transport;
  struct transport_reader reader;
  struct buffer output;
  unsigned uploads;
} reading;

static void on_written(struct peer *peer, const char *bytes, size_t length) {
  (void)peer;
  REQUIRE(++reading.uploads <= PLACES && length == strlen("runner") && *bytes == 'r');
}

/* In place of the real one. */
struct op *kubernetes_exec(struct provider *provider, const char *what, const char *pod,
                           const char *const *argv, struct transport **transport) {
  (void)what, (void)pod, (void)argv;
  *transport = peer_init(&reading.pod);
  return op_sleep(provider->driver, 1);
}

static void on_data(struct transport_reader *reader, const char *bytes, size_t length) {
  (void)reader;
  buffer_append(&reading.output, bytes, length);
}

static void on_end(struct transport_reader *reader, const struct error *cause) {
  (void)reader, (void)cause;
}

static void on_launched(struct op *op, void *owner) {
  (void)owner;
  REQUIRE(reading.transport ? !op->error.code : *op->error.reason);
  if (reading.transport) transport_read(reading.transport, &reading.reader);
}

static bool feed(void *context, const char *bytes, size_t length) {
  (void)context;
  transport_deliver(&reading.pod.transport, bytes, length);
  loop_settle();
  return true;
}

static void check(struct input input, enum delivery delivery) {
  static const struct backend backend = {.name = "kubernetes"};
  reading = (struct reading){.pod.on_written = on_written, .reader = {on_data, on_end}};
  struct runner_images runners = {0};
  runner_images_add(&runners, "linux-x64", "0123", "runner", strlen("runner"));
  struct provider *provider =
      provider_new(&backend, loop_open(), &runners, cJSON_CreateObject(), "i", "m");
  op_start(kubernetes_launch(provider, "pod", &reading.transport), on_launched, NULL);
  loop_advance(10);
  input_deliver(input, delivery, feed, NULL);
  transport_end(&reading.pod.transport, &(struct error){FAIL_UNREACHABLE, EXEC_ENDED, "exit 0"});
  loop_settle();
  provider_release(provider);
  loop_close();

  if (reading.transport) {
    size_t length = reading.output.length;
    REQUIRE(length >= strlen(WIRE_MARKER) && length <= input.length);
    REQUIRE(memcmp(reading.output.data, WIRE_MARKER, strlen(WIRE_MARKER)) == 0);
    REQUIRE(buffer_equals(&reading.output, input.bytes + input.length - length, length));
  }
  transport_close(reading.transport);
  REQUIRE(reading.pod.is_closed);
  buffer_fini(&reading.output);
  runner_images_fini(&runners);
}

void fuzz(struct input input) {
  check(input, DELIVER_WHOLE);
  check(input, DELIVER_IN_PIECES);
}
