/* The method that gives what a file held before and after a change. A set keeps only old contents,
 * so the new ones are in the file itself, or with the later set that replaced them. */
#include <stdlib.h>
#include <string.h>

#include "runner/changes/change_set.h"
#include "runner/changes/methods.h"
#include "runner/disk/os/file.h"
#include "runner/files/access.h"
#include "runner/undo/store.h"

enum { MAX_SIDE_BYTES = 4 * 1024 * 1024, MAX_LATER_SETS = 200 };

struct side {
  const struct file_state *state;
  bool is_wanted, is_found;
  struct buffer bytes;
};

struct search {
  struct access *access;
  struct change net;
  struct side sides[2];
};

static bool has_same_contents(const struct file_state *a, const struct file_state *b) {
  return a->entry.type == ENTRY_FILE && a->entry.size == b->entry.size &&
         time_equals(a->entry.modified, b->entry.modified) &&
         (!a->digest || !b->digest || a->digest == b->digest);
}

static bool is_missing(const struct side *side) {
  return side->is_wanted && !side->is_found;
}

static bool is_over(const struct search *search) {
  return (!is_missing(&search->sides[0]) && !is_missing(&search->sides[1])) ||
         request_is_cancelled(search->access->request);
}

static void load(struct side *side, handle file, uint64_t offset) {
  size_t size = (size_t)side->state->entry.size, length = 0;
  char *bytes = buffer_reserve(&side->bytes, size + 1);
  uint64_t digest = size <= DIGEST_MAX_BYTES ? side->state->digest : 0;
  side->is_found = !file_read(file, offset, bytes, size, &length) && length == size &&
                   (!digest || digest_of_bytes(bytes, size) == digest);
  buffer_truncate(&side->bytes, side->is_found ? size : 0);
}

/* Takes the file for each side that `state` is. In the store, one with a second name could be any
 * file on the disk. */
static void offer(struct search *search, const struct file_state *state, handle folder,
                  const char *name, const struct held *held) {
  for (struct side *side = search->sides; side < search->sides + 2; side++) {
    if (!is_missing(side) || !has_same_contents(state, side->state)) continue;
    handle file = NO_HANDLE;
    struct entry found;
    if (!file_open_entry(folder, name, &file, &found) && (!held || found.links <= 1))
      load(side, file, held ? held->offset : 0);
    handle_close(&file);
  }
}

static void look_in_set(struct search *search, const struct change_set *set) {
  for (size_t i = 0; i < set->journal.count; i++) {
    const struct change *change = change_set_at(set, i);
    if (!change->held.file) continue;
    const char *path = change_old_path(change);
    if (strcmp(path, search->net.path) == 0 || strcmp(path, change_old_path(&search->net)) == 0)
      offer(search, &change->before, set->set.folder, set_held_name(&change->held).text,
            &change->held);
  }
}

static void look_at(struct search *search, const char *path) {
  struct place place;
  struct file_state now = {0};
  place_find(&place, path, KEEP_LAST_LINK, &search->access->boundary);
  if (!place.problem && strcmp(place.path, path) == 0 &&
      !state_read(&now, place.folder, place.name))
    offer(search, &now, place.folder, place.name, NULL);
  state_fini(&now);
  place_fini(&place);
}

static void look_in_later_sets(struct search *search, const struct change_set *own) {
  struct inventory inventory = undo_store_list(search->access->request->session->undo);
  const struct inventory_item *item = inventory_find(&inventory, own->set.name);
  size_t start = item ? (size_t)(item - inventory.items) + 1 : inventory.count;
  for (size_t i = start; i < inventory.count && i < start + MAX_LATER_SETS && !is_over(search);
       i++) {
    struct change_set set = {.sets = NO_HANDLE};
    if (!set_open(&set.set, own->sets, inventory.items[i].name, SET_READ) &&
        !journal_read(&set.journal, set.set.journal))
      look_in_set(search, &set);
    change_set_close(&set);
  }
  inventory_fini(&inventory);
}

/* A file that was removed and one that was moved to its name have the same path. */
static bool find_change(struct search *search, const struct change_set *set) {
  const char *kind = json_string(search->access->request->params, "change", "");
  for (size_t i = 0; i < set->history_count; i++) {
    search->net = change_set_net(set, i);
    if (strcmp(search->net.path, search->access->place.path) == 0 &&
        strcmp(change_kind_name(change_kind(&search->net)), kind) == 0)
      return true;
  }
  problem_say(&search->access->subject, FAIL_NOT_FOUND, "undo.no-such-path",
              "the change set has no such change there");
  return false;
}

/* The old contents of a moved file are judged by where they were. */
static bool allow(const struct search *search) {
  struct access ends[] = {*search->access, *search->access};
  ends[0].purpose = ends[1].purpose = PURPOSE_READ;
  ends[1].place.path = change_old_path(&search->net);
  ends[1].zone = boundary_zone(&ends[1].boundary, ends[1].place.path);
  return access_allow(ends, search->net.from ? 2 : 1);
}

static bool send_side(struct request *request, const char *key, const struct side *side) {
  if (side->state->entry.type != ENTRY_FILE) return true;
  cJSON *facts = cJSON_AddObjectToObject(request->reply, key);
  cJSON_AddNumberToObject(facts, "size", (double)side->state->entry.size);
  cJSON_AddBoolToObject(facts, "isSent", side->is_found);
  return !side->is_found || request_write(request, side->bytes.data, side->bytes.length);
}

static bool send_contents(struct search *search, const struct change_set *set) {
  struct request *request = search->access->request;
  const struct change *net = &search->net;
  uint64_t max_bytes = json_uint(request->params, "maxBytes", 0);
  bool is_same = net->before.entry.type == ENTRY_FILE && net->after.entry.type == ENTRY_FILE &&
                 !net->held.file && !net->loss;
  const struct file_state *states[] = {&net->before, &net->after};
  for (size_t i = 0; i < 2; i++) {
    const struct entry *entry = &states[i]->entry;
    search->sides[i].state = states[i];
    search->sides[i].is_wanted = !is_same && entry->type == ENTRY_FILE &&
                                 entry->size <= max_bytes && entry->size <= MAX_SIDE_BYTES;
  }
  look_in_set(search, set);
  if (!is_over(search)) look_at(search, net->path);
  if (!is_over(search) && net->from) look_at(search, net->from);
  if (!is_over(search)) look_in_later_sets(search, set);
  cJSON_AddBoolToObject(request->reply, "isSame", is_same);
  return request_check(request) && send_side(request, "before", &search->sides[0]) &&
         send_side(request, "after", &search->sides[1]);
}

bool method_changes_read(struct request *request) {
  struct change_set set;
  struct access access = {0};
  struct search search = {.access = &access};
  bool sent = change_set_open(&set, request, "read the change set", SET_READ) &&
              access_find(&access, request, "read the change of", "path", PURPOSE_RELOCATE) &&
              find_change(&search, &set) && allow(&search) && send_contents(&search, &set);
  buffer_fini(&search.sides[0].bytes);
  buffer_fini(&search.sides[1].bytes);
  access_fini(&access);
  change_set_close(&set);
  return sent;
}
