#include "runner/undo/set.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "runner/os/system.h"
#include "runner/undo/os/shared_file.h"
#include "workspace/listing.h"
#include "workspace/path.h"

enum { MAX_ID_LENGTH = 32, FOLDER_BYTES = 4096, MICROSECONDS_IN_SECOND = 1000000 };

static const char JOURNAL[] = "journal", KEPT[] = ".kept", DELETED[] = ".deleted";
static const char *const MARKS[] = {[UNDONE_PARTLY] = "undone-partly", [UNDONE_ALL] = "undone"};

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789"

static bool has_id_before(const char *text, char end) {
  size_t length = strspn(text, ID_CHARACTERS);
  return length > 0 && length <= MAX_ID_LENGTH && text[length] == end;
}

bool set_id_is_valid(const char *id) {
  return has_id_before(id, '\0');
}

bool set_name_is_valid(const char *name) {
  const char *conversation = set_conversation(name);
  return has_id_before(name, '@') && *conversation &&
         !conversation[strspn(conversation, ID_CHARACTERS "-_")];
}

char *set_name(const char *id, const char *conversation) {
  return string_format("%s@%s", id, conversation);
}

const char *set_conversation(const char *name) {
  const char *separator = strchr(name, '@');
  return separator ? separator + 1 : "";
}

int set_open(struct set *set, handle sets, const char *name, enum set_use use) {
  *set = (struct set){sets, string_copy(name), NO_HANDLE, NO_HANDLE};
  int problem = use == SET_APPEND ? folder_make(sets, name) : 0;
  if (!problem || problem == EEXIST) problem = folder_open(sets, name, &set->folder);
  if (!problem) problem = shared_file_open(set->folder, JOURNAL, use == SET_APPEND, &set->journal);
  if (problem || use == SET_READ) return problem;
  problem = shared_file_try_lock(set->journal, use == SET_OWN ? LOCK_EXCLUSIVE : LOCK_SHARED);
  /* The last holder of the lock may have removed the set. */
  struct entry opened, named;
  if (!problem) problem = handle_stat(set->journal, &opened);
  if (!problem) problem = folder_stat(set->folder, JOURNAL, &named);
  return problem || entry_is_same(&opened, &named) ? problem : ENOENT;
}

void set_close(struct set *set) {
  if (!set->name) return;
  shared_file_close(&set->journal);
  handle_close(&set->folder);
  free(set->name);
  *set = (struct set){0};
}

struct held_name set_held_name(const struct held *held) {
  struct held_name name;
  snprintf(name.text, sizeof name.text, "%" PRIx64 "%s", held->file,
           held->is_deleted ? DELETED : KEPT);
  return name;
}

/* NULL unless it is a file with such bits. */
static char *voucher_name(const struct entry *file) {
  if (file->type != ENTRY_FILE || !(file->mode & SET_ID_BITS)) return NULL;
  return string_format("%" PRIu32 "-%" PRIu32 "-%" PRIo32 ".set-id", file->owner, file->group,
                       file->mode);
}

void set_vouch_for(const struct set *set, const struct entry *file) {
  char *name = voucher_name(file);
  handle voucher;
  if (name && !file_create(set->folder, name, true, &voucher)) handle_close(&voucher);
  if (name) (void)file_set_rights(set->folder, name, file, true);
  free(name);
}

bool set_vouches_for(const struct set *set, const struct entry *file) {
  char *name = voucher_name(file);
  struct entry voucher;
  bool exists = name && !folder_stat(set->folder, name, &voucher);
  free(name);
  return exists && voucher.type == ENTRY_FILE && voucher.size == 0 && voucher.mode == file->mode &&
         voucher.owner == file->owner && voucher.group == file->group;
}

/* The disk's own clock is too coarse to put two quick calls in order. */
void set_touch(const struct set *set) {
  static atomic_uint serial;
  static atomic_uint_least64_t last_ms;
  uint64_t now_ms = clock_wall_ms();
  if (atomic_exchange(&last_ms, now_ms) != now_ms) atomic_store(&serial, 0);
  uint64_t now_us = now_ms * 1000 + size_min(atomic_fetch_add(&serial, 1), 999);
  file_set_modified(set->folder, JOURNAL,
                    (struct file_time){(int64_t)(now_us / MICROSECONDS_IN_SECOND),
                                       (int32_t)(now_us % MICROSECONDS_IN_SECOND) * 1000});
}

