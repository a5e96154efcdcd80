/* Failures on a path, worded for a model: "read a.txt: is a folder". All return false. */
#pragma once

#include "core/error.h"

/* Stands where an errno value would: the write would take a disk below its floor of free space. */
enum { PROBLEM_AT_FLOOR = 100000 };

/* What was asked. `path` is the caller's own spelling, so a message tells nothing new of the disk.
 */
struct subject {
  const char *verb;
  const char *path;
  struct error *error;
};

/* `reason` may be "". */
bool problem_say(const struct subject *, enum error_code, const char *reason, const char *cause);
/* For an errno value. */
bool problem_report(const struct subject *, int problem);
/* The cause that problem_report() would give. */
const char *problem_text(int problem);
