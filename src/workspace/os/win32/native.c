#include "workspace/os/win32/native.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/os/syntax.h"

enum { MAX_NAME_UNITS = 255 };
/* Windows 10 1809 has all of these; the headers have none. */
enum { DISPOSITION_EX = 64, DISPOSE_DELETE = 1, DISPOSE_AT_ONCE = 2, DISPOSE_READ_ONLY = 0x10 };

int problem_of_error(DWORD error) {
  switch (error) {
  case ERROR_SUCCESS: return 0;
  case ERROR_FILE_NOT_FOUND:
  case ERROR_PATH_NOT_FOUND:
  case ERROR_INVALID_DRIVE:
  case ERROR_BAD_NETPATH:
  case ERROR_BAD_NET_NAME: return ENOENT;
  case ERROR_DIRECTORY: return ENOTDIR;
  case ERROR_FILE_EXISTS:
  case ERROR_ALREADY_EXISTS: return EEXIST;
  case ERROR_DIR_NOT_EMPTY: return ENOTEMPTY;
  case ERROR_INVALID_NAME:
  case ERROR_BAD_PATHNAME: return EILSEQ;
  case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
  case ERROR_ACCESS_DENIED:
  case ERROR_LOGON_FAILURE: return EACCES;
  case ERROR_PRIVILEGE_NOT_HELD: return EPERM;
  case ERROR_WRITE_PROTECT: return EROFS;
  case ERROR_DISK_FULL:
  case ERROR_HANDLE_DISK_FULL:
  case ERROR_DISK_QUOTA_EXCEEDED: return ENOSPC;
  case ERROR_FILE_TOO_LARGE: return EFBIG;
  case ERROR_SHARING_VIOLATION:
  case ERROR_LOCK_VIOLATION:
  case ERROR_USER_MAPPED_FILE: return EBUSY;
  case ERROR_NOT_SAME_DEVICE: return EXDEV;
  case ERROR_NOT_A_REPARSE_POINT: return EINVAL;
  case ERROR_INVALID_FUNCTION:
  case ERROR_INVALID_PARAMETER:
  case ERROR_CALL_NOT_IMPLEMENTED:
  case ERROR_NOT_SUPPORTED: return ENOSYS;
  default: return EIO;
  }
}

int problem_of_status(NTSTATUS status) {
  /* As error numbers, both of these are "access denied". */
  const NTSTATUS delete_pending = (NTSTATUS)0xC0000056, is_a_directory = (NTSTATUS)0xC00000BA;
  if (status == delete_pending) return ENOENT;
  if (status == is_a_directory) return EISDIR;
  return NT_SUCCESS(status) ? 0 : problem_of_error(RtlNtStatusToDosError(status));
}

int problem_of(BOOL succeeded) {
  if (succeeded) return 0;
  int problem = problem_of_error(GetLastError());
  return problem ? problem : EIO;
}

wide_char *native_object_path(const char *path) {
  char *prefixed = syntax_is_share(path) ? string_format("/?\?/UNC/%s", path + 2)
                                         : string_format("/?\?/%s", path);
  wide_char *units = wide_from_path(prefixed);
  free(prefixed);
  return units;
}

static wide_char *object_name(handle folder, const char *name) {
  if (folder == NO_HANDLE) return native_object_path(name);
  return wide_from_text(strcmp(name, ".") == 0 ? "" : name);
}

int native_check_name(const char *name) {
  if (strpbrk(name, "\\:")) return EILSEQ;
  wide_char *units = wide_from_text(name);
  size_t length = wcslen(units);
  free(units);
  return length > MAX_NAME_UNITS ? ENAMETOOLONG : 0;
}

int native_open(handle folder, const char *name, struct opening how, handle *opened) {
  *opened = NO_HANDLE;
  int problem = folder == NO_HANDLE ? 0 : native_check_name(name);
  if (problem) return problem;
  wide_char *units = object_name(folder, name);
  UNICODE_STRING counted;
  RtlInitUnicodeString(&counted, units);
  OBJECT_ATTRIBUTES object = {.Length = sizeof object,
                              .RootDirectory = folder == NO_HANDLE ? NULL : (HANDLE)folder,
                              .ObjectName = &counted,
                              .Attributes = OBJ_CASE_INSENSITIVE,
                              .SecurityDescriptor = how.security};
  ULONG options = how.options | FILE_SYNCHRONOUS_IO_NONALERT;
  if (!how.through_filter) options |= FILE_OPEN_REPARSE_POINT;
  HANDLE file;
  IO_STATUS_BLOCK outcome;
  problem = problem_of_status(
      NtCreateFile(&file, how.access | FILE_READ_ATTRIBUTES | SYNCHRONIZE, &object, &outcome, NULL,
                   FILE_ATTRIBUTE_NORMAL, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                   how.disposition ? how.disposition : FILE_OPEN, options, NULL, 0));
  free(units);
  if (!problem) *opened = (handle)file;
  return problem;
}

int native_attributes(handle opened, FILE_ATTRIBUTE_TAG_INFO *info) {
  return problem_of(
      GetFileInformationByHandleEx((HANDLE)opened, FileAttributeTagInfo, info, sizeof *info));
}

static void make_writable(handle entry) {
  FILE_ATTRIBUTE_TAG_INFO old;
  handle changeable;
  if (native_attributes(entry, &old) || !(old.FileAttributes & FILE_ATTRIBUTE_READONLY) ||
      native_open(entry, ".", (struct opening){.access = FILE_WRITE_ATTRIBUTES}, &changeable))
    return;
  FILE_BASIC_INFO changes = {.FileAttributes = FILE_ATTRIBUTE_NORMAL};
  SetFileInformationByHandle((HANDLE)changeable, FileBasicInfo, &changes, sizeof changes);
  handle_close(&changeable);
}

int native_dispose(handle entry) {
  IO_STATUS_BLOCK outcome;
  ULONG flags = DISPOSE_DELETE | DISPOSE_AT_ONCE | DISPOSE_READ_ONLY;
  int problem = problem_of_status(NtSetInformationFile(
      (HANDLE)entry, &outcome, &flags, sizeof flags, (FILE_INFORMATION_CLASS)DISPOSITION_EX));
  if (problem != ENOSYS) return problem;
  make_writable(entry);
  FILE_DISPOSITION_INFO at_close = {TRUE};
  return problem_of(
      SetFileInformationByHandle((HANDLE)entry, FileDispositionInfo, &at_close, sizeof at_close));
}

int native_remove(handle folder, const char *name, ULONG options) {
  handle entry;
  int problem =
      native_open(folder, name, (struct opening){.access = DELETE, .options = options}, &entry);
  if (!problem) problem = native_dispose(entry);
  handle_close(&entry);
  return problem;
}

char *native_import(const wide_char *path) {
  char *text = wide_to_text(path, wcslen(path));
  char *imported = syntax_import(text);
  free(text);
  if (imported && syntax_anchor_length(imported) > 0) return imported;
  free(imported);
  return NULL;
}

char *native_path(handle opened) {
  wide_char *units = memory_alloc(UNICODE_STRING_MAX_BYTES);
  DWORD length = GetFinalPathNameByHandleW((HANDLE)opened, units, UNICODE_STRING_MAX_CHARS, 0);
  char *path = length > 0 && length < UNICODE_STRING_MAX_CHARS ? native_import(units) : NULL;
  free(units);
  return path;
}
