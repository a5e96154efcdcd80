#include "runner/search/decoder.h"

#include <string.h>

#include "runner/search/gb18030.h"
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

enum encoding decoder_detect(const char *bytes, size_t length, size_t *mark_length) {
  static const struct {
    const char *bytes;
    enum encoding encoding;
  } marks[] = {
      {"\xEF\xBB\xBF", ENCODING_UTF8}, {"\xFF\xFE", ENCODING_UTF16_LE},
      {"\xFE\xFF", ENCODING_UTF16_BE}, {"\x84\x31\x95\x33", ENCODING_GB18030},
      {"", ENCODING_UNMARKED},
  };
  size_t i = 0;
  while (strlen(marks[i].bytes) > length ||
         memcmp(bytes, marks[i].bytes, strlen(marks[i].bytes)) != 0)
    i++;
  *mark_length = strlen(marks[i].bytes);
  enum encoding encoding = marks[i].encoding;
  bool is_wide = encoding == ENCODING_UTF16_LE || encoding == ENCODING_UTF16_BE;
  bool has_nul = is_wide ? has_zero_unit(bytes, length) : memchr(bytes, 0, length) != NULL;
  return has_nul ? ENCODING_BINARY : encoding;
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

static size_t convert_utf8(const char *bytes, size_t length, bool is_last, struct buffer *text,
                           size_t *errors) {
  for (size_t at = 0;; at++) {
    size_t valid = utf8_valid_length(bytes + at, length - at);
    buffer_append(text, bytes + at, valid);
    at += valid;
    if (length - at < (is_last ? 1 : UTF8_MAX_BYTES)) return at;
    utf8_append(text, UTF8_REPLACEMENT);
    ++*errors;
  }
}

static bool ends_in_fragment(size_t left, bool is_last) {
  return is_last && left > 0 && left < UTF8_MAX_BYTES;
}

static bool is_letter(char byte) {
  return (byte >= 'A' && byte <= 'Z') || (byte >= 'a' && byte <= 'z');
}

static bool is_ascii(char byte) {
  return (uint8_t)byte < 0x80;
}

/* Windows-1252 mostly passes for GB18030, which would swallow the letter after each accent. But its
 * other bytes stand alone between letters, and those of Chinese mostly side by side. */
static bool is_western(const char *bytes, size_t length) {
  size_t accents = 0, pairs = 0;
  for (size_t at = 0; at + 1 < length; at++) {
    if (is_ascii(bytes[at])) continue;
    if (!is_ascii(bytes[at + 1])) {
      pairs++;
      at++;
    } else if (at > 0 && is_letter(bytes[at - 1]) && is_letter(bytes[at + 1])) {
      accents++;
    }
  }
  return accents > pairs;
}

/* The reading with fewer errors wins, so one stray byte does not hide a file's text. */
static size_t convert_unmarked(enum encoding *encoding, const char *bytes, size_t length,
                               bool is_last, struct buffer *text) {
  size_t start = text->length, errors = 0;
  size_t taken = convert_utf8(bytes, length, is_last, text, &errors);
  if (errors == 0 || is_western(bytes, length)) return taken;

  struct buffer other = {0};
  size_t other_errors = 0;
  size_t other_taken = gb18030_decode(bytes, length, &other, &other_errors);
  other_errors += ends_in_fragment(length - other_taken, is_last);
  if (other_errors < errors) {
    *encoding = ENCODING_GB18030;
    taken = other_taken;
    buffer_truncate(text, start);
    buffer_append(text, other.data, other.length);
  }
  buffer_fini(&other);
  return taken;
}

size_t decoder_convert(enum encoding *encoding, const char *bytes, size_t length, bool is_last,
                       struct buffer *text) {
  size_t taken, errors = 0;
  switch (*encoding) {
  case ENCODING_UNMARKED: taken = convert_unmarked(encoding, bytes, length, is_last, text); break;
  case ENCODING_GB18030: taken = gb18030_decode(bytes, length, text, &errors); break;
  case ENCODING_UTF16_LE:
  case ENCODING_UTF16_BE: taken = convert_utf16(*encoding, bytes, length, text); break;
  default: taken = convert_utf8(bytes, length, is_last, text, &errors); break;
  }
  if (!ends_in_fragment(length - taken, is_last)) return taken;
  utf8_append(text, UTF8_REPLACEMENT);
  return length;
}
