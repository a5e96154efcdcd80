#include "runner/process/os/posix/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/os/thread.h"
#include "runner/process/os/ipc.h"

enum { SUDO_POLL_MS = 2 };

static void swap(struct process *a, struct process *b) {
  struct process held = *a;
  *a = *b;
  *b = held;
}

/* Moves the descendants to the front of the array, parents first, and returns their number. */
static size_t gather_descendants(struct process *all, size_t count, pid_t ancestor,
                                 bool (*spare)(pid_t)) {
  size_t found = 0;
  for (size_t i = 0; i < count; i++)
    if (all[i].parent == ancestor && !(spare && spare(all[i].pid))) swap(&all[i], &all[found++]);
  for (size_t parent = 0; parent < found; parent++)
    for (size_t i = found; i < count; i++)
      if (all[i].parent == all[parent].pid) swap(&all[i], &all[found++]);
  return found;
}

size_t process_kill_descendants(pid_t ancestor, bool (*spare)(pid_t child)) {
  size_t count;
  struct process *all = process_list(&count);
  size_t found = gather_descendants(all, count, ancestor, spare);
  pid_t ancestor_group = getpgid(ancestor);
  for (size_t i = 0; i < found; i++) {
    /* A signal to the group also reaches what was forked since the listing. */
    if (all[i].group > 1 && all[i].group != ancestor_group) kill(-all[i].group, SIGKILL);
    kill(all[i].pid, SIGKILL);
  }
  free(all);
  return found;
}

static bool succeeds_by(char *const *arguments, uint64_t deadline_ms) {
  pid_t pid;
  if (posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ) != 0) return false;
  int status = -1;
  while (waitpid(pid, &status, WNOHANG) == 0 && clock_now_ms() < deadline_ms)
    thread_sleep(SUDO_POLL_MS);
  return status == 0;
}

bool process_sudo_kill_descendants(uint64_t deadline_ms) {
  size_t count;
  struct process *all = process_list(&count);
  size_t found = gather_descendants(all, count, getpid(), NULL);
  struct buffer pids = {0};
  for (size_t i = 0; i < found; i++)
    if (kill(all[i].pid, 0) != 0 && errno == EPERM) buffer_printf(&pids, " %d", (int)all[i].pid);
  free(all);
  /* The shell's own kill, since an image may have no other. The status is then sudo's alone. */
  char *arguments[] = {
      "sudo", "-n", "/bin/sh", "-c", "kill -s KILL $0 2>/dev/null; :", pids.data, NULL};
  bool is_done = pids.length == 0 || succeeds_by(arguments, deadline_ms);
  buffer_fini(&pids);
  return is_done;
}

struct process *process_list_descendants(pid_t ancestor, size_t *count) {
  struct process *all = process_list(count);
  *count = gather_descendants(all, *count, ancestor, NULL);
  return all;
}

size_t process_count_descendants(pid_t ancestor) {
  size_t count, threads = 0;
  struct process *all = process_list(&count);
  size_t found = gather_descendants(all, count, ancestor, NULL);
  for (size_t i = 0; i < found; i++) threads += all[i].threads;
  free(all);
  return threads;
}

bool process_fail(struct error *error, const char *verb, const char *object, int cause) {
  if (cause == EAGAIN)
    return error_set_reason(error, FAIL_LIMIT, REASON_PROCESS_LIMIT,
                            "%s %s: the limit on processes is reached; kill a job", verb, object);
  if (cause == E2BIG)
    return error_set(error, FAIL_LIMIT, "%s %s: the command and its environment are too long", verb,
                     object);
  return error_set(error, cause == ENOENT ? FAIL_NOT_FOUND : FAIL_IO, "%s %s: %s", verb, object,
                   strerror(cause));
}

char **vector_new(const cJSON *items) {
  char **vector = memory_alloc(((size_t)cJSON_GetArraySize(items) + 1) * sizeof *vector);
  char **next = vector;
  const cJSON *item;
  cJSON_ArrayForEach (item, items) {
    struct buffer text = {0};
    if (item->string) {
      buffer_append_string(&text, item->string);
      buffer_append_string(&text, "=");
    }
    buffer_append_string(&text, item->valuestring);
    *next++ = buffer_take(&text);
  }
  return vector;
}

void vector_free(char **vector) {
  for (char **item = vector; *item; item++) free(*item);
  free(vector);
}
