/* A change set's journal. What it says is not trusted: reading checks the shape of each line, and
 * leaves the paths to the boundary. In format 1, each line is a newline and one of these objects:
 *
 *   format, by, undoes                            the header, which each call repeats
 *   step, path, from, before, after, held, lost   one change; those of one step happened at once
 *   step, retracted                               that step's last change could not be made
 *   step, allRetracted                            none of that step's changes could be made
 *   flags                                         the bits of enum step_flag
 *
 * `before`, `after` and `held` are hexadecimal numbers, in the order that journal.c gives. A
 * missing state means that nothing was there. A link also has `beforeTarget` or `afterTarget`. A
 * set of a newer format is neither listed nor undone, but it still expires. */
#pragma once

#include "core/buffer.h"
#include "core/json.h"
#include "runner/undo/change.h"

enum { UNDO_FORMAT = 1, JOURNAL_MAX_CHANGES = 1000000 };

/* Each appends one line. `undoes` may be NULL. */
void journal_encode_header(struct buffer *, const cJSON *by, const char *undoes);
void journal_encode_change(struct buffer *, uint64_t step, const struct change *);
/* The step's last change was announced, and then could not be made. */
void journal_encode_retraction(struct buffer *, uint64_t step);
/* The same for all of its changes. */
void journal_encode_step_retraction(struct buffer *, uint64_t step);
void journal_encode_flags(struct buffer *, unsigned step_flags);

struct journal_entry {
  struct change change;
  uint32_t step, line; /* both count up in the order in which things happened */
};

struct journal {
  cJSON *header;
  unsigned flags;
  struct journal_entry *entries; /* ordered by step */
  size_t count;
};

/* Returns 0 or an errno value: ENOTSUP for a newer format, EINVAL without a header, and EFBIG for
 * too many changes. A line that is torn or malformed is passed over. Release the journal with
 * journal_fini() either way. */
int journal_read(struct journal *, handle file);
void journal_fini(struct journal *);
/* Frees what the entry owns, and makes it one that changes nothing. */
void journal_entry_clear(struct journal_entry *);
