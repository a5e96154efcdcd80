#include "workspace/os/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/os/syntax.h"
#include "workspace/os/win32/native.h"
#include "workspace/os/win32/reparse.h"
#include "workspace/path.h"

#include <winioctl.h>

static const struct opening to_pass = {.options = FILE_DIRECTORY_FILE};

void handle_close(handle *opened) {
  if (*opened != NO_HANDLE) CloseHandle((HANDLE)*opened);
  *opened = NO_HANDLE;
}

static struct file_time file_time_of(LARGE_INTEGER time) {
  return (struct file_time){time.QuadPart / TICKS_PER_SECOND - SECONDS_BEFORE_1970,
                            (int32_t)(time.QuadPart % TICKS_PER_SECOND) * NANOSECONDS_PER_TICK};
}

static enum entry_type type_of(handle opened, DWORD attributes) {
  FILE_ATTRIBUTE_TAG_INFO info;
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) &&
      (native_attributes(opened, &info) || reparse_is_link(info.ReparseTag)))
    return ENTRY_LINK;
  return attributes & FILE_ATTRIBUTE_DIRECTORY ? ENTRY_FOLDER : ENTRY_FILE;
}

static uint32_t mode_of(DWORD attributes) {
  if (attributes & FILE_ATTRIBUTE_DIRECTORY) return 0777;
  return attributes & FILE_ATTRIBUTE_READONLY ? 0444 : 0666;
}

int handle_stat(handle opened, struct entry *entry) {
  BY_HANDLE_FILE_INFORMATION info;
  FILE_BASIC_INFO basic;
  int problem =
      problem_of(GetFileInformationByHandle((HANDLE)opened, &info) &&
                 GetFileInformationByHandleEx((HANDLE)opened, FileBasicInfo, &basic, sizeof basic));
  if (problem) return problem;
  *entry = (struct entry){
      .type = type_of(opened, info.dwFileAttributes),
      .mode = mode_of(info.dwFileAttributes),
      .links = info.nNumberOfLinks,
      .size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow,
      .device = info.dwVolumeSerialNumber,
      .number = (uint64_t)info.nFileIndexHigh << 32 | info.nFileIndexLow,
      .modified = file_time_of(basic.LastWriteTime),
      .changed = file_time_of(basic.ChangeTime),
  };
  return 0;
}

int folder_stat(handle folder, const char *name, struct entry *entry) {
  handle opened;
  int problem = native_open(folder, name, (struct opening){0}, &opened);
  if (!problem) problem = handle_stat(opened, entry);
  handle_close(&opened);
  return problem;
}

/* `subst` makes such a drive. Any other leads to a device. */
char *folder_anchor_alias(const char *anchor) {
  wide_char drive[] = {(wide_char)anchor[0], ':', 0}, target[PATH_MAX_BYTES];
  if (syntax_is_share(anchor) || !QueryDosDeviceW(drive, target, COUNT_OF(target))) return NULL;
  return native_import(target);
}

int folder_open_anchor(const char *anchor, handle *opened) {
  return native_open(NO_HANDLE, anchor, to_pass, opened);
}

/* The native API knows no "..". */
static int open_parent(handle folder, handle *opened) {
  char *path = native_path(folder);
  *opened = NO_HANDLE;
  if (!path) return ENAMETOOLONG;
  char *parent = path_parent(path);
  int problem = native_open(NO_HANDLE, parent, to_pass, opened);
  free(parent);
  free(path);
  return problem;
}

int folder_open(handle folder, const char *name, handle *opened) {
  if (strcmp(name, "..") == 0) return open_parent(folder, opened);
  struct entry entry;
  int problem = native_open(folder, name, to_pass, opened);
  if (!problem) problem = handle_stat(*opened, &entry);
  if (!problem && entry.type != ENTRY_FOLDER) problem = ENOTDIR;
  if (problem) handle_close(opened);
  return problem;
}

int folder_read_link(handle folder, const char *name, char **target) {
  char data[MAXIMUM_REPARSE_DATA_BUFFER_SIZE];
  DWORD length;
  handle link;
  int problem = native_open(folder, name, (struct opening){0}, &link);
  if (!problem)
    problem = problem_of(DeviceIoControl((HANDLE)link, FSCTL_GET_REPARSE_POINT, NULL, 0, data,
                                         sizeof data, &length, NULL));
  handle_close(&link);
  return problem ? problem : reparse_read_target(data, length, target);
}

/* For a folder, the same right is that of adding a file. Not every file system refuses to open a
 * file that is marked read-only. */
int folder_check_writable(handle folder, const char *name) {
  handle opened;
  struct entry entry;
  int problem = native_open(folder, name, (struct opening){.access = FILE_WRITE_DATA}, &opened);
  if (!problem) problem = handle_stat(opened, &entry);
  if (!problem && entry.mode == mode_of(FILE_ATTRIBUTE_READONLY)) problem = EACCES;
  handle_close(&opened);
  return problem;
}

int folder_make(handle folder, const char *name) {
  handle made;
  struct opening how = {.disposition = FILE_CREATE, .options = FILE_DIRECTORY_FILE};
  int problem = native_open(folder, name, how, &made);
  handle_close(&made);
  return problem;
}

int folder_remove(handle folder, const char *name) {
  return native_remove(folder, name, FILE_DIRECTORY_FILE);
}

/* NTFS journals its folders, and has no cheaper flush than that of the whole volume's log. */
void folder_sync(handle folder) {
  (void)folder;
}
