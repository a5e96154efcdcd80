/* The counts and examples that the protocol calls `changes`. */
#pragma once

#include "core/json.h"
#include "runner/undo/change.h"

struct summary {
  const char *root; /* borrowed; paths in it are shown as relative */
  uint64_t counts[CHANGE_REMOVED + 1], folders, lost;
  uint64_t held_bytes, deleted_bytes;
  unsigned flags;
  cJSON *paths, *lost_paths;
};

struct summary summary_begin(const char *root);
void summary_add(struct summary *, const struct change *);
/* Adds its members to the object, unless that is NULL, and frees the summary. */
void summary_end(struct summary *, cJSON *object);

/* As a reply shows a real path. */
cJSON *path_to_json(const char *path, const char *root);
