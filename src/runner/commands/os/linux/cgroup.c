#include "runner/commands/os/cgroup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "workspace/path.h"

enum counter { MEMORY_KILLS, REFUSED_FORKS, PROCESSES_USED, PROCESSES_ALLOWED, COUNTERS };

/* Where cgroups of version 1 and 2 keep each count, and what precedes it in the file. */
static const struct source {
  const char *controller, *v1_name, *v2_name, *label;
} sources[COUNTERS] = {
    [MEMORY_KILLS] = {"memory", "memory.oom_control", "memory.events", "oom_kill "},
    [REFUSED_FORKS] = {"pids", "pids.events", "pids.events", "max "},
    [PROCESSES_USED] = {"pids", "pids.current", "pids.current", ""},
    [PROCESSES_ALLOWED] = {"pids", "pids.max", "pids.max", ""},
};

struct cgroup {
  int files[COUNTERS]; /* -1 where there is none */
};

/* The cgroup's path, up to the end of its line, or NULL. `controller` is "" for version 2. */
static const char *find_group(const char *memberships, const char *controller) {
  char *entry = string_format(":%s:", controller);
  const char *group = strstr(memberships, entry);
  if (group) group += strlen(entry);
  free(entry);
  return group;
}

/* A container sees its own cgroup as the root of the mount, whatever path it is told. */
static int open_in_cgroup(const char *memberships, const char *controller, const char *name) {
  const char *group = find_group(memberships, controller);
  if (!group) return -1;

  int file = -1;
  const int lengths[] = {(int)strcspn(group, "\n"), 0};
  for (size_t i = 0; i < COUNT_OF(lengths) && file < 0; i++) {
    char *path = string_format("/sys/fs/cgroup/%s%.*s/%s", controller, lengths[i], group, name);
    file = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
  }
  return file;
}

struct cgroup *cgroup_open(void) {
  struct buffer text = {0};
  disk_read("/proc/self/cgroup", &text);
  const char *memberships = buffer_string(&text);

  struct cgroup *cgroup = memory_alloc(sizeof *cgroup);
  for (size_t i = 0; i < COUNTERS; i++) {
    int file = open_in_cgroup(memberships, sources[i].controller, sources[i].v1_name);
    cgroup->files[i] = file >= 0 ? file : open_in_cgroup(memberships, "", sources[i].v2_name);
  }
  buffer_fini(&text);
  return cgroup;
}

void cgroup_close(struct cgroup *cgroup) {
  for (size_t i = 0; i < COUNTERS; i++)
    if (cgroup->files[i] >= 0) close(cgroup->files[i]);
  free(cgroup);
}

static uint64_t read_count(const struct cgroup *cgroup, enum counter counter) {
  char text[512] = {0};
  int file = cgroup->files[counter];
  if (file < 0 || pread(file, text, sizeof text - 1, 0) <= 0) return 0;
  const char *line = strstr(text, sources[counter].label);
  return line ? strtoull(line + strlen(sources[counter].label), NULL, 10) : 0;
}

struct cgroup_events cgroup_read_events(const struct cgroup *cgroup) {
  return (struct cgroup_events){.memory_kills = read_count(cgroup, MEMORY_KILLS),
                                .refused_forks = read_count(cgroup, REFUSED_FORKS)};
}

struct cgroup_pids cgroup_read_pids(const struct cgroup *cgroup) {
  return (struct cgroup_pids){.used = read_count(cgroup, PROCESSES_USED),
                              .size = read_count(cgroup, PROCESSES_ALLOWED)};
}

/* One of the numbers in a file. "max", -1 and a missing file give 0. */
static uint64_t read_number(const char *folder, const char *name, size_t index) {
  char text[64] = {0}, *at = text, *path = path_join(folder, name);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  free(path);
  if (file < 0) return 0;
  long long number = read(file, text, sizeof text - 1) > 0 ? strtoll(text, &at, 10) : 0;
  if (index > 0) number = strtoll(at, NULL, 10);
  close(file);
  return number > 0 ? (uint64_t)number : 0;
}

static void narrow(uint64_t *room, uint64_t limit) {
  if (limit < *room) *room = limit;
}

static void narrow_cores(struct cgroup_room *room, const char *folder, const char *quota_name,
                         const char *period_name) {
  uint64_t quota = read_number(folder, quota_name, 0);
  uint64_t period = quota ? read_number(folder, period_name, !strcmp(period_name, quota_name)) : 0;
  if (period) narrow(&room->cores, (quota + period - 1) / period);
}

static void narrow_room(struct cgroup_room *room, const char *folder) {
  narrow_cores(room, folder, "cpu.max", "cpu.max");
  narrow_cores(room, folder, "cpu.cfs_quota_us", "cpu.cfs_period_us");
  uint64_t allowed = read_number(folder, "pids.max", 0);
  uint64_t used = allowed ? read_number(folder, "pids.current", 0) : 0;
  if (allowed) narrow(&room->processes, allowed > used ? allowed - used : 0);
}

struct cgroup_room cgroup_read_room_in(const char *mounts, const char *memberships) {
  static const char *const controllers[] = {"", "pids", "cpu", "cpu,cpuacct", "cpuacct,cpu"};
  struct cgroup_room room = {UINT64_MAX, UINT64_MAX};
  for (size_t i = 0; i < COUNT_OF(controllers); i++) {
    const char *found = find_group(memberships, controllers[i]);
    if (!found || *found != '/') continue;
    char *group = string_copy_n(found, strcspn(found, "\n"));
    do {
      char *folder = string_format("%s/%s%s", mounts, controllers[i], group);
      narrow_room(&room, folder);
      free(folder);
    } while (path_ascend(group));
    free(group);
  }
  return room;
}

struct cgroup_room cgroup_read_room(void) {
  struct buffer text = {0};
  disk_read("/proc/self/cgroup", &text);
  struct cgroup_room room = cgroup_read_room_in("/sys/fs/cgroup", buffer_string(&text));
  buffer_fini(&text);
  return room;
}
