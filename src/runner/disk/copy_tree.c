#include <errno.h>
#include <stdlib.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/disk/recursive.h"
#include "workspace/listing.h"

enum { CHUNK_BYTES = 256 * 1024 };

struct copy {
  struct request *request;
  char *chunk;
  unsigned depth;
};

/* One entry, and the name that its copy gets. */
struct pair {
  handle from_folder, to_folder;
  const char *from, *to;
  struct entry entry;
};

static int copy_entry(struct copy *, struct pair *);

/* As with mv, a copy that cannot have the old owner belongs to the user. */
static int copy_metadata(handle made, const struct pair *pair) {
  bool owner_kept;
  return file_copy_metadata(made, pair->from_folder, pair->from, &pair->entry, &owner_kept);
}

static int copy_bytes(const struct copy *copy, handle from, handle to) {
  size_t length = CHUNK_BYTES;
  int problem = 0;
  for (uint64_t offset = 0; !problem && length == CHUNK_BYTES; offset += length) {
    if (!request_check(copy->request)) return ECANCELED;
    problem = file_read(from, offset, copy->chunk, CHUNK_BYTES, &length);
    if (!problem) problem = floor_write(to, copy->chunk, length, false);
  }
  return problem;
}

static int copy_file(const struct copy *copy, const struct pair *pair) {
  handle from, to = NO_HANDLE;
  int problem = file_open(pair->from_folder, pair->from, &from);
  if (!problem) problem = file_create(pair->to_folder, pair->to, true, &to);
  if (!problem) problem = copy_bytes(copy, from, to);
  if (!problem) problem = copy_metadata(to, pair);
  if (!problem) problem = file_sync(to);
  handle_close(&to);
  handle_close(&from);
  return problem;
}

static int copy_link(const struct pair *pair) {
  char *target = NULL;
  int problem = folder_read_link(pair->from_folder, pair->from, &target);
  if (!problem) problem = file_make_link(pair->to_folder, pair->to, target);
  free(target);
  return problem;
}

static int copy_entries(struct copy *copy, handle from, handle to) {
  struct listing listing;
  int problem = listing_read(&listing, from);
  if (!problem && listing.incomplete) problem = EMLINK;
  /* Better to fail now than when the originals turn out to be impossible to remove. */
  if (!problem && listing.count > 0) problem = folder_check_writable(from, ".");
  copy->depth++;
  for (size_t i = 0; !problem && i < listing.count; i++) {
    const char *name = listing.names[i];
    problem = copy_entry(
        copy, &(struct pair){.from_folder = from, .from = name, .to_folder = to, .to = name});
  }
  copy->depth--;
  listing_fini(&listing);
  return problem;
}

static int copy_folder(struct copy *copy, const struct pair *pair) {
  if (copy->depth == MAX_COPY_DEPTH) return EMLINK;
  handle from, to = NO_HANDLE;
  int problem = folder_open(pair->from_folder, pair->from, &from);
  if (!problem) problem = folder_make(pair->to_folder, pair->to);
  if (!problem) problem = folder_open(pair->to_folder, pair->to, &to);
  if (!problem) problem = copy_metadata(to, pair);
  if (!problem) problem = copy_entries(copy, from, to);
  if (!problem) folder_sync(to);
  handle_close(&to);
  handle_close(&from);
  return problem;
}

static int copy_entry(struct copy *copy, struct pair *pair) {
  if (!request_check(copy->request)) return ECANCELED;
  int problem = folder_stat(pair->from_folder, pair->from, &pair->entry);
  uint64_t bytes = pair->entry.type == ENTRY_FILE ? pair->entry.size : 0;
  if (!problem)
    problem = floor_check(pair->to_folder, (struct claim){.bytes = bytes, .entries = 1});
  if (problem) return problem;
  switch (pair->entry.type) {
  case ENTRY_FILE: problem = copy_file(copy, pair); break;
  case ENTRY_FOLDER: problem = copy_folder(copy, pair); break;
  case ENTRY_LINK: problem = copy_link(pair); break;
  default: return ENOTSUP;
  }
  if (!problem) file_set_modified(pair->to_folder, pair->to, pair->entry.modified);
  return problem;
}

int copy_tree(struct request *request, handle from_folder, const char *from, handle to_folder,
              const char *to) {
  struct copy copy = {.request = request, .chunk = memory_alloc(CHUNK_BYTES)};
  struct pair pair = {.from_folder = from_folder, .from = from, .to_folder = to_folder, .to = to};
  int problem = copy_entry(&copy, &pair);
  free(copy.chunk);
  /* Others may have been given the same room. */
  return problem ? problem : floor_check(to_folder, (struct claim){0});
}
