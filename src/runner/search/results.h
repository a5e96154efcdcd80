/* What a search has found. Threads note it as records, which are then taken in the order of the
 * tree, so that the output and the counts are those of a search on one thread. */
#pragma once

#include "runner/search/scanner.h"
#include "runner/search/traversal.h"

/* Starts a file's lines. */
void record_file(struct buffer *records, const char *folder, const char *name);
/* Without an excerpt, the file itself is the match. */
void record_line(struct buffer *records, enum line_role, uint64_t number, const char *excerpt);
/* Matches that came too late to be sent. */
void record_unreported(struct buffer *records, uint64_t count);
void record_skip(struct buffer *records, enum skip, const char *folder, const char *name);

/* Fill in the first three members and zero the rest. */
struct results {
  const struct access *access;
  uint64_t max_matches;
  bool counts_all; /* goes on counting after `max_matches` */

  atomic_bool is_full; /* there was a match too many; the only member for any thread to read */
  uint64_t matches, files, skipped[SKIP_COUNT];
  char *path; /* of the file at hand, as JSON spells it */
  cJSON *left_out;
  unsigned named_files, named_folders; /* in `left_out` */
};

/* Sends the lines as the request's output. */
void results_take(struct results *, const struct buffer *records);
/* Adds the counts to the request's reply. */
void results_reply(const struct results *);
void results_fini(struct results *);
