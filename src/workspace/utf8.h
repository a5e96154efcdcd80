/* Strict UTF-8: no overlong form, no surrogate and nothing past U+10FFFF. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"

enum { UTF8_MAX_BYTES = 4, UTF8_REPLACEMENT = 0xFFFD };

/* The size of the character that starts here, or 0 if it is invalid or incomplete. */
size_t utf8_decode(const char *bytes, size_t length, uint32_t *character);
/* How many of the leading bytes are ASCII. */
size_t utf8_ascii_length(const char *bytes, size_t length);
/* How many of the leading bytes are whole, valid characters. */
size_t utf8_valid_length(const char *bytes, size_t length);
void utf8_append(struct buffer *, uint32_t character);
/* In valid text, the start of the character that holds the byte at `offset`. */
size_t utf8_start_of(const char *text, size_t offset);
/* How many of the last bytes start a character that is not complete. */
size_t utf8_unfinished_length(const char *bytes, size_t length);
/* How many of the first bytes end a character that began earlier. */
size_t utf8_stray_length(const char *bytes, size_t length);
