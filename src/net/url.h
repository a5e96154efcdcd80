#pragma once

#include "core/buffer.h"

/* Appends text as one path segment or query value, percent-encoded. */
void url_append_escaped(struct buffer *url, const char *text);