uint64_t set_time_us(handle sets, const char *name) {
  handle folder;
  struct entry journal;
  bool exists = !folder_open(sets, name, &folder) && !folder_stat(folder, JOURNAL, &journal);
  handle_close(&folder);
  if (!exists || journal.modified.seconds < 0) return 0;
  return (uint64_t)journal.modified.seconds * MICROSECONDS_IN_SECOND +
         (uint64_t)journal.modified.nanoseconds / 1000;
}

/* A change that came after the undo has not been undone. */
enum undone set_undone(const struct set *set) {
  struct entry mark, journal;
  if (!folder_stat(set->folder, MARKS[UNDONE_ALL], &mark)) {
    bool is_current =
        !handle_stat(set->journal, &journal) && time_equals(mark.modified, journal.modified);
    return is_current ? UNDONE_ALL : UNDONE_PARTLY;
  }
  return folder_stat(set->folder, MARKS[UNDONE_PARTLY], &mark) ? UNDONE_NONE : UNDONE_PARTLY;
}

static void remove_all_but_journal(const struct set *set) {
  struct listing listing;
  (void)listing_read(&listing, set->folder);
  for (size_t i = 0; i < listing.count; i++) {
    if (strcmp(listing.names[i], JOURNAL) != 0) (void)remove_tree(set->folder, listing.names[i]);
  }
  listing_fini(&listing);
}

void set_mark_undone(const struct set *set, enum undone undone) {
  handle mark;
  struct entry journal;
  if (!file_create(set->folder, MARKS[undone], true, &mark)) handle_close(&mark);
  if (!handle_stat(set->journal, &journal))
    file_set_modified(set->folder, MARKS[undone], journal.modified);
}

static bool is_live_link(const struct entry *entry) {
  return entry->type == ENTRY_FILE && entry->links > 1;
}

struct set_size set_measure(const struct set *set) {
  struct set_size size = {.overhead = FOLDER_BYTES};
  struct listing listing;
  (void)listing_read(&listing, set->folder);
  for (size_t i = 0; i < listing.count; i++) {
    const char *name = listing.names[i];
    struct entry entry;
    if (folder_stat(set->folder, name, &entry) || entry.type != ENTRY_FILE) continue;
    if (is_live_link(&entry))
      size.has_live_link = true;
    else if (path_ends_with(name, KEPT))
      size.kept += entry.size;
    else
      *(path_ends_with(name, DELETED) ? &size.deleted : &size.overhead) += entry.size;
  }
  listing_fini(&listing);
  return size;
}

void set_remove_live_links(const struct set *set) {
  struct listing listing;
  (void)listing_read(&listing, set->folder);
  for (size_t i = 0; i < listing.count; i++) {
    const char *name = listing.names[i];
    struct entry entry;
    if (!folder_stat(set->folder, name, &entry) && is_live_link(&entry))
      (void)file_remove(set->folder, name);
  }
  listing_fini(&listing);
}

/* The journal goes last, because it is the lock. */
int set_destroy(struct set *set) {
  remove_all_but_journal(set);
  int problem = file_remove(set->folder, JOURNAL);
  shared_file_close(&set->journal);
  handle_close(&set->folder);
  if (!problem) (void)folder_remove(set->sets, set->name);
  set_close(set);
  return problem;
}

int set_remove(handle sets, const char *name) {
  struct set set;
  int problem = set_open(&set, sets, name, SET_OWN);
  if (!problem) return set_destroy(&set);
  set_close(&set);
  /* Without a journal, a recording may be about to make one. */
  if (problem == ENOENT) return folder_remove(sets, name);
  bool is_no_set = problem == ENOTDIR || problem == ELOOP || problem == EINVAL || problem == EISDIR;
  return is_no_set ? remove_tree(sets, name) : problem;
}
