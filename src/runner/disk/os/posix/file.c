#include "runner/disk/os/file.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/disk/os/posix/extensions.h"
#include "workspace/os/posix/descriptor.h"

int file_open_entry(handle folder, const char *name, handle *opened, struct entry *entry) {
  int problem = descriptor_open(folder, name, O_RDONLY | O_NONBLOCK, 0, opened);
  if (!problem) problem = handle_stat(*opened, entry);
  if (problem == ELOOP || (!problem && entry->type != ENTRY_FILE)) problem = EAGAIN;
  if (problem) handle_close(opened);
  return problem;
}

int file_open(handle folder, const char *name, handle *opened) {
  struct entry entry;
  return file_open_entry(folder, name, opened, &entry);
}

int file_read(handle file, uint64_t offset, void *bytes, size_t space, size_t *length) {
  for (*length = 0; *length < space;) {
    ssize_t count =
        pread((int)file, (char *)bytes + *length, space - *length, (off_t)(offset + *length));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) *length += (size_t)count;
  }
  return 0;
}

int file_create(handle folder, const char *name, bool is_private, handle *opened) {
  return descriptor_open(folder, name, O_WRONLY | O_CREAT | O_EXCL, is_private ? 0600 : 0666,
                         opened);
}

int file_write(handle file, const void *bytes, size_t length) {
  for (size_t written = 0; written < length;) {
    ssize_t count = write((int)file, (const char *)bytes + written, length - written);
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) written += (size_t)count;
  }
  return 0;
}

static bool is_unsupported(int problem) {
  return problem == ENOSYS || problem == EINVAL || problem == ENOTSUP;
}

int file_sync(handle file) {
  int problem = problem_of(fsync((int)file));
  return is_unsupported(problem) ? 0 : problem;
}

/* Another group gets no more than everyone has. */
static uint32_t mode_for_other_group(uint32_t mode) {
  return mode & (~(uint32_t)S_IRWXG | (mode & S_IRWXO) << 3);
}

/* Returns the mode that is safe to give, now that the owners are what they are. */
static mode_t give_owners(int file, const struct entry *own, const struct entry *model,
                          bool *owner_kept) {
  *owner_kept = own->owner == model->owner || fchown(file, model->owner, (gid_t)-1) == 0;
  bool group_kept = own->group == model->group || fchown(file, (uid_t)-1, model->group) == 0;
  /* As after any write, new contents do not run with the rights of the old. */
  mode_t mode = (mode_t)(model->type == ENTRY_FILE ? model->mode & 0777 : model->mode);
  return group_kept ? mode : (mode_t)mode_for_other_group(mode);
}

static int copy_metadata(handle file, handle model_folder, const char *model_name,
                         const struct entry *model, bool *owner_kept) {
  struct entry own;
  int problem = handle_stat(file, &own);
  if (problem) return problem;
  handle original;
  if (!descriptor_open(model_folder, model_name, O_RDONLY | O_NONBLOCK, 0, &original))
    copy_extended_attributes((int)original, (int)file);
  handle_close(&original);
  problem = problem_of(fchmod((int)file, give_owners((int)file, &own, model, owner_kept)));
  /* FAT and many network shares have one mode for all, and refuse to change it. */
  return problem == EPERM || is_unsupported(problem) ? 0 : problem;
}

int file_copy_metadata(handle file, handle model_folder, const char *model_name,
                       const struct entry *model, bool *owner_kept) {
  if (model->type != ENTRY_FOLDER)
    return copy_metadata(file, model_folder, model_name, model, owner_kept);
  handle readable; /* a folder's handle is good only for passing through */
  int problem = descriptor_open(file, ".", O_RDONLY | O_DIRECTORY, 0, &readable);
  if (!problem) problem = copy_metadata(readable, model_folder, model_name, model, owner_kept);
  handle_close(&readable);
  return problem;
}

void file_set_modified(handle folder, const char *name, struct file_time moment) {
  const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                   {.tv_sec = moment.seconds, .tv_nsec = moment.nanoseconds}};
  (void)utimensat((int)folder, name, times, AT_SYMLINK_NOFOLLOW);
}

