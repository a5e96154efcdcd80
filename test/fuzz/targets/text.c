/* The decoder that search reads files with. The first byte picks the size of the blocks, and the
 * second the legacy encoding. Its text is always valid UTF-8, which PCRE2 is told not to check. It
 * does not depend on the blocks, keeps every line, and leaves valid UTF-8 as it is. */
#include "fuzz/support/fuzz.h"
#include "runner/search/decoder.h"
#include "runner/search/lines.h"
#include "workspace/utf8.h"

enum { MIN_BLOCK_BYTES = 8, MAX_GROWTH = 3 };

static bool always(void *context) {
  (void)context;
  return true;
}

/* A file is judged by its first block, so each run begins with the same one. False for a binary. */
static bool decode(struct decoder *decoder, struct input file, size_t first_bytes,
                   size_t block_bytes, struct buffer *text) {
  struct input block = input_take(&file, first_bytes);
  buffer_append(text, block.bytes, block.length);
  if (!decoder_begin(decoder, text)) return false;
  for (size_t start = 0;;) {
    size_t end = decoder_convert(decoder, text, start, file.length == 0);
    REQUIRE(start <= end && end <= text->length);
    REQUIRE(utf8_valid_length(buffer_string(text) + start, end - start) == end - start);
    REQUIRE(!decoder->was_ascii ||
            utf8_ascii_length(buffer_string(text) + start, end - start) == end - start);
    if (file.length == 0) {
      REQUIRE(end == text->length);
      return true;
    }
    start = end;
    block = input_take(&file, block_bytes);
    buffer_append(text, block.bytes, block.length);
  }
}

static uint64_t count_lines(const char *bytes, size_t length) {
  return length ? lines_count(bytes, bytes + length) : 0;
}

void fuzz(struct input file) {
  static const char *const names[] = {"gb18030", "big5",         "shift_jis",   "euc-jp",
                                      "euc-kr",  "windows-1252", "windows-1258"};
  size_t block_bytes = MIN_BLOCK_BYTES + input_below(&file, 256);
  struct decoder decoder = {.watchdog.ask = always};
  decoder.legacy.code_page = legacy_code_page(INPUT_ITEM(&file, names));
  struct buffer text = {0}, at_once = {0};
  if (decode(&decoder, file, block_bytes, block_bytes, &text)) {
    REQUIRE(decode(&decoder, file, block_bytes, file.length, &at_once));
    REQUIRE(buffer_equals(&text, at_once.data, at_once.length));
    REQUIRE(text.length <= MAX_GROWTH * file.length);
    if (decoder.encoding == ENCODING_UNMARKED) {
      REQUIRE(count_lines(text.data, text.length) == count_lines(file.bytes, file.length));
      REQUIRE(utf8_valid_length(file.bytes, file.length) < file.length ||
              buffer_equals(&text, file.bytes, file.length));
    }
  } else {
    REQUIRE(memchr(file.bytes, 0, file.length));
  }
  buffer_fini(&text);
  buffer_fini(&at_once);
  decoder_fini(&decoder);
}
