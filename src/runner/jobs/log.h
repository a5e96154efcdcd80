/* A job's `log` file: the line `<head bytes> <omitted bytes>`, the head of its output, and then the
 * latest part. Output is appended until the file is full; then a shorter file replaces it. Either
 * is safe to read at any moment. It is missing until there is output. */
#pragma once

#include "runner/process/capture.h"
#include "workspace/os/folder.h"

enum { JOB_LOG_HEAD_BYTES = 32 * 1024, JOB_LOG_TAIL_BYTES = 224 * 1024 };

/* Set `file` to NO_HANDLE and leave the rest zero. */
struct log_writer {
  handle file;
  uint64_t saved;      /* how much of the output the file accounts for */
  size_t room;         /* how much more may be appended */
  uint64_t rewrite_at; /* the earliest time for a replacement */
};

void log_writer_fini(struct log_writer *);

/* Brings the file up to date with the capture, which has the limits above. A flood is saved only a
 * few times a second, unless `final`. Returns when to call again, or UINT64_MAX if all is saved. */
uint64_t job_log_save(struct log_writer *, const char *folder, const struct capture *, bool final);

/* The whole log, which borrows from `file`. A missing or damaged one is empty. */
struct excerpt job_log_read(const char *folder, struct buffer *file);
/* Appends up to `max_bytes` of unbroken output, and returns where they start: at the cursor, or
 * after the gap that it lies in. */
uint64_t job_log_read_part(const char *folder, uint64_t cursor, size_t max_bytes,
                           struct buffer *output);
