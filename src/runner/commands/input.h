/* A command's input: its script, and then its stdin. Nothing runs before all of it has arrived, so
 * a lost link never passes for the end of stdin, and a job needs no link to read it. A long stdin
 * waits in a temporary file of the state folder. What the disk has no room for stays in memory. */
#pragma once

#include "runner/files/temporary.h"
#include "runner/process/message.h"
#include "runner/request.h"

/* The runner's end. Returns the script, to be released with free(), and gives stdin to the spec.
 * Returns NULL with the request's error. `file` starts as zeroes. Call input_clean_up() either way.
 */
char *input_receive(struct request *, struct message *spec, struct temporary *file);
void input_clean_up(const struct message *spec, struct temporary *file);

/* For either end. A reader that is open still has its contents. */
void input_remove_file(const struct message *spec);

/* The supervisor's end. The spec must outlive it. */
struct input_reader {
  handle file;
  uint64_t offset, file_bytes;
  const struct buffer *rest; /* what follows the file, or NULL once it has been given */
  struct buffer piece;
  bool has_failed;
};

/* Release it with input_reader_fini() either way. */
bool input_reader_init(struct input_reader *, const struct message *spec, struct error *);
/* The next piece, which lasts until the next call. It is empty at the end, and after a failure. */
const struct buffer *input_reader_next(struct input_reader *);
void input_reader_fini(struct input_reader *);
