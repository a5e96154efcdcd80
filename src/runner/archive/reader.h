/* Takes records from a call's input, which may come from a sandbox. */
#pragma once

#include "runner/archive/format.h"
#include "runner/request.h"

struct archive_reader {
  struct request *request;
  struct buffer input;
  size_t offset;
};

struct archive_record {
  struct archive_header header;
  char *name, *target; /* with no NUL inside */
};

/* Each fails with the request's error set. */
/* Release the record with archive_record_fini() whatever the result. */
bool archive_read_record(struct archive_reader *, struct archive_record *);
/* The bytes last until the next read. A piece shorter than ARCHIVE_MAX_PIECE is its file's last. */
bool archive_read_piece(struct archive_reader *, const char **bytes, size_t *length);
/* Reads past the pieces or the entries that belong to a record of this type. */
bool archive_skip_contents(struct archive_reader *, enum record_type);
/* Waits for the end of the input, which is how the sender says that the whole tree was read. */
bool archive_read_end(struct archive_reader *);
bool archive_refuse(struct archive_reader *, const char *fault);

void archive_record_fini(struct archive_record *);
