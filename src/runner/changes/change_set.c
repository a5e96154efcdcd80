#include "runner/changes/change_set.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/os/thread.h"
#include "runner/undo/path_map.h"
#include "runner/undo/store.h"
#include "workspace/path.h"
#include "workspace/problem.h"

enum { LOCK_RETRY_MS = 10 };

static bool is_folder(const struct change *change) {
  return change->before.entry.type == ENTRY_FOLDER || change->after.entry.type == ENTRY_FOLDER;
}

/* What this set had written itself need not be held: the change before holds what counts. And a
 * folder that one step removed and made again need not go to come back. */
static bool can_absorb(const struct journal_entry *entry, const struct journal_entry *earlier) {
  const struct change *change = &entry->change, *previous = &earlier->change;
  if (change->from || previous->from) return false;
  if (is_folder(change))
    return entry->step == earlier->step && !previous->loss &&
           change_kind(previous) == CHANGE_REMOVED && change_kind(change) == CHANGE_ADDED;
  return change->loss && (!state_exists(&previous->before) || previous->held.file) &&
         state_exists(&change->before) && state_matches(&change->before, &previous->after);
}

static void absorb_previous(struct change_set *set, struct history *history, uint32_t index) {
  if (!can_absorb(&set->journal.entries[index], &set->journal.entries[history->last])) return;
  struct change *change = change_set_at(set, index), *previous = change_set_at(set, history->last);
  struct file_state unheld = change->before;
  change->before = previous->before;
  change->held = previous->held;
  change->loss = previous->loss;
  previous->before = unheld;
  journal_entry_clear(&set->journal.entries[history->last]);
  set->links[index].previous = set->links[history->last].previous;
  set->links[history->last].history = NO_INDEX;
  if (history->first == history->last) history->first = index;
}

/* `current` has the history that ends at each path so far. */
static void continue_history(struct change_set *set, struct path_map *current, uint32_t index) {
  const struct change *change = change_set_at(set, index);
  struct history *history = path_map_get(current, change_old_path(change));
  if (history && is_folder(change) != is_folder(change_set_at(set, history->last))) history = NULL;
  if (history) {
    set->links[index].previous = history->last;
    absorb_previous(set, history, index);
  } else {
    history = &set->histories[set->history_count++];
    history->first = index;
  }
  history->last = index;
  set->links[index].history = (uint32_t)(history - set->histories);
  path_map_set(current, change_old_path(change), change->from ? NULL : history);
}

static void arrive(struct change_set *set, struct path_map *current, uint32_t index) {
  const struct change *move = change_set_at(set, index);
  for (size_t i = 0; is_folder(move) && i < current->capacity; i++) {
    struct path_slot *slot = &current->slots[i];
    if (slot->value && path_below(slot->key, move->from)) slot->value = NULL;
  }
  path_map_set(current, move->path, &set->histories[set->links[index].history]);
}

/* All happens at once, so what moves leaves before anything else, and arrives after it. */
static void follow_step(struct change_set *set, struct path_map *current, uint32_t start,
                        uint32_t end) {
  static const enum change_kind order[] = {CHANGE_MOVED, CHANGE_REMOVED, CHANGE_CHANGED,
                                           CHANGE_ADDED};
  for (size_t turn = 0; turn < COUNT_OF(order); turn++) {
    for (uint32_t i = start; i < end; i++) {
      if (set->links[i].history == NO_INDEX && change_kind(change_set_at(set, i)) == order[turn])
        continue_history(set, current, i);
    }
  }
  for (uint32_t i = start; i < end; i++) {
    if (change_set_at(set, i)->from) arrive(set, current, i);
  }
}

size_t change_set_step_end(const struct change_set *set, size_t start) {
  const struct journal *journal = &set->journal;
  size_t end = start;
  while (end < journal->count && journal->entries[end].step == journal->entries[start].step) end++;
  return end;
}

int change_set_read(struct change_set *set) {
  int problem = journal_read(&set->journal, set->set.journal);
  if (problem) return problem;
  size_t count = set->journal.count;
  set->histories = memory_alloc((count + 1) * sizeof *set->histories);
  set->links = memory_alloc((count + 1) * sizeof *set->links);
  for (size_t i = 0; i < count; i++) set->links[i] = (struct history_link){NO_INDEX, NO_INDEX};
  struct path_map current = {0};
  for (size_t start = 0, end; start < count; start = end) {
    end = change_set_step_end(set, start);
    follow_step(set, &current, (uint32_t)start, (uint32_t)end);
  }
  path_map_fini(&current, NULL);
  return 0;
}

struct change change_set_net(const struct change_set *set, size_t history) {
  const struct change *first = change_set_at(set, set->histories[history].first);
  const struct change *last = change_set_at(set, set->histories[history].last);
  struct change net = {.path = last->path, .before = first->before, .after = last->after};
  for (uint32_t i = set->histories[history].last; i != NO_INDEX; i = set->links[i].previous) {
    const struct change *change = change_set_at(set, i);
    if (change->loss) net.loss = change->loss;
    if (change->held.file) net.held = change->held;
  }
  char *origin = change_old_path(first);
  if (!state_exists(&net.after))
    net.path = origin;
  else if (state_exists(&net.before) && strcmp(origin, net.path) != 0)
    net.from = origin;
  bool is_back = first != last && !net.from && !net.held.file && !net.loss &&
                 state_matches(&net.after, &net.before);
  return is_back ? (struct change){.path = origin} : net;
}

static bool report(struct request *request, const char *verb, int problem) {
  struct subject subject = {verb, json_string(request->params, "id", ""), &request->error};
  switch (problem) {
  case 0: return true;
  case ENOENT:
  case ENOTDIR:
  case ELOOP:
    return problem_say(&subject, FAIL_NOT_FOUND, "undo.no-such-set",
                       "this conversation has no such change set, or it has expired");
  case ENOTSUP:
    return problem_say(&subject, FAIL_UNSUPPORTED, "", "a newer version of the plugin recorded it");
  case EINVAL: return problem_say(&subject, FAIL_IO, "", "its journal is damaged");
  case EFBIG: return problem_say(&subject, FAIL_LIMIT, "", "it has more than a million changes");
  default: return problem_report(&subject, problem);
  }
}

bool change_set_find(struct change_set *set, struct request *request, const char *verb,
                     enum set_use use) {
  *set = (struct change_set){.sets = NO_HANDLE};
  const char *id = json_string(request->params, "id", "");
  int problem = set_id_is_valid(id)
                    ? undo_store_open_sets(request->session->undo, false, &set->sets)
                    : ENOENT;
  if (problem) return report(request, verb, problem);
  char *name = set_name(id, request->conversation);
  while ((problem = set_open(&set->set, set->sets, name, use)) == EBUSY && request_check(request)) {
    set_close(&set->set);
    thread_sleep(LOCK_RETRY_MS);
  }
  free(name);
  return report(request, verb, problem);
}

bool change_set_open(struct change_set *set, struct request *request, const char *verb,
                     enum set_use use) {
  return change_set_find(set, request, verb, use) && report(request, verb, change_set_read(set));
}

void change_set_close(struct change_set *set) {
  free(set->histories);
  free(set->links);
  journal_fini(&set->journal);
  set_close(&set->set);
  handle_close(&set->sets);
}
