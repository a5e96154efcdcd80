#pragma once

#include "core/buffer.h"
#include "runner/search/lines.h"

/* Replaces the contents with the line, or with 300 characters of it around the offset `match`. An
 * ellipsis marks each cut, and a space stands for a NUL. */
void excerpt_make(struct buffer *excerpt, const struct line *, size_t match);
