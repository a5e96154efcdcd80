/* The runner's own small files, by absolute path and with no regard for the boundary. */
#pragma once

#include "core/buffer.h"
#include "core/error.h"
#include "core/json.h"
#include "workspace/os/folder.h"

/* Whether anything has that name, even a link. It takes one system call. */
bool disk_exists(const char *path);
/* Makes the folder and those above it, where they are missing. */
bool disk_make_folders(const char *path, struct error *);
/* The names in a folder, as an array. A missing folder is empty. */
cJSON *disk_list(const char *folder);
/* With all that is in it, as far as it can. */
void disk_remove(const char *path);

/* For reading, or NO_HANDLE. */
handle disk_open(const char *path);
/* Appends the whole file, or nothing if it is missing. */
void disk_read(const char *path, struct buffer *);
/* Does nothing if anything has that name, even a link. */
void disk_create(const char *path, const char *text);
/* A reader sees the old contents or the new. Returns the file, open to append, or NO_HANDLE. */
handle disk_replace(const char *path, const struct buffer *);
