/* Copies a part of one open file to the end of another. */
#pragma once

#include "runner/request.h"
#include "workspace/os/folder.h"

struct span {
  handle file;
  uint64_t offset, length;
};

bool span_is_whole_file(struct span);
/* Returns 0 or an errno value: EAGAIN if the span cannot be read to its end, and ECANCELED once the
 * request, which may be NULL, is cancelled. It stops at the disk's floor. */
int copy_span(struct request *, struct span, handle to, bool is_repaid);
