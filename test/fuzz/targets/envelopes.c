/* Connect envelopes. Their events are alike however the bytes are cut, none follows the end, and
 * any bytes survive the way to envd's base64 and back. */
#include "backends/e2b/formats/events.h"
#include "core/json.h"
#include "fuzz/support/fuzz.h"

struct reading {
  struct event_decoder decoder;
  struct buffer events, output;
  bool has_ended;
};

static void on_event(struct event_decoder *decoder, const struct process_event *event) {
  struct reading *reading = container_of(decoder, struct reading, decoder);
  REQUIRE(!reading->has_ended && event->length <= ENVELOPE_MAX_BYTES);
  REQUIRE((event->type == PROCESS_STARTED) == (event->pid != 0));
  reading->has_ended = event->type == PROCESS_ENDED;
  buffer_printf(&reading->events, "%d %u %zu,", event->type, event->pid, event->length);
  buffer_append(&reading->output, event->bytes, event->length);
}

static bool feed(void *context, const char *bytes, size_t length) {
  struct reading *reading = context;
  struct error error = {0};
  bool going = event_decode(&reading->decoder, bytes, length, &error);
  REQUIRE(going == !error.code);
  REQUIRE(reading->decoder.envelope.length < ENVELOPE_HEADER_BYTES + ENVELOPE_MAX_BYTES);
  return going;
}

static void reading_fini(struct reading *reading) {
  event_decoder_fini(&reading->decoder);
  buffer_fini(&reading->events);
  buffer_fini(&reading->output);
}

static void check_cuts(struct input input) {
  struct reading whole = {.decoder.on_event = on_event}, cut = whole;
  bool is_valid = input_deliver(input, DELIVER_WHOLE, feed, &whole);
  REQUIRE(input_deliver(input, DELIVER_IN_PIECES, feed, &cut) == is_valid);
  REQUIRE(buffer_equals(&whole.events, cut.events.data, cut.events.length));
  REQUIRE(buffer_equals(&whole.output, cut.output.data, cut.output.length));
  reading_fini(&whole);
  reading_fini(&cut);
}

static void check_enveloped(const char *json, struct reading *reading) {
  struct buffer envelope = {0};
  envelope_append(&envelope, json);
  feed(reading, envelope.data, envelope.length);
  buffer_fini(&envelope);
}

static void check_round_trip(struct input input) {
  struct buffer body = {0};
  input_append(&body, 1, input.bytes, input.length);
  cJSON *sent = cJSON_Parse(body.data);
  const char *base64 = json_string(json_member(sent, "input"), "stdin", NULL);
  REQUIRE(base64);
  char *event = string_format("{\"event\":{\"data\":{\"stdout\":\"%s\"}}}", base64);
  struct reading reading = {.decoder.on_event = on_event};
  check_enveloped(event, &reading);
  REQUIRE(buffer_equals(&reading.output, input.bytes, input.length));
  reading_fini(&reading);
  free(event);
  cJSON_Delete(sent);
  buffer_fini(&body);
}

void fuzz(struct input input) {
  check_cuts(input);
  check_round_trip(input);

  /* With a true length before it, a mutated message gets past the header. */
  struct reading reading = {.decoder.on_event = on_event};
  char *json = input_line(&input);
  check_enveloped(json, &reading);
  reading_fini(&reading);
  free(json);
}
