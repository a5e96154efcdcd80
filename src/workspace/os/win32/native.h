/* A handle is a HANDLE. Only the native API opens a name relative to a folder's handle, and it
 * reads nothing into the name. Each int result is 0 or an errno value. */
#pragma once

#include <windows.h>
#include <winternl.h>

#include "workspace/os/folder.h"
#include "workspace/os/win32/wide.h"

/* FILETIME counts these from 1601. */
enum { TICKS_PER_SECOND = 10 * 1000 * 1000, NANOSECONDS_PER_TICK = 100 };
#define SECONDS_BEFORE_1970 11644473600LL

int problem_of_error(DWORD error);
int problem_of_status(NTSTATUS);
/* For a call that returns FALSE on failure. */
int problem_of(BOOL succeeded);

struct opening {
  ACCESS_MASK access; /* beyond reading attributes */
  ULONG disposition;  /* 0 is FILE_OPEN */
  ULONG options;
  bool through_filter; /* lets a reparse point that is no link do its work */
  void *security;
};

/* Shares everything, so that our handles stop no other program. With NO_HANDLE as the folder, the
 * name is an absolute path. */
int native_open(handle folder, const char *name, struct opening, handle *opened);
/* Removes an entry even if it is read-only, and frees its name at once where the disk can. */
int native_remove(handle folder, const char *name, ULONG options);
/* The same for an entry that is open with the right to delete it. */
int native_dispose(handle);
int native_attributes(handle, FILE_ATTRIBUTE_TAG_INFO *);
/* The path that an open entry has now, in our form, or NULL. Release it with free(). */
char *native_path(handle);
/* A path from the system, in our form. NULL unless it is absolute. Release it with free(). */
char *native_import(const wide_char *path);
/* An absolute path as the native API spells it. Release it with free(). */
wide_char *native_object_path(const char *path);

/* Whether it can be one component. Windows itself would call a long one merely invalid. */
int native_check_name(const char *name);
