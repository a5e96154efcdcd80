/* The system's table converts each character. It is given one at a time, since libraries differ in
 * how much they swallow after an error, and musl takes up to half a millisecond for a rare one. */
#include "runner/search/legacy.h"

#include <stdint.h>
#include <string.h>

#include "runner/search/os/charset.h"
#include "workspace/utf8.h"

enum {
  PAGE_SHIFT_JIS = 932,
  PAGE_EUC_KR = 949,
  PAGE_BIG5 = 950,
  PAGE_EUC_JP = 20932,
  PAGE_GB18030 = 54936,
};

enum {
  CHARACTERS_PER_QUESTION = 64,
  /* GB18030's four-byte forms. musl gets those above U+FFFF wrong, and takes invalid ones. */
  LONG_FORM_BYTES = 4,
  BASIC_FORMS = 39420,          /* the first ones, which stand for characters up to U+FFFF */
  FIRST_SUPPLEMENTARY = 189000, /* U+10000; the others follow in order */
  SUPPLEMENTARY_FORMS = 0x100000,
};

unsigned legacy_code_page(const char *name) {
  static const struct {
    const char *name;
    unsigned code_page;
  } encodings[] = {
      {"gb18030", PAGE_GB18030}, {"big5", PAGE_BIG5},    {"shift_jis", PAGE_SHIFT_JIS},
      {"euc-kr", PAGE_EUC_KR},   {"windows-874", 874},   {"windows-1250", 1250},
      {"windows-1251", 1251},    {"windows-1252", 1252}, {"windows-1253", 1253},
      {"windows-1254", 1254},    {"windows-1255", 1255}, {"windows-1256", 1256},
      {"windows-1257", 1257},    {"windows-1258", 1258}, {"euc-jp", PAGE_EUC_JP},
      {"iso-8859-2", 28592},     {"iso-8859-15", 28605}, {"koi8-r", 20866},
  };
  for (size_t i = 0; i < COUNT_OF(encodings); i++) {
    if (strcmp(name, encodings[i].name) == 0) return encodings[i].code_page;
  }
  return 0;
}

static bool is_lead(unsigned code_page, uint8_t byte) {
  if (byte < 0x81 || byte > 0xFE) return false;
  if (code_page == PAGE_SHIFT_JIS) return byte <= 0x9F || (byte >= 0xE0 && byte <= 0xFC);
  if (code_page == PAGE_EUC_JP) return byte >= 0xA1 || byte == 0x8E || byte == 0x8F;
  return code_page == PAGE_GB18030 || code_page == PAGE_BIG5 || code_page == PAGE_EUC_KR;
}

static bool is_half_of_long_form(const uint8_t *at) {
  return is_lead(PAGE_GB18030, at[0]) && at[1] >= '0' && at[1] <= '9';
}

/* By the first two bytes. It may be more than `length`. */
static size_t character_size(unsigned code_page, const uint8_t *at, size_t length) {
  if (!is_lead(code_page, at[0])) return 1;
  if (code_page == PAGE_EUC_JP && at[0] == 0x8F) return 3;
  return code_page == PAGE_GB18030 && length > 1 && is_half_of_long_form(at) ? LONG_FORM_BYTES : 2;
}

static bool convert(struct legacy *legacy, const uint8_t *at, size_t size, struct buffer *text) {
  if (!legacy->has_looked_for_charset) legacy->charset = charset_open(legacy->code_page);
  legacy->has_looked_for_charset = true;
  return legacy->charset && charset_convert(legacy->charset, (const char *)at, size, text);
}

static bool convert_long_form(struct legacy *legacy, const uint8_t *at, struct buffer *text) {
  uint32_t row = (at[0] - 0x81U) * 10 + (at[1] - '0');
  uint32_t number = (row * 126 + (at[2] - 0x81U)) * 10 + (at[3] - '0');
  if (number < BASIC_FORMS) return convert(legacy, at, LONG_FORM_BYTES, text);
  bool is_valid = number - FIRST_SUPPLEMENTARY < SUPPLEMENTARY_FORMS;
  if (is_valid) utf8_append(text, 0x10000 + number - FIRST_SUPPLEMENTARY);
  return is_valid;
}

/* Returns how much it took. ASCII after a stray lead byte is left to stand for itself. */
static size_t decode_character(struct legacy *legacy, const uint8_t *at, size_t size,
                               struct buffer *text) {
  if (size != LONG_FORM_BYTES) {
    if (convert(legacy, at, size, text)) return size;
    if (at[size - 1] < 0x80 || at[size / 2] < 0x80) size = 1;
  } else if (!is_half_of_long_form(at + 2)) {
    size = 1;
  } else if (convert_long_form(legacy, at, text)) {
    return size;
  }
  utf8_append(text, UTF8_REPLACEMENT);
  return size;
}

size_t legacy_decode(struct legacy *legacy, const char *bytes, size_t length, bool has_more,
                     struct watchdog watchdog, struct buffer *text) {
  for (size_t at = 0, count = 1;; count++) {
    size_t ascii = utf8_ascii_length(bytes + at, length - at);
    buffer_append(text, bytes + at, ascii);
    at += ascii;
    if (at == length || (count % CHARACTERS_PER_QUESTION == 0 && !watchdog_allows(watchdog)))
      return at;
    const uint8_t *character = (const uint8_t *)bytes + at;
    size_t size = character_size(legacy->code_page, character, length - at);
    if (size > length - at && has_more) return at;
    at += decode_character(legacy, character, size > length - at ? 1 : size, text);
  }
}

void legacy_fini(struct legacy *legacy) {
  charset_close(legacy->charset);
}
