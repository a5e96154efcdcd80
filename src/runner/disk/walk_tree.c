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
  size_t index;       /* of the entry that is being visited */
  size_t path_length; /* of the folder's own part of the walk's path */
};

struct walk {
  const struct tree_visitor *visitor;
  struct level *top;
  struct buffer path;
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

static int push(struct walk *walk, handle parent_folder, const char *name) {
  struct level **top = &walk->top, *parent = *top, *level = memory_alloc(sizeof *level);
  level->path_length = walk->path.length;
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

static int visit(const struct walk *walk, handle folder, const char *name, bool is_folder) {
  struct tree_entry entry = {folder, name, buffer_string(&walk->path), is_folder};
  return walk->visitor->visit(walk->visitor->context, &entry);
}

/* An empty folder can be removed even if it cannot be read. */
static int enter(struct walk *walk, handle folder, const char *name) {
  int problem = push(walk, folder, name);
  return problem && !visit(walk, folder, name, true) ? 0 : problem;
}

static int visit_next(struct walk *walk) {
  struct level *level = walk->top;
  const char *name = current_name(level);
  buffer_truncate(&walk->path, level->path_length);
  buffer_printf(&walk->path, "/%s", name);
  bool is_folder = listing_type(&level->listing, level->index, level->folder) == ENTRY_FOLDER;
  int problem =
      is_folder ? enter(walk, level->folder, name) : visit(walk, level->folder, name, false);
  return walk->top == level ? advance(level, problem) : 0;
}

static int finish_level(struct walk *walk) {
  struct level *level = walk->top, *parent = level->parent;
  if (level->listing.incomplete) {
    listing_fini(&level->listing);
    level->index = 0;
    return listing_read(&level->listing, level->folder);
  }
  int problem = parent ? reopen_parent(level) : 0;
  buffer_truncate(&walk->path, level->path_length);
  pop(&walk->top);
  if (problem || !parent) return problem;
  return advance(parent, visit(walk, parent->folder, current_name(parent), true));
}

/* Only the last few names, which are the ones that tell. */
static void name_culprit(const struct level *level, size_t names, struct buffer *culprit) {
  if (level->parent && names > 1) name_culprit(level->parent, names - 1, culprit);
  if (level->parent && names == 1) buffer_append_string(culprit, "/...");
  if (level->index < level->listing.count) buffer_printf(culprit, "/%s", current_name(level));
}

static int walk_folder(struct request *request, struct walk *walk, handle folder, const char *name,
                       struct buffer *culprit) {
  enum { CULPRIT_NAMES = 8 };
  int problem = enter(walk, folder, name);
  if (!walk->top) return problem;
  while (walk->top && !problem) {
    if (request && !request_check(request))
      problem = ECANCELED;
    else
      problem = walk->top->index < walk->top->listing.count ? visit_next(walk) : finish_level(walk);
  }
  if (walk->top && culprit) name_culprit(walk->top, CULPRIT_NAMES, culprit);
  while (walk->top) pop(&walk->top);
  return problem ? problem : visit(walk, folder, name, true);
}

int walk_tree(struct request *request, handle folder, const char *name,
              const struct tree_visitor *visitor, struct buffer *culprit) {
  struct entry entry;
  int problem = folder_stat(folder, name, &entry);
  if (problem) return problem;
  struct walk walk = {.visitor = visitor};
  problem = entry.type == ENTRY_FOLDER ? walk_folder(request, &walk, folder, name, culprit)
                                       : visit(&walk, folder, name, false);
  buffer_fini(&walk.path);
  return problem;
}

static int remove_entry(void *context, const struct tree_entry *entry) {
  (void)context;
  return (entry->is_folder ? folder_remove : file_remove)(entry->folder, entry->name);
}

int remove_tree(handle folder, const char *name) {
  return walk_tree(NULL, folder, name, &(struct tree_visitor){.visit = remove_entry}, NULL);
}

struct unlocking {
  handle folder;
  size_t depth;
};

static bool unlock(void *context, const char *name, enum entry_type type) {
  const struct unlocking *above = context;
  struct entry entry;
  if (type == ENTRY_FILE || above->depth > MAX_COPY_DEPTH ||
      folder_stat(above->folder, name, &entry) || entry.type != ENTRY_FOLDER)
    return true;
  entry.mode |= 0700;
  (void)file_set_rights(above->folder, name, &entry, false);
  struct unlocking here = {.depth = above->depth + 1};
  if (!folder_open(above->folder, name, &here.folder))
    (void)folder_each(here.folder, unlock, &here);
  handle_close(&here.folder);
  return true;
}

int remove_own_tree(handle folder, const char *name) {
  int problem = remove_tree(folder, name);
  if (problem != EACCES) return problem;
  unlock(&(struct unlocking){.folder = folder}, name, ENTRY_UNKNOWN);
  return remove_tree(folder, name);
}
