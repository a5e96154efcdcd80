/* The decoder that search reads files with, in blocks of a size that the first byte picks. Its text
 * is always valid UTF-8, which PCRE2 is told not to check. It always moves on, and leaves valid
 * UTF-8 as it is. */
#include "fuzz/support/fuzz.h"
#include "runner/search/decoder.h"
#include "workspace/utf8.h"

enum { MIN_BLOCK_BYTES = 8, MAX_GROWTH = 3 };

static void decode(struct input file, enum encoding encoding, size_t block_bytes,
                   struct buffer *text) {
  while (file.length > 0) {
    size_t length = size_min(file.length, block_bytes), start = text->length;
    char *block = memcpy(memory_alloc(length), file.bytes, length);
    size_t taken = decoder_convert(&encoding, block, length, length == file.length, text);
    free(block);
    size_t made = text->length - start;
    REQUIRE(taken > 0 && taken <= length && made <= MAX_GROWTH * taken);
    REQUIRE(utf8_valid_length(buffer_string(text) + start, made) == made);
    input_take(&file, taken);
  }
}

void fuzz(struct input file) {
  size_t block_bytes = MIN_BLOCK_BYTES + input_below(&file, 256), mark_length;
  enum encoding encoding = decoder_detect(file.bytes, file.length, &mark_length);
  REQUIRE(mark_length <= file.length);
  if (encoding == ENCODING_BINARY) {
    REQUIRE(memchr(file.bytes, 0, file.length));
    return;
  }
  input_take(&file, mark_length);

  struct buffer text = {0}, at_once = {0};
  decode(file, encoding, block_bytes, &text);
  if (encoding != ENCODING_UNMARKED && encoding != ENCODING_GB18030) {
    decode(file, encoding, file.length, &at_once);
    REQUIRE(buffer_equals(&text, at_once.data, at_once.length));
  }
  bool may_be_utf8 = encoding == ENCODING_UNMARKED || encoding == ENCODING_UTF8;
  if (may_be_utf8 && utf8_valid_length(file.bytes, file.length) == file.length) {
    REQUIRE(buffer_equals(&text, file.bytes, file.length));
  }
  buffer_fini(&text);
  buffer_fini(&at_once);
}
