/* The part of folder.h that reads names from a folder. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/os/folder.h"
#include "workspace/os/win32/native.h"
#include "workspace/path.h"

enum { BATCH_BYTES = 16 * 1024 };

/* winternl.h leaves it out. */
NTSTATUS NTAPI NtQueryDirectoryFile(HANDLE, HANDLE event, PIO_APC_ROUTINE, void *apc_context,
                                    IO_STATUS_BLOCK *, void *records, ULONG space,
                                    FILE_INFORMATION_CLASS, BOOLEAN only_one, UNICODE_STRING *mask,
                                    BOOLEAN restart);

/* Only its tag tells whether a reparse point is a link. */
static enum entry_type type_of(ULONG attributes) {
  if (attributes & FILE_ATTRIBUTE_REPARSE_POINT) return ENTRY_UNKNOWN;
  return attributes & FILE_ATTRIBUTE_DIRECTORY ? ENTRY_FOLDER : ENTRY_FILE;
}

static bool visit_batch(const char *batch, folder_visitor *visit, void *context) {
  for (;;) {
    const FILE_BOTH_DIR_INFORMATION *record = (const void *)batch;
    char *name = wide_to_text(record->FileName, record->FileNameLength / sizeof(wide_char));
    bool goes_on = !path_is_name(name) || visit(context, name, type_of(record->FileAttributes));
    free(name);
    if (!goes_on || record->NextEntryOffset == 0) return goes_on;
    batch += record->NextEntryOffset;
  }
}

/* `mask` may be NULL. */
static int visit_matches(handle folder, UNICODE_STRING *mask, folder_visitor *visit,
                         void *context) {
  const NTSTATUS no_more_files = (NTSTATUS)0x80000006, no_such_file = (NTSTATUS)0xC000000F;
  struct opening to_list = {.access = FILE_LIST_DIRECTORY, .options = FILE_DIRECTORY_FILE};
  handle readable;
  int problem = native_open(folder, ".", to_list, &readable);
  char *batch = memory_alloc(BATCH_BYTES);
  for (bool goes_on = !problem; goes_on;) {
    IO_STATUS_BLOCK outcome;
    NTSTATUS status =
        NtQueryDirectoryFile((HANDLE)readable, NULL, NULL, NULL, &outcome, batch, BATCH_BYTES,
                             FileBothDirectoryInformation, FALSE, mask, FALSE);
    if (status == no_more_files || status == no_such_file) break;
    problem = problem_of_status(status);
    goes_on = !problem && visit_batch(batch, visit, context);
  }
  free(batch);
  handle_close(&readable);
  return problem;
}

int folder_each(handle folder, folder_visitor *visit, void *context) {
  return visit_matches(folder, NULL, visit, context);
}

static bool keep_name(void *kept, const char *name, enum entry_type type) {
  (void)type;
  *(char **)kept = string_copy(name);
  return false;
}

/* For a folder that may be passed through but not listed. */
static char *ask_entry(handle folder, const char *name) {
  handle entry;
  char *path = native_open(folder, name, (struct opening){0}, &entry) ? NULL : native_path(entry);
  char *stored = path ? string_copy(strrchr(path, '/') + 1) : NULL;
  free(path);
  handle_close(&entry);
  return stored;
}

/* A mask matches in any case, and matches a short name such as PROGRA~1 too. No name that opens has
 * a wildcard in it. */
char *folder_stored_name(handle folder, const char *name) {
  wide_char *units = wide_from_text(name);
  UNICODE_STRING mask;
  RtlInitUnicodeString(&mask, units);
  char *stored = NULL;
  (void)visit_matches(folder, &mask, keep_name, &stored);
  free(units);
  return stored ? stored : ask_entry(folder, name);
}
