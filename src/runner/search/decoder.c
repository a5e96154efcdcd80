#include "runner/search/decoder.h"

#include "runner/search/lines.h"
#include "runner/search/vector.h"
#include "workspace/utf8.h"

static uint32_t unit_at(const char *bytes, enum encoding encoding) {
  uint32_t first = (uint8_t)bytes[0], second = (uint8_t)bytes[1];
  return encoding == ENCODING_UTF16_LE ? second << 8 | first : first << 8 | second;
}

static bool has_zero_unit(const char *bytes, size_t length) {
  for (size_t at = 0; at + 1 < length; at += 2) {
    if (!bytes[at] && !bytes[at + 1]) return true;
  }
  return false;
}

static bool has_zero_byte(const char *bytes, size_t length) {
  const vector zero = {0};
  vector marks = zero;
  size_t at = 0;
  for (; length - at >= 2 * VECTOR_BYTES; at += 2 * VECTOR_BYTES) {
    marks |= vector_equal(vector_load(bytes + at), zero) |
             vector_equal(vector_load(bytes + at + VECTOR_BYTES), zero);
  }
  return vector_any(marks) || memchr(bytes + at, 0, length - at);
}

static bool is_wide(enum encoding encoding) {
  return encoding == ENCODING_UTF16_LE || encoding == ENCODING_UTF16_BE;
}

bool decoder_begin(struct decoder *decoder, struct buffer *bytes) {
  static const struct {
    const char *bytes;
    size_t length;
    enum encoding encoding;
  } marks[] = {
      {"\xEF\xBB\xBF", 3, ENCODING_UTF8},
      {"\xFF\xFE", 2, ENCODING_UTF16_LE},
      {"\xFE\xFF", 2, ENCODING_UTF16_BE},
      {"", 0, ENCODING_UNMARKED},
  };
  size_t i = 0;
  while (strncmp(buffer_string(bytes), marks[i].bytes, marks[i].length) != 0) i++;
  decoder->encoding = marks[i].encoding;
  decoder->has_judged_file = decoder->encoding != ENCODING_UNMARKED;
  decoder->file_is_legacy = decoder->is_mid_line = decoder->line_is_legacy = false;
  buffer_consume(bytes, marks[i].length);
  return !(is_wide(decoder->encoding) ? has_zero_unit : has_zero_byte)(buffer_string(bytes),
                                                                       bytes->length);
}

static bool is_surrogate(uint32_t unit, uint32_t first) {
  return unit >= first && unit < first + 0x400;
}

static size_t convert_utf16(enum encoding encoding, const char *bytes, size_t length,
                            struct buffer *text) {
  enum { HIGH = 0xD800, LOW = 0xDC00 };
  size_t at = 0;
  for (; length - at >= 2; at += 2) {
    uint32_t character = unit_at(bytes + at, encoding);
    if (is_surrogate(character, HIGH)) {
      if (length - at < 4) break;
      uint32_t low = unit_at(bytes + at + 2, encoding);
      if (is_surrogate(low, LOW)) {
        character = 0x10000 + ((character - HIGH) << 10) + (low - LOW);
        at += 2;
      }
    }
    bool is_alone = is_surrogate(character, HIGH) || is_surrogate(character, LOW);
    utf8_append(text, is_alone ? UTF8_REPLACEMENT : character);
  }
  return at;
}

/* Returns how much it took: all, but for a character that is cut off while `has_more`. */
static size_t convert_utf8(const char *bytes, size_t length, bool has_more, struct buffer *text) {
  if (has_more) length -= utf8_unfinished_length(bytes, length);
  for (size_t at = 0;; at++) {
    size_t valid = utf8_valid_length(bytes + at, length - at);
    buffer_append(text, bytes + at, valid);
    at += valid;
    if (at == length) return at;
    utf8_append(text, UTF8_REPLACEMENT);
  }
}

/* What a sample holds when it is read as UTF-8. */
struct tally {
  size_t invalid_bytes, characters; /* ASCII is not counted */
  bool has_long_character;          /* of three bytes or four, which legacy text seldom forms */
};

static struct tally tally_sample(const char *bytes, size_t length, bool has_more) {
  if (has_more || length > DECODER_SAMPLE_BYTES) {
    length = size_min(length, DECODER_SAMPLE_BYTES);
    length -= utf8_unfinished_length(bytes, length);
  }
  struct tally tally = {0};
  for (size_t at = 0; (at += utf8_ascii_length(bytes + at, length - at)) < length;) {
    uint32_t character;
    size_t size = utf8_decode(bytes + at, length - at, &character);
    tally.invalid_bytes += size == 0;
    tally.characters += size > 0;
    tally.has_long_character |= size > 2;
    at += size ? size : 1;
  }
  return tally;
}

