/* Turns the bytes of one text file after another into valid UTF-8, where they lie. It does no I/O.
 * Without a byte order mark each line is judged alone, by the same rule as in js/text/encoding.js:
 *
 *   1. Valid UTF-8 with a character of three or four bytes is UTF-8.
 *   2. Any other line is legacy text if it has more invalid bytes than characters beyond ASCII, or
 *      if the file's sample has at least two more.
 *   3. The rest is UTF-8. So a very short legacy file can pass for it. */
#pragma once

#include "runner/search/legacy.h"

/* How much of a file, and of a line, decides its encoding. */
enum { DECODER_SAMPLE_BYTES = 64 * 1024 };

enum encoding {
  ENCODING_UNMARKED, /* each line is UTF-8 or legacy */
  ENCODING_UTF8,
  ENCODING_UTF16_LE,
  ENCODING_UTF16_BE,
};

/* Fill in `watchdog` and the code page of `legacy`, and zero the rest. */
struct decoder {
  struct watchdog watchdog;
  struct legacy legacy;
  bool was_ascii; /* all that the last conversion took */

  enum encoding encoding;
  bool has_judged_file, file_is_legacy, is_mid_line, line_is_legacy;
  struct buffer converted;
};

/* Starts on a file, given its sample, and drops its byte order mark. False for a binary file. */
bool decoder_begin(struct decoder *, struct buffer *bytes);
/* Converts the bytes from `start` on, with U+FFFD for what is invalid, and returns where the text
 * ends. Less than a sample stays behind it, for the caller to add to, and nothing with `is_last`.
 * After an interruption more may stay, and the file cannot be continued. */
size_t decoder_convert(struct decoder *, struct buffer *bytes, size_t start, bool is_last);
void decoder_fini(struct decoder *);
