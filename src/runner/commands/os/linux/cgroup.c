#include "runner/commands/os/cgroup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/disk/disk.h"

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

/* `controller` is "" for version 2. A container sees its own cgroup as the root of the mount,
 * whatever path it is told. */
static int open_in_cgroup(const char *memberships, const char *controller, const char *name) {
  char *entry = string_format(":%s:", controller);
  const char *group = strstr(memberships, entry);
  if (group) group += strlen(entry);
  free(entry);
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
