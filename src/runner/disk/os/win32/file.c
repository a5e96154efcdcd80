#include "runner/disk/os/file.h"

#include <errno.h>
#include <stdatomic.h>

#include "core/memory.h"
#include "workspace/os/win32/native.h"

int file_open_entry(handle folder, const char *name, handle *opened, struct entry *reopened) {
  handle entry;
  struct entry found;
  int problem = native_open(folder, name, (struct opening){0}, &entry);
  if (!problem) problem = handle_stat(entry, &found);
  if (!problem && found.type != ENTRY_FILE) problem = EAGAIN;
  *opened = NO_HANDLE;
  /* A file in OneDrive has contents only through its filter. */
  struct opening to_read = {.access = FILE_READ_DATA, .through_filter = true};
  if (!problem) problem = native_open(entry, ".", to_read, opened);
  if (!problem) problem = handle_stat(*opened, reopened);
  if (!problem && !entry_is_same(&found, reopened)) problem = EAGAIN;
  if (problem) handle_close(opened);
  handle_close(&entry);
  return problem;
}

int file_open(handle folder, const char *name, handle *opened) {
  struct entry entry;
  return file_open_entry(folder, name, opened, &entry);
}

int file_read(handle file, uint64_t offset, void *bytes, size_t space, size_t *length) {
  DWORD count = 1;
  for (*length = 0; *length < space && count > 0; *length += count) {
    uint64_t at = offset + *length;
    OVERLAPPED position = {.Offset = (DWORD)at, .OffsetHigh = (DWORD)(at >> 32)};
    DWORD wanted = (DWORD)size_min(space - *length, MAXDWORD);
    if (!ReadFile((HANDLE)file, (char *)bytes + *length, wanted, &count, &position))
      return GetLastError() == ERROR_HANDLE_EOF ? 0 : problem_of(FALSE);
  }
  return 0;
}

/* A file starts with its folder's rights. Callers copy another's before they write a secret. */
int file_create(handle folder, const char *name, bool is_private, handle *opened) {
  (void)is_private;
  struct opening how = {
      .access = FILE_GENERIC_WRITE, .disposition = FILE_CREATE, .options = FILE_NON_DIRECTORY_FILE};
  return native_open(folder, name, how, opened);
}

/* Only ReFS has them. */
int file_clone(handle from, handle folder, const char *name) {
  (void)from, (void)folder, (void)name;
  return ENOSYS;
}

int file_write(handle file, const void *bytes, size_t length) {
  DWORD count;
  for (size_t written = 0; written < length; written += count) {
    DWORD wanted = (DWORD)size_min(length - written, MAXDWORD);
    if (!WriteFile((HANDLE)file, (const char *)bytes + written, wanted, &count, NULL))
      return problem_of(FALSE);
  }
  return 0;
}

int file_sync(handle file) {
  int problem = problem_of(FlushFileBuffers((HANDLE)file));
  return problem == ENOSYS ? 0 : problem;
}

void file_start_writeback(handle file) {
  (void)file;
}

/* Only an administrator may flush a volume. */
void folder_sync_disk(handle folder) {
  (void)folder;
}

void file_set_modified(handle folder, const char *name, struct file_time moment) {
  handle entry;
  if (native_open(folder, name, (struct opening){.access = FILE_WRITE_ATTRIBUTES}, &entry)) return;
  FILE_BASIC_INFO changes = {.LastWriteTime.QuadPart =
                                 (moment.seconds + SECONDS_BEFORE_1970) * TICKS_PER_SECOND +
                                 moment.nanoseconds / NANOSECONDS_PER_TICK};
  SetFileInformationByHandle((HANDLE)entry, FileBasicInfo, &changes, sizeof changes);
  handle_close(&entry);
}

void file_set_permissions(handle file, uint32_t mode) {
  (void)file;
  (void)mode;
}

/* Of a mode, there is only the mark for read-only files. */
int file_set_rights(handle folder, const char *name, const struct entry *wanted, bool may_set_id) {
  (void)may_set_id;
  if (wanted->type != ENTRY_FILE) return 0;
  handle entry;
  FILE_ATTRIBUTE_TAG_INFO old;
  int problem =
      native_open(folder, name, (struct opening){.access = FILE_WRITE_ATTRIBUTES}, &entry);
  if (!problem) problem = native_attributes(entry, &old);
  if (!problem) {
    FILE_BASIC_INFO changes = {
        .FileAttributes =
            (old.FileAttributes & ~(DWORD)(FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_NORMAL)) |
            FILE_ATTRIBUTE_ARCHIVE | (wanted->mode & 0200 ? 0 : FILE_ATTRIBUTE_READONLY)};
    problem = problem_of(
        SetFileInformationByHandle((HANDLE)entry, FileBasicInfo, &changes, sizeof changes));
  }
  handle_close(&entry);
  return problem;
}

/* Making a symbolic link takes a privilege, and a junction is no true copy of one. */
int file_make_link(handle folder, const char *name, const char *target) {
  (void)folder, (void)name, (void)target;
  return EPERM;
}

int file_remove(handle folder, const char *name) {
  struct entry entry;
  int problem = folder_stat(folder, name, &entry);
  if (problem) return problem;
  return entry.type == ENTRY_FOLDER ? EISDIR : native_remove(folder, name, 0);
}

/* No file is mounted alone. */
int file_overwrite(handle from_folder, const char *from, handle to_folder, const char *to) {
  (void)from_folder, (void)from, (void)to_folder, (void)to;
  return EBUSY;
}

bool folders_share_mount(handle a, handle b) {
  struct entry first, second;
  return !handle_stat(a, &first) && !handle_stat(b, &second) && first.device == second.device;
}

/* With a quota, the sizes are the user's own. */
struct disk_space file_disk_space(handle opened) {
  IO_STATUS_BLOCK outcome;
  FILE_FS_SIZE_INFORMATION disk;
  if (problem_of_status(NtQueryVolumeInformationFile((HANDLE)opened, &outcome, &disk, sizeof disk,
                                                     FileFsSizeInformation)))
    return (struct disk_space){0};
  uint64_t unit = (uint64_t)disk.SectorsPerAllocationUnit * disk.BytesPerSector;
  return (struct disk_space){.bytes = {(uint64_t)disk.TotalAllocationUnits.QuadPart * unit,
                                       (uint64_t)disk.AvailableAllocationUnits.QuadPart * unit}};
}

bool file_is_past_quota(int problem) {
  (void)problem;
  return false;
}

char *file_temporary_name(void) {
  static atomic_uint serial;
  return string_format(".chatluna-%lx-%x-%lx.tmp", GetCurrentProcessId(),
                       atomic_fetch_add(&serial, 1), GetTickCount());
}
