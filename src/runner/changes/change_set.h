/* A change set as it is shown and undone: its journal, and what became of each entry in all. */
#pragma once

#include "runner/request.h"
#include "runner/undo/journal.h"
#include "runner/undo/set.h"

#define NO_INDEX UINT32_MAX

/* The changes to one entry, followed through its moves. Both are indexes in the journal. */
struct history {
  uint32_t first, last;
};

/* For each change. One that is at most a folder's time belongs to no history. */
struct history_link {
  uint32_t history, previous;
};

struct change_set {
  handle sets;
  struct set set;
  struct journal journal;
  struct history_link *links;
  struct history *histories;
  size_t history_count;
};

/* Opens and reads the set that the request's `id` names in its conversation. With SET_OWN it waits
 * for those that are recording. Call change_set_close() whatever the result. */
bool change_set_open(struct change_set *, struct request *, const char *verb, enum set_use);
/* The same without reading it. */
bool change_set_find(struct change_set *, struct request *, const char *verb, enum set_use);
/* Reads a `set` that is open. Returns 0 or an errno value, as journal_read() does. */
int change_set_read(struct change_set *);
void change_set_close(struct change_set *);

static inline struct change *change_set_at(const struct change_set *set, size_t index) {
  return &set->journal.entries[index].change;
}

/* The index after the last change of the step that starts here. */
size_t change_set_step_end(const struct change_set *, size_t start);
/* A history as one change, which borrows from the journal. Both states are absent if it comes to
 * nothing. */
struct change change_set_net(const struct change_set *, size_t history);