static bool is_legacy_file(struct tally tally) {
  return tally.invalid_bytes > tally.characters + 1;
}

static bool is_legacy_line(const struct decoder *decoder, struct tally tally) {
  if (decoder->encoding != ENCODING_UNMARKED) return false;
  if (tally.invalid_bytes == 0 && tally.has_long_character) return false;
  return decoder->file_is_legacy || tally.invalid_bytes > tally.characters;
}

/* Takes a line, or as much of it as has come. */
static size_t convert_line(struct decoder *decoder, const char *bytes, size_t length,
                           bool has_more) {
  if (!decoder->is_mid_line)
    decoder->line_is_legacy = is_legacy_line(decoder, tally_sample(bytes, length, has_more));
  decoder->is_mid_line = has_more;
  struct buffer *text = &decoder->converted;
  if (!decoder->line_is_legacy) return convert_utf8(bytes, length, has_more, text);
  return legacy_decode(&decoder->legacy, bytes, length, has_more, decoder->watchdog, text);
}

static size_t convert_lines(struct decoder *decoder, const char *bytes, size_t length,
                            bool is_last) {
  const char *at = bytes, *end = bytes + length;
  while (at < end && watchdog_allows(decoder->watchdog)) {
    const char *ending = line_end(at, end);
    at += convert_line(decoder, at, (size_t)(ending - at), ending == end && !is_last);
    if (at < ending || ending == end) break;
    buffer_append(&decoder->converted, at++, 1);
  }
  return (size_t)(at - bytes);
}

/* A line waits for its end, or for enough of it to judge. */
static size_t ready_length(const struct decoder *decoder, const char *bytes, size_t length) {
  size_t whole = (size_t)(line_start(bytes, bytes + length) - bytes);
  bool is_judged = (whole == 0 && decoder->is_mid_line) || length - whole >= DECODER_SAMPLE_BYTES;
  return is_judged ? length : whole;
}

/* Puts the converted text in place of the `taken` bytes, and returns where it ends. */
static size_t splice(struct decoder *decoder, struct buffer *bytes, size_t start, size_t taken) {
  struct buffer *converted = &decoder->converted;
  size_t end = start + converted->length;
  buffer_append(converted, buffer_string(bytes) + start + taken, bytes->length - start - taken);
  buffer_truncate(bytes, start);
  buffer_append(bytes, converted->data, converted->length);
  buffer_truncate(converted, 0);
  return end;
}

size_t decoder_convert(struct decoder *decoder, struct buffer *bytes, size_t start, bool is_last) {
  const char *raw = buffer_string(bytes) + start;
  size_t length = bytes->length - start;
  if (is_wide(decoder->encoding)) {
    decoder->was_ascii = false;
    size_t taken = convert_utf16(decoder->encoding, raw, length, &decoder->converted);
    if (is_last && taken < length) utf8_append(&decoder->converted, UTF8_REPLACEMENT);
    return splice(decoder, bytes, start, is_last ? length : taken);
  }

  size_t ascii = utf8_ascii_length(raw, length);
  size_t unfinished = is_last ? 0 : utf8_unfinished_length(raw, length);
  bool is_valid = ascii + utf8_valid_length(raw + ascii, length - ascii) == length - unfinished;
  decoder->was_ascii = ascii == length;
  if (!decoder->has_judged_file && !is_valid)
    decoder->file_is_legacy = is_legacy_file(tally_sample(raw, length, !is_last));
  decoder->has_judged_file = true;

  size_t ready = is_last ? length : ready_length(decoder, raw, length);
  if (!is_valid || decoder->file_is_legacy || (decoder->is_mid_line && decoder->line_is_legacy))
    return splice(decoder, bytes, start, convert_lines(decoder, raw, ready, is_last));
  if (ready == 0) return start;
  decoder->line_is_legacy = false;
  decoder->is_mid_line = raw[ready - 1] != '\n' && raw[ready - 1] != '\r';
  return start + size_min(ready, length - unfinished);
}

void decoder_fini(struct decoder *decoder) {
  legacy_fini(&decoder->legacy);
  buffer_fini(&decoder->converted);
}
