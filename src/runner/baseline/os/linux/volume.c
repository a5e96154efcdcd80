#include "runner/baseline/os/volume.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/attributes.h"
#include "workspace/os/posix/descriptor.h"

/* The headers of old systems lack many of these numbers, and the two structures below. */
static const struct {
  uint32_t magic;
  enum volume_kind kind;
} kinds[] = {
    {0x0000ef53, VOLUME_WATCHABLE}, /* ext2, ext3, ext4 */
    {0x58465342, VOLUME_WATCHABLE}, /* XFS */
    {0x9123683e, VOLUME_WATCHABLE}, /* Btrfs */
    {0xf2f52010, VOLUME_WATCHABLE}, /* F2FS */
    {0x01021994, VOLUME_WATCHABLE}, /* tmpfs */
    {0x794c7630, VOLUME_WATCHABLE}, /* OverlayFS */
    {0x00006969, VOLUME_REMOTE},    /* NFS */
    {0x65735546, VOLUME_REMOTE},    /* FUSE, virtiofs */
    {0xff534d42, VOLUME_REMOTE},    /* CIFS */
    {0xfe534d42, VOLUME_REMOTE},    /* SMB2 */
    {0x01021997, VOLUME_REMOTE},    /* 9P */
    {0x00c36400, VOLUME_REMOTE},    /* Ceph */
    {0x6b414653, VOLUME_REMOTE},    /* AFS */
    {0x786f4256, VOLUME_REMOTE},    /* VirtualBox's shared folders */
    {0x00009fa0, VOLUME_VIRTUAL},   /* proc */
    {0x62656572, VOLUME_VIRTUAL},   /* sysfs */
    {0x00001cd1, VOLUME_VIRTUAL},   /* devpts */
    {0x0027e0eb, VOLUME_VIRTUAL},   /* cgroup */
    {0x63677270, VOLUME_VIRTUAL},   /* cgroup2 */
    {0x64626720, VOLUME_VIRTUAL},   /* debugfs */
    {0x74726163, VOLUME_VIRTUAL},   /* tracefs */
    {0x19800202, VOLUME_VIRTUAL},   /* mqueue */
    {0x00000187, VOLUME_VIRTUAL},   /* autofs, where a look would mount things */
};

struct extended_status {
  uint32_t mask, block_bytes;
  uint64_t attributes, others[5], known_attributes, rest[24];
};

struct clone_range {
  int64_t source;
  uint64_t source_offset, length, offset;
};

enum { ATTRIBUTE_MOUNT_ROOT = 0x2000, DO_NOT_SYNC = 0x4000 };
#define CLONE_RANGE _IOW(0x94, 13, struct clone_range)

enum volume_kind volume_kind_of(handle folder) {
  struct statfs status;
  if (fstatfs((int)folder, &status) < 0) return VOLUME_REMOTE;
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (kinds[i].magic == (uint32_t)status.f_type) return kinds[i].kind;
  return VOLUME_LOCAL;
}

/* The device alone would miss a bind mount, and take a Btrfs subvolume for a mount. */
bool volume_starts_at(handle folder, bool is_other_device) {
  struct extended_status status = {0};
  (void)syscall(SYS_statx, (int)folder, "", AT_EMPTY_PATH | DO_NOT_SYNC, 0, &status);
  if (!(status.known_attributes & ATTRIBUTE_MOUNT_ROOT)) return is_other_device;
  return status.attributes & ATTRIBUTE_MOUNT_ROOT;
}

int file_open_unnoticed(handle folder, const char *name, handle *opened, struct entry *entry) {
  int problem = descriptor_open_to_read(folder, name, O_NONBLOCK, opened);
  return problem ? problem : handle_stat(*opened, entry);
}

int file_append_clone(handle file, uint64_t offset, handle source) {
  struct clone_range whole = {.source = source, .offset = offset};
  int problem = problem_of(ioctl((int)file, CLONE_RANGE, &whole));
  return problem ? problem : problem_of(lseek((int)file, 0, SEEK_END) < 0 ? -1 : 0);
}
