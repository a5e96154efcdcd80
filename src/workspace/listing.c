#include "workspace/listing.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"

static bool record(void *context, const char *name, enum entry_type type) {
  struct listing *listing = context;
  listing->incomplete = listing->count == LISTING_MAX_ENTRIES;
  if (listing->incomplete) return false;
  char type_byte = (char)type;
  buffer_append(&listing->records, &type_byte, 1);
  buffer_append(&listing->records, name, strlen(name) + 1);
  listing->count++;
  return true;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int listing_read(struct listing *listing, handle folder) {
  *listing = (struct listing){0};
  int problem = folder_each(folder, record, listing);
  if (listing->count == 0) return problem;

  listing->names = memory_alloc(listing->count * sizeof *listing->names);
  const char *next = listing->records.data;
  for (size_t i = 0; i < listing->count; i++) {
    listing->names[i] = next + 1;
    next += strlen(next + 1) + 2;
  }
  qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
  return problem;
}

enum entry_type listing_type(const struct listing *listing, size_t index, handle folder) {
  const char *name = listing->names[index];
  struct entry entry = {.type = (enum entry_type)name[-1]};
  if (entry.type == ENTRY_UNKNOWN) (void)folder_stat(folder, name, &entry);
  return entry.type;
}

void listing_fini(struct listing *listing) {
  free(listing->names);
  buffer_fini(&listing->records);
  *listing = (struct listing){0};
}
