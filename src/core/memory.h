/* Allocation that cannot fail. Every size that comes from outside is bounded before it gets here,
 * so running out means that the process itself is out of memory, and it aborts as V8 would. */
#pragma once

#include "core/attributes.h"

/* Zeroed. Release all of these with free(). */
void *memory_alloc(size_t size);
void *memory_resize(void *block, size_t size);

/* NULL stays NULL. */
char *string_copy(const char *text);
char *string_copy_n(const char *text, size_t length);
char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
