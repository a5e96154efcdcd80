/* The system's table of GB18030. It is asked only for characters up to U+FFFF. */
#pragma once

#include <stdbool.h>

#include "core/buffer.h"

struct gb18030_table;

/* NULL if the system has none. */
struct gb18030_table *gb18030_table_open(void);
void gb18030_table_close(struct gb18030_table *);

/* Appends UTF-8 and returns how much it took. It stops at a character that is cut off, or at one
 * that is invalid, which `*is_invalid` then says. */
size_t gb18030_table_convert(struct gb18030_table *, const char *bytes, size_t length,
                             struct buffer *text, bool *is_invalid);
