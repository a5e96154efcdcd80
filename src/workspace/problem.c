#include "workspace/problem.h"

#include <errno.h>
#include <string.h>

#include "workspace/utf8.h"

/* A longer path loses its middle, so that the cause always fits in the message. */
enum { SHOWN_HEAD_BYTES = 100, SHOWN_TAIL_BYTES = 200 };

static const struct wording {
  int problem;
  enum error_code code;
  const char *reason, *text;
} wordings[] = {
    {ENOENT, FAIL_NOT_FOUND, "", "no such file or folder"},
    {ENOTDIR, FAIL_INVALID, "", "a part of the path is not a folder"},
    {EISDIR, FAIL_INVALID, "file.is-folder", "is a folder"},
    {EEXIST, FAIL_INVALID, "file.exists", "already exists"},
    {ENOTEMPTY, FAIL_INVALID, "file.not-empty", "is a folder that is not empty"},
    {ELOOP, FAIL_INVALID, "", "too many links, or a loop of them"},
    {ENAMETOOLONG, FAIL_INVALID, "", "the path or a name in it is too long"},
    {EILSEQ, FAIL_INVALID, "", "the name is not valid on this system"},
    {EACCES, FAIL_DENIED, "", "permission denied"},
    {EPERM, FAIL_DENIED, "", "the system does not permit it"},
    {EROFS, FAIL_DENIED, "", "the file system is read-only"},
    {ENOSPC, FAIL_IO, "file.no-space", "the disk is full"},
    {PROBLEM_AT_FLOOR, FAIL_IO, "file.no-space",
     "the disk is nearly full, and its last 5% (at most 1 GiB) is kept free; removing still works"},
    {EFBIG, FAIL_LIMIT, "", "the file is larger than the system allows"},
    {EBUSY, FAIL_IO, "", "is in use, or is a mount point"},
    {EAGAIN, FAIL_IO, "file.changed", "the path changed meanwhile"},
};

static const struct wording *wording_of(int problem) {
  for (size_t i = 0; i < COUNT_OF(wordings); i++) {
    if (wordings[i].problem == problem) return &wordings[i];
  }
  return NULL;
}

bool problem_say(const struct subject *subject, enum error_code code, const char *reason,
                 const char *cause) {
  const char *path = *subject->path ? subject->path : ".";
  size_t length = strlen(path), head = length, tail = length;
  if (length > SHOWN_HEAD_BYTES + SHOWN_TAIL_BYTES) {
    head = utf8_start_of(path, SHOWN_HEAD_BYTES);
    tail = utf8_start_of(path, length - SHOWN_TAIL_BYTES);
  }
  return error_set_reason(subject->error, code, reason, "%s %.*s%s%s: %s", subject->verb, (int)head,
                          path, head < tail ? "..." : "", path + tail, cause);
}

const char *problem_text(int problem) {
  const struct wording *wording = wording_of(problem);
  return wording ? wording->text : strerror(problem);
}

bool problem_report(const struct subject *subject, int problem) {
  const struct wording *wording = wording_of(problem);
  if (wording) return problem_say(subject, wording->code, wording->reason, wording->text);
  return problem_say(subject, FAIL_IO, "", problem_text(problem));
}
