/* Turns the bytes of one text file after another into valid UTF-8, where they lie. It does no I/O.
 * docs/tools.md gives the rule for a file without a byte order mark, which js/text/ follows too. */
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

/* Fill in `patience` and the code page of `legacy`, and zero the rest. */
struct decoder {
  struct patience patience;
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
