#include "runner/disk/copy.h"

#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"

enum { CHUNK_BYTES = 256 * 1024 };

bool span_is_whole_file(struct span span) {
  struct entry entry;
  return span.offset == 0 && !handle_stat(span.file, &entry) && entry.size == span.length;
}

int copy_span(struct request *request, struct span span, handle to, bool is_repaid) {
  size_t space = span.length < CHUNK_BYTES ? (size_t)span.length : CHUNK_BYTES;
  char *chunk = memory_resize(NULL, space + 1);
  int problem = 0;
  for (uint64_t done = 0; !problem && done < span.length; done += space) {
    size_t wanted = span.length - done < space ? (size_t)(span.length - done) : space, length;
    if (request && !request_check(request))
      problem = ECANCELED;
    else if (file_read(span.file, span.offset + done, chunk, wanted, &length) || length < wanted)
      problem = EAGAIN;
    else
      problem = floor_write(to, chunk, length, is_repaid);
  }
  free(chunk);
  return problem;
}
