/* Reparse points, of which junctions and symbolic links are two kinds. It does no I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/buffer.h"

/* Whether an entry with this tag stands for another. One in OneDrive, say, is the file itself. */
bool reparse_is_link(uint32_t tag);
/* Where a reparse point's data leads, in our form. Returns 0 or an errno value: EINVAL if it is no
 * link, and EILSEQ if it cannot be followed. Release `*target` with free(). */
int reparse_read_target(const void *data, size_t length, char **target);
/* Appends the reparse data of a junction to a folder on a drive, such as "C:/a". */
void reparse_write_junction(struct buffer *, const char *target);
