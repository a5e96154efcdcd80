/* What a file system allows a baseline to do unnoticed. Each int result is 0 or an errno value. */
#pragma once

#include "workspace/os/folder.h"

enum volume_kind {
  VOLUME_LOCAL,
  VOLUME_WATCHABLE, /* local, and known to report every change */
  VOLUME_REMOTE,    /* a server or FUSE, where removing an open file leaves another in its folder */
  VOLUME_VIRTUAL,   /* such as /proc, which holds nobody's files */
};

enum volume_kind volume_kind_of(handle folder);
/* Whether a volume is mounted here. Where the system does not say, that is `is_other_device`. */
bool volume_starts_at(handle folder, bool is_other_device);

/* As file_open(), but it leaves the time of access alone where it may, and fails with EACCES rather
 * than fetch a file that is stored in a cloud. */
int file_open_unnoticed(handle folder, const char *name, handle *opened, struct entry *);

enum { CLONE_ALIGNMENT = 4096 };
/* Appends all of a file by a reflink. `offset` is aligned, and at or past the other's end. */
int file_append_clone(handle file, uint64_t offset, handle source);

/* A second name for a file, and its removal. They keep the file's times where the system can. */
int hard_link_make(handle folder, const char *name, handle to_folder, const char *to);
void hard_link_remove(handle folder, const char *name);
