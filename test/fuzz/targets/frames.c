/* The frame decoder, as the runner feeds it. What it passes on encodes to the bytes that came,
 * however they were cut, and it holds less than one frame. */
#include "fuzz/support/fuzz.h"
#include "wire/frame.h"

struct reading {
  struct frame_decoder decoder;
  struct buffer encoded;
  struct error error;
};

static bool on_frame(void *context, const struct frame *frame) {
  frame_encode(&((struct reading *)context)->encoded, frame); /* which asserts the type's limits */
  return true;
}

static bool feed(void *context, const char *bytes, size_t length) {
  struct reading *reading = context;
  bool going = frame_decode(&reading->decoder, bytes, length, on_frame, reading, &reading->error);
  REQUIRE(going == !reading->error.code);
  REQUIRE(reading->decoder.partial.length < WIRE_HEADER_BYTES + WIRE_MAX_JSON);
  return going;
}

/* Returns how many bytes made whole frames. */
static size_t read_frames(struct input input, enum delivery delivery, bool *is_valid) {
  struct reading reading = {0};
  *is_valid = input_deliver(input, delivery, feed, &reading);
  size_t used = reading.encoded.length;
  REQUIRE(used <= input.length && buffer_equals(&reading.encoded, input.bytes, used));
  if (*is_valid) {
    REQUIRE(buffer_equals(&reading.decoder.partial, input.bytes + used, input.length - used));
  }
  frame_decoder_fini(&reading.decoder);
  buffer_fini(&reading.encoded);
  return used;
}

void fuzz(struct input input) {
  bool is_valid_whole, is_valid_in_pieces;
  size_t used = read_frames(input, DELIVER_WHOLE, &is_valid_whole);
  REQUIRE(read_frames(input, DELIVER_IN_PIECES, &is_valid_in_pieces) == used);
  REQUIRE(is_valid_whole == is_valid_in_pieces);
}
