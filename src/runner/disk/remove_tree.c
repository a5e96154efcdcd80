/* A loop over a stack of its own, so that neither the thread's stack nor the number of open handles
 * limits the depth. */
#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "workspace/listing.h"

/* Deeper folders are closed on the way down, and found again through "..". */
enum { MAX_OPEN_LEVELS = 32 };

struct level {
  struct level *parent;
  size_t depth;
  handle folder;
  struct entry identity;
  struct listing listing;
  size_t index; /* of the entry that is being removed */
};

static const char *current_name(const struct level *level) {
  return level->listing.names[level->index];
}

static void pop(struct level **top) {
  struct level *level = *top;
  *top = level->parent;
  handle_close(&level->folder);
  listing_fini(&level->listing);
  free(level);
}

static int push(struct level **top, handle parent_folder, const char *name) {
  struct level *parent = *top, *level = memory_alloc(sizeof *level);
  level->parent = parent;
  level->depth = parent ? parent->depth + 1 : 0;
  *top = level;
  int problem = folder_open(parent_folder, name, &level->folder);
  if (!problem) problem = handle_stat(level->folder, &level->identity);
  if (!problem) problem = listing_read(&level->listing, level->folder);
  if (problem) pop(top);
  if (!problem && parent && parent->depth >= MAX_OPEN_LEVELS) handle_close(&parent->folder);
  return problem;
}

/* If the folder has been moved meanwhile, ".." is a place that no verdict has covered. */
static int reopen_parent(const struct level *level) {
  struct level *parent = level->parent;
  if (parent->folder != NO_HANDLE) return 0;
  struct entry found;
  int problem = folder_open(level->folder, "..", &parent->folder);
  if (!problem) problem = handle_stat(parent->folder, &found);
  return problem || entry_is_same(&found, &parent->identity) ? problem : EAGAIN;
}

/* What someone else has removed is as good as removed. */
static int advance(struct level *level, int problem) {
  if (problem && problem != ENOENT) return problem;
  level->index++;
  return 0;
}

static int remove_entry(struct level **top) {
  struct level *level = *top;
  const char *name = current_name(level);
  if (listing_type(&level->listing, level->index, level->folder) != ENTRY_FOLDER)
    return advance(level, file_remove(level->folder, name));
  /* An empty folder goes even if it cannot be read. */
  int problem = folder_remove(level->folder, name);
  if (problem) problem = push(top, level->folder, name);
  return *top == level ? advance(level, problem) : 0;
}

static int finish_level(struct level **top) {
  struct level *level = *top, *parent = level->parent;
  if (level->listing.incomplete) {
    listing_fini(&level->listing);
    level->index = 0;
    return listing_read(&level->listing, level->folder);
  }
  int problem = parent ? reopen_parent(level) : 0;
  pop(top);
  if (problem || !parent) return problem;
  return advance(parent, folder_remove(parent->folder, current_name(parent)));
}

/* Only the last few names, which are the ones that tell. */
static void name_culprit(const struct level *level, size_t names, struct buffer *culprit) {
  if (level->parent && names > 1) name_culprit(level->parent, names - 1, culprit);
  if (level->parent && names == 1) buffer_append_string(culprit, "/...");
  if (level->index < level->listing.count) buffer_printf(culprit, "/%s", current_name(level));
}

int remove_tree(struct request *request, handle folder, const char *name, struct buffer *culprit) {
  enum { CULPRIT_NAMES = 8 };
  struct entry entry;
  int problem = folder_stat(folder, name, &entry);
  if (problem) return problem;
  if (entry.type != ENTRY_FOLDER) return file_remove(folder, name);
  if (!folder_remove(folder, name)) return 0;

  struct level *top = NULL;
  problem = push(&top, folder, name);
  while (top && !problem) {
    if (request && !request_check(request))
      problem = ECANCELED;
    else
      problem = top->index < top->listing.count ? remove_entry(&top) : finish_level(&top);
  }
  if (top) name_culprit(top, CULPRIT_NAMES, culprit);
  while (top) pop(&top);
  return problem ? problem : folder_remove(folder, name);
}
