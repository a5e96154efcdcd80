/* Every sandbox runs Linux, so elsewhere there is no limit to watch. */
#include "runner/commands/os/cgroup.h"

#include <stddef.h>

struct cgroup *cgroup_open(void) {
  return NULL;
}

void cgroup_close(struct cgroup *cgroup) {
  (void)cgroup;
}

struct cgroup_events cgroup_read_events(const struct cgroup *cgroup) {
  (void)cgroup;
  return (struct cgroup_events){0};
}

struct cgroup_pids cgroup_read_pids(const struct cgroup *cgroup) {
  (void)cgroup;
  return (struct cgroup_pids){0};
}

struct cgroup_room cgroup_read_room(void) {
  return (struct cgroup_room){UINT64_MAX, UINT64_MAX};
}
