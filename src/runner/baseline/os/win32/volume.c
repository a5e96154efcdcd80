#include "runner/baseline/os/volume.h"

#include <errno.h>

#include "runner/disk/os/file.h"
#include "workspace/os/win32/native.h"

/* The headers lack the last two. */
enum { REMOTE_DEVICE = 0x10, RECALL_ON_OPEN = 0x40000, RECALL_ON_DATA_ACCESS = 0x400000 };

enum volume_kind volume_kind_of(handle folder) {
  IO_STATUS_BLOCK outcome;
  FILE_FS_DEVICE_INFORMATION device = {0};
  (void)NtQueryVolumeInformationFile((HANDLE)folder, &outcome, &device, sizeof device,
                                     FileFsDeviceInformation);
  return device.Characteristics & REMOTE_DEVICE ? VOLUME_REMOTE : VOLUME_LOCAL;
}

/* A volume that is mounted on a folder is a link here, and is never entered. */
bool volume_starts_at(handle folder, bool is_other_device) {
  (void)folder, (void)is_other_device;
  return false;
}

int file_open_unnoticed(handle folder, const char *name, handle *opened, struct entry *entry) {
  handle found;
  FILE_ATTRIBUTE_TAG_INFO info;
  *opened = NO_HANDLE;
  int problem = native_open(folder, name, (struct opening){0}, &found);
  if (!problem) problem = native_attributes(found, &info);
  if (!problem &&
      (info.FileAttributes & (FILE_ATTRIBUTE_OFFLINE | RECALL_ON_OPEN | RECALL_ON_DATA_ACCESS)))
    problem = EACCES;
  if (!problem) problem = file_open(found, ".", opened);
  handle_close(&found);
  return problem ? problem : handle_stat(*opened, entry);
}

int file_append_clone(handle file, uint64_t offset, handle source) {
  (void)file, (void)offset, (void)source;
  return ENOSYS;
}

static int open_with_times(handle folder, const char *name, ACCESS_MASK access, handle *opened,
                           FILE_BASIC_INFO *times) {
  int problem =
      native_open(folder, name, (struct opening){.access = FILE_WRITE_ATTRIBUTES | access}, opened);
  return problem ? problem
                 : problem_of(GetFileInformationByHandleEx((HANDLE)*opened, FileBasicInfo, times,
                                                           sizeof *times));
}

/* A link moves the time of the last change, which is part of a file's `version`. And older systems
 * remove a name only once the whole file is no longer read-only. */
static void put_back(handle opened, const FILE_BASIC_INFO *old) {
  FILE_BASIC_INFO changes = {.ChangeTime = old->ChangeTime, .FileAttributes = old->FileAttributes};
  SetFileInformationByHandle((HANDLE)opened, FileBasicInfo, &changes, sizeof changes);
}

int hard_link_make(handle folder, const char *name, handle to_folder, const char *to) {
  handle file;
  FILE_BASIC_INFO old;
  bool knows_times = !open_with_times(folder, name, 0, &file, &old);
  int problem = file_make_hard_link(folder, name, to_folder, to);
  if (!problem && knows_times) put_back(file, &old);
  handle_close(&file);
  return problem;
}

void hard_link_remove(handle folder, const char *name) {
  handle link;
  FILE_BASIC_INFO old;
  if (open_with_times(folder, name, DELETE, &link, &old) || native_dispose(link))
    (void)file_remove(folder, name);
  else
    put_back(link, &old);
  handle_close(&link);
}
