/* Turns the bytes of a text file into valid UTF-8, block by block. It does no I/O. */
#pragma once

#include <stdbool.h>

#include "core/buffer.h"

enum encoding {
  ENCODING_BINARY,
  ENCODING_UNMARKED, /* UTF-8, until a block reads better as GB18030 */
  ENCODING_UTF8,
  ENCODING_UTF16_LE,
  ENCODING_UTF16_BE,
  ENCODING_GB18030,
};

/* Judges by a file's first block, and gives the size of its byte order mark. */
enum encoding decoder_detect(const char *bytes, size_t length, size_t *mark_length);

/* Appends the text, with U+FFFD for what is invalid, and may settle an unmarked encoding. Returns
 * how much it took: the caller offers the rest again. */
size_t decoder_convert(enum encoding *, const char *bytes, size_t length, bool is_last,
                       struct buffer *text);
