/* How often this sandbox has run into its limits. A count that the system lacks stays zero. */
#pragma once

#include <stdint.h>

struct cgroup_events {
  uint64_t memory_kills, refused_forks;
};

struct cgroup_pids {
  uint64_t used, size; /* the size is zero where there is no limit */
};

struct cgroup;

struct cgroup *cgroup_open(void);
void cgroup_close(struct cgroup *);
/* These are safe on any thread, and cost two reads each. */
struct cgroup_events cgroup_read_events(const struct cgroup *);
struct cgroup_pids cgroup_read_pids(const struct cgroup *);

/* What this process's cgroup and those above it leave. UINT64_MAX where there is no limit. */
struct cgroup_room {
  uint64_t cores; /* the quota of CPU time, rounded up */
  uint64_t processes;
};

struct cgroup_room cgroup_read_room(void);
/* The same from the text of /proc/self/cgroup, and the folder in which cgroups are mounted. */
struct cgroup_room cgroup_read_room_in(const char *mounts, const char *memberships);
