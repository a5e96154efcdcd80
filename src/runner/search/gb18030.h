#pragma once

#include "core/buffer.h"

/* Appends the UTF-8 of GB18030 text, with U+FFFD for each byte that is invalid, and counts those in
 * `*errors`. Returns how much it took. It leaves a character that is cut off at the end, and it
 * stops early rather than take long. */
size_t gb18030_decode(const char *bytes, size_t length, struct buffer *text, size_t *errors);
