/* Files, named as workspace/os/folder.h names them. Each int result is 0 or an errno value. */
#pragma once

#include <stddef.h>

#include "workspace/os/folder.h"

/* Opens for reading, and never waits for a pipe or a device. What is no regular file by then gives
 * EAGAIN. */
int file_open(handle folder, const char *name, handle *opened);
/* The same, and tells what was opened. */
int file_open_entry(handle folder, const char *name, handle *opened, struct entry *);
/* Fills the space unless the file ends first. */
int file_read(handle file, uint64_t offset, void *bytes, size_t space, size_t *length);

/* A new file, open for writing. A private one is for the user alone until it is given a mode. */
int file_create(handle folder, const char *name, bool is_private, handle *opened);
/* A new private file that shares the blocks of `from`, on a disk that has reflinks. */
int file_clone(handle from, handle folder, const char *name);
int file_write(handle file, const void *bytes, size_t length);
/* Has the disk begin on what was written so far, where the system offers that. */
void file_start_writeback(handle file);
/* Returns once the contents are on the disk. */
int file_sync(handle file);
/* The same for all that was written to the folder's disk, where the system offers that. */
void folder_sync_disk(handle folder);

/* Gives an open file or folder the owner, permissions and extended attributes of `model`, an entry
 * of `model_folder`. If only the owner cannot be given, it clears `*owner_kept` and succeeds. */
int file_copy_metadata(handle file, handle model_folder, const char *model_name,
                       const struct entry *model, bool *owner_kept);
/* Where the file system allows it. */
void file_set_modified(handle folder, const char *name, struct file_time);
/* Sets the nine permission bits, where the system has them. It is several calls cheaper than
 * `file_set_rights`, which has to guard against links. */
void file_set_permissions(handle file, uint32_t mode);

/* Set-user-ID and set-group-ID. */
enum { SET_ID_BITS = 06000 };
/* Gives an entry the mode of `wanted` and, where the user may, its owner and group. A file gains
 * SET_ID_BITS only with `may_set_id`. */
int file_set_rights(handle folder, const char *name, const struct entry *wanted, bool may_set_id);

int file_make_link(handle folder, const char *name, const char *target);
/* Makes again a link that was `old`. On Windows, one to a folder becomes a junction where it can,
 * since only that needs no privilege. */
int file_remake_link(handle folder, const char *name, const char *target, const struct entry *old);
int file_make_hard_link(handle from_folder, const char *from, handle to_folder, const char *to);
/* Removes anything but a folder. */
int file_remove(handle folder, const char *name);

enum rename_mode { RENAME_REPLACING, RENAME_IF_ABSENT };
int file_rename(handle from_folder, const char *from, handle to_folder, const char *to,
                enum rename_mode);

/* Stands in for a replacing rename that gave EBUSY because `to` is a file that is mounted alone:
 * copies the contents into it and removes `from`. That is not atomic, but a lack of room for more
 * leaves the old contents. Gives EBUSY for anything else. */
int file_overwrite(handle from_folder, const char *from, handle to_folder, const char *to);

/* Whether a rename can lead from one folder to the other. */
bool folders_share_mount(handle a, handle b);

/* `available` is what an ordinary user may take. A `total` of 0 means no limit, or none known. */
struct capacity {
  uint64_t total, available;
};
struct disk_space {
  struct capacity bytes, entries;
};
/* Of the disk that an open file or folder is on. */
struct disk_space file_disk_space(handle);
/* Whether an errno value tells of a quota that those figures do not show. */
bool file_is_past_quota(int problem);

/* A name that no other call or runner picks. Release it with free(). */
char *file_temporary_name(void);
