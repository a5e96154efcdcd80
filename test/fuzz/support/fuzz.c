#include "fuzz/support/fuzz.h"

#include <stdio.h>

enum { SMALL_PIECES = 64, MAX_SMALL_PIECE_BYTES = 13, LARGE_PIECE_BYTES = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  fuzz((struct input){(const char *)bytes, length});
  return 0;
}

void fuzz_fail(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
  abort();
}

void fuzz_unreachable(void) {
  REQUIRE(false);
}

struct input input_take(struct input *input, size_t length) {
  struct input taken = {input->bytes, size_min(length, input->length)};
  input->bytes += taken.length;
  input->length -= taken.length;
  return taken;
}

unsigned input_below(struct input *input, unsigned limit) {
  struct input byte = input_take(input, 1);
  return byte.length ? (uint8_t)*byte.bytes % limit : 0;
}

struct input input_field(struct input *input, char separator) {
  const char *end = memchr(input->bytes, separator, input->length);
  struct input field = input_take(input, end ? (size_t)(end - input->bytes) : input->length);
  input_take(input, 1);
  return field;
}

char *input_line(struct input *input) {
  struct input line = input_field(input, '\n');
  return string_copy_n(line.bytes, strnlen(line.bytes, line.length));
}

bool input_deliver(struct input input, enum delivery delivery, piece_handler *handler,
                   void *context) {
  bool going = true;
  for (unsigned count = 0; going && input.length > 0; count++) {
    size_t limit = count < SMALL_PIECES ? MAX_SMALL_PIECE_BYTES : LARGE_PIECE_BYTES;
    size_t size = 1 + ((uint8_t)*input.bytes + input.length * 7) % limit;
    struct input piece = input_take(&input, delivery == DELIVER_WHOLE ? input.length : size);
    char *copy = memcpy(memory_alloc(piece.length), piece.bytes, piece.length);
    going = handler(context, copy, piece.length);
    free(copy);
  }
  return going;
}

bool buffer_equals(const struct buffer *buffer, const void *bytes, size_t length) {
  return buffer->length == length && (length == 0 || memcmp(buffer->data, bytes, length) == 0);
}

bool is_made_of(const char *text, const char *alphabet) {
  return text[strspn(text, alphabet)] == '\0';
}