void file_set_permissions(handle file, uint32_t mode) {
  (void)fchmod((int)file, (mode_t)mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

static bool give_ids(handle folder, const char *name, uid_t owner, gid_t group) {
  return fchownat((int)folder, name, owner, group, AT_SYMLINK_NOFOLLOW) == 0;
}

int file_set_rights(handle folder, const char *name, const struct entry *wanted, bool may_set_id) {
  struct entry own;
  int problem = folder_stat(folder, name, &own);
  if (problem) return problem;
  bool had_ids = own.owner == wanted->owner && own.group == wanted->group;
  bool has_owner = own.owner == wanted->owner || give_ids(folder, name, wanted->owner, (gid_t)-1);
  bool has_group = own.group == wanted->group || give_ids(folder, name, (uid_t)-1, wanted->group);
  uint32_t mode = has_group ? wanted->mode : mode_for_other_group(wanted->mode);
  if (own.type == ENTRY_FILE && !(may_set_id && has_owner && has_group))
    mode &= (had_ids ? own.mode : 0) | ~(uint32_t)SET_ID_BITS;
  if (own.type == ENTRY_LINK || (had_ids && mode == own.mode)) return 0;
  return problem_of(fchmodat((int)folder, name, (mode_t)mode, AT_SYMLINK_NOFOLLOW));
}

int file_make_hard_link(handle from_folder, const char *from, handle to_folder, const char *to) {
  return problem_of(linkat((int)from_folder, from, (int)to_folder, to, 0));
}

int file_make_link(handle folder, const char *name, const char *target) {
  return problem_of(symlinkat(target, (int)folder, name));
}

int file_remake_link(handle folder, const char *name, const char *target, const struct entry *old) {
  (void)old;
  return file_make_link(folder, name, target);
}

int file_remove(handle folder, const char *name) {
  return problem_of(unlinkat((int)folder, name, 0));
}

/* For kernels before 3.15, and for file systems such as NFS. */
static int link_then_unlink(int from_folder, const char *from, int to_folder, const char *to) {
  if (linkat(from_folder, from, to_folder, to, 0) == 0) {
    int problem = file_remove(from_folder, from);
    if (problem) (void)file_remove(to_folder, to);
    return problem;
  }
  /* Folders and FAT have no hard links, which leaves only looking first. */
  struct entry entry;
  int problem = folder_stat(to_folder, to, &entry);
  if (problem != ENOENT) return problem ? problem : EEXIST;
  return problem_of(renameat(from_folder, from, to_folder, to));
}

int file_rename(handle from_folder, const char *from, handle to_folder, const char *to,
                enum rename_mode mode) {
  if (mode == RENAME_REPLACING) {
    int problem = problem_of(renameat((int)from_folder, from, (int)to_folder, to));
    return problem == EEXIST ? ENOTEMPTY : problem;
  }
  int problem = rename_if_absent((int)from_folder, from, (int)to_folder, to);
  /* Old container filters answer a call that they do not know with EPERM. */
  if (problem != EPERM && !is_unsupported(problem)) return problem;
  return link_then_unlink((int)from_folder, from, (int)to_folder, to);
}

static int copy_range(handle from, handle to, uint64_t start, uint64_t end) {
  char chunk[16384];
  int problem = lseek((int)to, (off_t)start, SEEK_SET) < 0 ? errno : 0;
  for (size_t length = 0; !problem && start < end; start += length) {
    size_t wanted = end - start < sizeof chunk ? (size_t)(end - start) : sizeof chunk;
    problem = file_read(from, start, chunk, wanted, &length);
    if (!problem) problem = length == wanted ? file_write(to, chunk, length) : EAGAIN;
  }
  return problem;
}

/* What needs new room comes first, while the old contents can still be kept. */
static int copy_over(handle from, uint64_t size, handle to, uint64_t old_size) {
  int problem = copy_range(from, to, old_size, size);
  if (problem) return ftruncate((int)to, (off_t)old_size) == 0 ? problem : errno;
  problem = copy_range(from, to, 0, size < old_size ? size : old_size);
  if (!problem) problem = problem_of(ftruncate((int)to, (off_t)size));
  return problem ? problem : file_sync(to);
}

int file_overwrite(handle from_folder, const char *from, handle to_folder, const char *to) {
  struct entry source, old;
  /* A second name may be undo's, whose contents must stay the old ones. */
  if (folder_stat(from_folder, from, &source) || source.type != ENTRY_FILE ||
      folder_stat(to_folder, to, &old) || old.type != ENTRY_FILE || old.links != 1)
    return EBUSY;
  handle input = NO_HANDLE, output = NO_HANDLE;
  int problem = file_open(from_folder, from, &input);
  if (!problem) problem = descriptor_open(to_folder, to, O_WRONLY | O_NONBLOCK, 0, &output);
  if (!problem) problem = copy_over(input, source.size, output, old.size);
  handle_close(&output);
  handle_close(&input);
  if (problem) return problem;
  file_set_modified(to_folder, to, source.modified);
  (void)file_remove(from_folder, from);
  return 0;
}

/* Two mounts of one disk have one device. Linux compares the mounts before it looks at the names,
 * and "." can never be renamed. */
bool folders_share_mount(handle a, handle b) {
  struct entry first, second;
  if (handle_stat(a, &first) || handle_stat(b, &second) || first.device != second.device)
    return false;
  return problem_of(renameat((int)a, ".", (int)b, ".")) != EXDEV;
}

struct disk_space file_disk_space(handle opened) {
  struct statvfs disk;
  if (fstatvfs((int)opened, &disk) != 0) return (struct disk_space){0};
  uint64_t block = disk.f_frsize;
  return (struct disk_space){.bytes = {disk.f_blocks * block, disk.f_bavail * block},
                             .entries = {disk.f_files, disk.f_favail}};
}

bool file_is_past_quota(int problem) {
  return problem == EDQUOT;
}

/* Containers that share a mount have the same process ids, hence the time. */
char *file_temporary_name(void) {
  static atomic_uint serial;
  struct timespec now;
  (void)clock_gettime(CLOCK_REALTIME, &now);
  return string_format(".chatluna-%x-%x-%lx.tmp", (unsigned)getpid(), atomic_fetch_add(&serial, 1),
                       (unsigned long)now.tv_nsec);
}
