#include "loader/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loader/entry.h"

enum { MAX_DEPTH = 2048, BLOCK_BYTES = 512, MODE_BITS = 07777, MODE_WALKABLE = S_IRUSR | S_IXUSR };

static bool add_folder(int parent, const char *name, unsigned depth, uint64_t *bytes);

/* A command could hide its files in a folder by closing that to its own user, so such a folder is
 * opened for as long as the walk is in it. */
static bool add_entry(int parent, const char *name, unsigned depth, uint64_t *bytes) {
  struct stat status;
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return true;
  bool is_folder = S_ISDIR(status.st_mode);
  /* Each name of a file counts for its share. */
  uint64_t names = is_folder || status.st_nlink == 0 ? 1 : status.st_nlink;
  *bytes += ((uint64_t)status.st_blocks * BLOCK_BYTES + names - 1) / names;
  if (!is_folder) return true;
  mode_t mode = status.st_mode & MODE_BITS, opened = mode | MODE_WALKABLE;
  bool was_closed = mode != opened && geteuid() != 0 && fchmodat(parent, name, opened, 0) == 0;
  bool is_whole = add_folder(parent, name, depth + 1, bytes);
  if (was_closed && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISDIR(status.st_mode) && (status.st_mode & MODE_BITS) == opened) {
    (void)fchmodat(parent, name, mode, 0);
  }
  return is_whole;
}

/* False if it is too deep. What goes away meanwhile is left out. */
static bool add_folder(int parent, const char *name, unsigned depth, uint64_t *bytes) {
  if (depth > MAX_DEPTH) return false;
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (folder < 0) return errno != EMFILE;
  uint64_t entries[128];
  bool is_whole = true;
  long length;
  while (is_whole && (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
    for (long at = 0; is_whole && at < length;) {
      const struct folder_entry *entry = (const void *)((const char *)entries + at);
      if (strcmp(entry->name, ".") != 0 && strcmp(entry->name, "..") != 0)
        is_whole = add_entry(folder, entry->name, depth, bytes);
      at += entry->length;
    }
  }
  close(folder);
  return is_whole;
}

int measure_main(char **folders) {
  (void)prctl(PR_SET_DUMPABLE, 0); /* commands have the same user, and could trace it otherwise */
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
  }
  uint64_t bytes = 0;
  for (; *folders; folders++) {
    if (!add_entry(AT_FDCWD, *folders, 0, &bytes)) return MEASURE_EXIT_TOO_DEEP;
  }
  char line[sizeof "18446744073709551615"], *end = line + sizeof line, *start = end;
  *--start = '\n';
  do *--start = (char)('0' + bytes % 10);
  while (bytes /= 10);
  return write(STDOUT_FILENO, start, (size_t)(end - start)) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
