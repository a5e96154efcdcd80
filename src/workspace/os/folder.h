/* Folders, through open handles. A `name` is one component, or "." for the folder itself, and a
 * link there is never followed. Each int result is 0 or an errno value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An open folder or file, which no child process inherits. */
typedef intptr_t handle;
enum { NO_HANDLE = -1 };

/* Leaves NO_HANDLE behind, and accepts it. */
void handle_close(handle *);

enum entry_type {
  ENTRY_UNKNOWN,
  ENTRY_FILE,
  ENTRY_FOLDER,
  ENTRY_LINK,
  ENTRY_PIPE,
  ENTRY_SOCKET,
  ENTRY_DEVICE,
};

struct file_time {
  int64_t seconds;
  int32_t nanoseconds;
};

struct entry {
  enum entry_type type;
  uint32_t mode; /* the permission bits */
  uint32_t owner, group;
  uint32_t links; /* how many names the file has */
  uint64_t size;
  uint64_t device, number; /* together, the file's identity */
  struct file_time modified, changed;
};

static inline bool entry_is_same(const struct entry *a, const struct entry *b) {
  return a->device == b->device && a->number == b->number;
}

int handle_stat(handle, struct entry *);

/* The path that an anchor is only another name for, or NULL. Release it with free(). */
char *folder_anchor_alias(const char *anchor);
int folder_open_anchor(const char *anchor, handle *opened);
/* Needs no right to list the folder. The name may also be "..". */
int folder_open(handle folder, const char *name, handle *opened);
int folder_stat(handle folder, const char *name, struct entry *);
/* Release `*target` with free(). */
int folder_read_link(handle folder, const char *name, char **target);
/* The entry's name as the disk has it, where several spellings reach it. NULL if it has gone.
 * Release it with free(). */
char *folder_stored_name(handle folder, const char *name);
/* Whether the user may change the file, or the entries of the folder. */
int folder_check_writable(handle folder, const char *name);

/* Returning false ends the listing. The type may be ENTRY_UNKNOWN. */
typedef bool folder_visitor(void *context, const char *name, enum entry_type);
/* Visits all but "." and "..", in no order. */
int folder_each(handle folder, folder_visitor *, void *context);

int folder_make(handle folder, const char *name);
/* Makes a folder that only the user can enter, or checks that the one there is such a folder. */
int folder_make_private(handle folder, const char *name);
/* Removes an empty folder. */
int folder_remove(handle folder, const char *name);
/* Puts changes to the entries on the disk, where the file system can. */
void folder_sync(handle folder);
