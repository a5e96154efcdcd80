/* The part of file.h that gives an entry another name. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "workspace/os/win32/native.h"
#include "workspace/path.h"

/* Windows 10 1607 has these on NTFS; the headers have none. */
enum { RENAME_EX = 65, REPLACE = 1, REPLACE_EVEN_IF_OPEN = 2 };
/* Virus scanners and the indexer hold each new file for a moment. */
enum { ATTEMPTS = 10, PAUSE_MS = 50 };

/* The older request reads the first byte of `flags` as REPLACE. */
struct new_name {
  ULONG flags;
  HANDLE folder;
  ULONG bytes;
  wide_char units[];
};

/* Takes the units. Without a folder, they are a whole path. */
static int request_name(handle entry, HANDLE folder, wide_char *units, int kind, ULONG flags) {
  ULONG bytes = (ULONG)(wcslen(units) * sizeof *units), size = sizeof(struct new_name) + bytes;
  struct new_name *request = memory_alloc(size);
  request->flags = flags;
  request->folder = folder;
  request->bytes = bytes;
  memcpy(request->units, units, bytes);
  IO_STATUS_BLOCK outcome;
  int problem = problem_of_status(
      NtSetInformationFile((HANDLE)entry, &outcome, request, size, (FILE_INFORMATION_CLASS)kind));
  free(request);
  free(units);
  return problem;
}

/* A network folder may take no name that is relative to a handle. */
static int request_path(handle entry, handle folder, const char *name, int kind, ULONG flags) {
  char *parent = native_path(folder);
  if (!parent) return ENOSYS;
  char *path = path_join(parent, name);
  int problem = request_name(entry, NULL, native_object_path(path), kind, flags);
  free(path);
  free(parent);
  return problem;
}

static int set_name(handle entry, handle folder, const char *name, enum rename_mode mode) {
  ULONG flags = mode == RENAME_REPLACING ? REPLACE | REPLACE_EVEN_IF_OPEN : 0;
  int problem = request_name(entry, (HANDLE)folder, wide_from_text(name), RENAME_EX, flags);
  if (problem != ENOSYS) return problem;
  flags &= REPLACE;
  problem = request_name(entry, (HANDLE)folder, wide_from_text(name), FileRenameInformation, flags);
  return problem == ENOSYS ? request_path(entry, folder, name, FileRenameInformation, flags)
                           : problem;
}

/* A rename replaces no folder, and no link to one. */
static int clear_the_way(handle entry, handle folder, const char *name) {
  struct entry moved, found;
  int problem = handle_stat(entry, &moved);
  if (problem || folder_stat(folder, name, &found) || found.type == ENTRY_FILE) return problem;
  if (moved.device != found.device) return EXDEV;
  return entry_is_same(&moved, &found) ? 0 : native_remove(folder, name, 0);
}

static int try_rename(handle from_folder, const char *from, handle to_folder, const char *to,
                      enum rename_mode mode) {
  handle entry;
  int problem = native_open(from_folder, from, (struct opening){.access = DELETE}, &entry);
  if (!problem && mode == RENAME_REPLACING) problem = clear_the_way(entry, to_folder, to);
  if (!problem) problem = set_name(entry, to_folder, to, mode);
  handle_close(&entry);
  return problem;
}

int file_rename(handle from_folder, const char *from, handle to_folder, const char *to,
                enum rename_mode mode) {
  int problem = native_check_name(to);
  if (problem) return problem;
  for (int attempt = 1;; attempt++) {
    problem = try_rename(from_folder, from, to_folder, to, mode);
    if ((problem != EBUSY && problem != EACCES) || attempt == ATTEMPTS) return problem;
    Sleep(PAUSE_MS);
  }
}

/* A file that another program has locked could be linked, but the link could not be removed. */
int file_make_hard_link(handle from_folder, const char *from, handle to_folder, const char *to) {
  handle entry;
  int problem = native_open(from_folder, from, (struct opening){.access = DELETE}, &entry);
  if (problem) return problem;
  problem = request_name(entry, (HANDLE)to_folder, wide_from_text(to), FileLinkInformation, 0);
  if (problem == ENOSYS) problem = request_path(entry, to_folder, to, FileLinkInformation, 0);
  handle_close(&entry);
  return problem;
}
