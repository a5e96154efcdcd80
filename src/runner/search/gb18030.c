/* Systems' tables need help with the four-byte forms. musl's gets those above U+FFFF wrong, does
 * not refuse all invalid ones, and takes about half a millisecond for each of the rest. */
#include "runner/search/gb18030.h"

#include "runner/search/os/gb18030_table.h"
#include "workspace/utf8.h"

enum {
  LONG_FORM_BYTES = 4,
  BASIC_FORMS = 39420,          /* the first ones, which stand for characters up to U+FFFF */
  FIRST_SUPPLEMENTARY = 189000, /* U+10000; the others follow in order */
  SUPPLEMENTARY_FORMS = 0x100000,
  MAX_BASIC_FORMS_PER_CALL = 64,
};

struct conversion {
  struct gb18030_table *table;
  struct buffer *text;
  size_t errors;
};

static bool is_lead(char byte) {
  return (uint8_t)byte >= 0x81 && (uint8_t)byte <= 0xFE;
}

static bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

static bool is_half_of_long_form(const char *at) {
  return is_lead(at[0]) && is_digit(at[1]);
}

static uint32_t long_form_number(const char *at) {
  const uint8_t *bytes = (const uint8_t *)at;
  uint32_t row = (bytes[0] - 0x81U) * 10 + (bytes[1] - '0');
  return (row * 126 + (bytes[2] - 0x81U)) * 10 + (bytes[3] - '0');
}

/* How much comes before what starts like a four-byte form. */
static size_t run_length(const char *bytes, size_t length) {
  size_t at = 0;
  while (at + LONG_FORM_BYTES <= length) {
    if (is_half_of_long_form(bytes + at)) return at;
    at += is_lead(bytes[at]) && is_lead(bytes[at + 1]) ? 2 : 1;
  }
  return length;
}

static void add_error(struct conversion *conversion) {
  utf8_append(conversion->text, UTF8_REPLACEMENT);
  conversion->errors++;
}

/* Returns how much it took: all but a character that is cut off. */
static size_t convert(struct conversion *conversion, const char *bytes, size_t length) {
  size_t at = 0;
  for (bool is_invalid = true; at < length && is_invalid; at += is_invalid) {
    at += gb18030_table_convert(conversion->table, bytes + at, length - at, conversion->text,
                                &is_invalid);
    if (is_invalid) add_error(conversion);
  }
  return at;
}

static size_t convert_all(struct conversion *conversion, const char *bytes, size_t length) {
  size_t at = 0;
  for (size_t basic_forms = 0; basic_forms < MAX_BASIC_FORMS_PER_CALL;) {
    size_t end = at + run_length(bytes + at, length - at);
    at += convert(conversion, bytes + at, end - at);
    if (end == length) break;
    if (at < end) add_error(conversion);
    if (!is_half_of_long_form(bytes + end + 2)) {
      add_error(conversion);
      at = end + 1;
      continue;
    }

    uint32_t number = long_form_number(bytes + end);
    basic_forms += number < BASIC_FORMS;
    if (number < BASIC_FORMS)
      (void)convert(conversion, bytes + end, LONG_FORM_BYTES);
    else if (number >= FIRST_SUPPLEMENTARY && number < FIRST_SUPPLEMENTARY + SUPPLEMENTARY_FORMS)
      utf8_append(conversion->text, 0x10000 + number - FIRST_SUPPLEMENTARY);
    else
      add_error(conversion);
    at = end + LONG_FORM_BYTES;
  }
  return at;
}

size_t gb18030_decode(const char *bytes, size_t length, struct buffer *text, size_t *errors) {
  struct conversion conversion = {.table = gb18030_table_open(), .text = text};
  if (!conversion.table) {
    *errors += length;
    return length;
  }
  size_t taken = convert_all(&conversion, bytes, length);
  gb18030_table_close(conversion.table);
  *errors += conversion.errors;
  return taken;
}
