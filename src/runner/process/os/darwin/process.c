/* macOS gives every orphan to launchd, so the listing finds each one a parent in its own tree: this
 * supervisor if it bears the markers of our command, or else the leader of its session.
 * A process that forks and ends faster than the listing can escape. The exit status of an orphan
 * goes to launchd, so a job that is made of them ends with the shell's. */
#include "runner/process/os/posix/process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/process/os/darwin/markers.h"

enum { LAUNCHD = 1, USUAL_PROCESSES = 1024, MOST_LISTINGS = 16 };

/* Asking for the size first would not help: the table can grow in between. */
static struct kinfo_proc *read_table(size_t *count) {
  int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_ALL};
  struct kinfo_proc *table = NULL;
  for (size_t room = USUAL_PROCESSES;; room *= 2) {
    size_t size = room * sizeof *table;
    table = memory_resize(table, size);
    bool complete = sysctl(name, COUNT_OF(name), table, &size, NULL, 0) == 0;
    *count = complete ? size / sizeof *table : 0;
    if (complete || errno != ENOMEM) return table;
  }
}

/* Hundreds of other processes run too, and their age rules them out cheaply. */
static bool is_suspect(const struct kinfo_proc *entry) {
  return entry->kp_proc.p_pid != getpid() && markers_possible(entry->kp_proc.p_starttime.tv_sec);
}

static pid_t parent_of(const struct kinfo_proc *entry) {
  pid_t pid = entry->kp_proc.p_pid;
  if (is_suspect(entry) && markers_found(pid)) return getpid();
  if (entry->kp_eproc.e_ppid != LAUNCHD || pid == getpid()) return entry->kp_eproc.e_ppid;
  pid_t leader = getsid(pid);
  return leader > 0 && leader != pid ? leader : LAUNCHD;
}

/* `suspects` gets the sum of their numbers, which tells one set of them from another. */
static struct process *list_processes(size_t *count, uint64_t *suspects) {
  size_t entries;
  struct kinfo_proc *table = read_table(&entries);
  struct process *processes = memory_alloc((entries + 1) * sizeof *processes);
  *count = 0;
  *suspects = 0;
  for (const struct kinfo_proc *entry = table; entry < table + entries; entry++) {
    if (entry->kp_proc.p_stat == SZOMB) continue;
    if (is_suspect(entry)) *suspects += (uint64_t)entry->kp_proc.p_pid;
    /* Threads do not count against the limit on processes here. */
    processes[(*count)++] = (struct process){.pid = entry->kp_proc.p_pid,
                                             .parent = parent_of(entry),
                                             .group = entry->kp_eproc.e_pgid,
                                             .threads = 1};
  }
  free(table);
  return processes;
}

struct process *process_list(size_t *count) {
  uint64_t suspects;
  return list_processes(count, &suspects);
}

void process_adopt_orphans(void) {}

static bool lists_an_orphan(uint64_t *suspects) {
  size_t count;
  struct process *all = list_processes(&count, suspects);
  bool found = false;
  for (size_t i = 0; i < count && !found; i++) found = all[i].parent == getpid();
  free(all);
  return found;
}

/* A listed process can fork and end before its markers are read. So "none" is believed only when a
 * listing has no suspects, or the same ones as the last. */
bool process_has_distant_orphans(void) {
  uint64_t before = 0, suspects;
  for (int listings = 0; listings < MOST_LISTINGS; listings++) {
    if (lists_an_orphan(&suspects)) return true;
    if (suspects == 0 || suspects == before) break;
    before = suspects;
  }
  return false;
}

/* A session's number goes to no new process while the session has a member. */
void process_kill_distant_orphans(pid_t supervisor) {
  process_kill_descendants(supervisor, NULL);
  size_t count;
  struct process *all = process_list(&count);
  for (const struct process *process = all; process < all + count; process++) {
    if (process->parent != LAUNCHD || !markers_name_supervisor(process->pid, supervisor)) continue;
    process_kill_descendants(process->pid, NULL);
    kill(process->pid, SIGKILL);
  }
  free(all);
}

void process_signal_when_orphaned(int signal_number) {
  (void)signal_number;
}
