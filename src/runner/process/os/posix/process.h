/* Process trees. The first part is plain POSIX; each system supplies the second. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "core/error.h"
#include "core/json.h"

/* Not every system's headers declare it. */
extern char **environ; /* NOLINT(readability-redundant-declaration) */

/* Past this, what SIGKILL has not ended is another user's, or stuck in the kernel. */
enum { PROCESS_KILL_WAIT_MS = 5000 };

/* Sends SIGKILL once to all that descends from `ancestor`, and returns how many that was. `spare`
 * may be NULL, or picks children to leave alone along with their own descendants. */
size_t process_kill_descendants(pid_t ancestor, bool (*spare)(pid_t child));
/* Has `sudo -n` kill the descendants of this process that it may not kill itself, if there are any,
 * and waits for that until the deadline at most. Returns false if sudo is missing or refuses. */
bool process_sudo_kill_descendants(uint64_t deadline_ms);
/* Release the array with free(). */
struct process *process_list_descendants(pid_t ancestor, size_t *count);
/* Threads count too, as they do for a limit on processes. */
size_t process_count_descendants(pid_t ancestor);
/* Reports an errno value from starting a process, as "verb object: cause". Returns false. */
bool process_fail(struct error *, const char *verb, const char *object, int cause);

/* For execve(): an array's strings, or an object's members as "name=value", and then NULL. */
char **vector_new(const cJSON *items);
void vector_free(char **vector);

struct process {
  pid_t pid, parent, group;
  size_t threads;
};

/* Every process that can be seen. Release the array with free(). */
struct process *process_list(size_t *count);
/* Orphans below this process become its children, where the system can do that. */
void process_adopt_orphans(void);
/* Where it cannot, they are distant: process_list() gives them a parent in their own tree, but
 * waitpid() and SIGCHLD know nothing of them. Call this one only when there is no child left. */
bool process_has_distant_orphans(void);
/* Kills those that a supervisor, which has just been killed, left behind. */
void process_kill_distant_orphans(pid_t supervisor);
/* Does nothing where the system has no such signal. Safe after vfork(). */
void process_signal_when_orphaned(int signal_number);
