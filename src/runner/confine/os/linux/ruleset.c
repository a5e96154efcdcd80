#include "runner/confine/os/ruleset.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/list.h"
#include "core/memory.h"
#include "runner/confine/os/linux/landlock.h"
#include "runner/confine/os/linux/privileges.h"
#include "runner/confine/os/linux/read_only_calls.h"

enum {
  ACCESS_READ = ACCESS_EXECUTE | ACCESS_READ_FILE,
  ACCESS_DEVICE = ACCESS_READ_FILE | ACCESS_WRITE_FILE,
  ACCESS_MAKE_DEVICE = ACCESS_MAKE_CHAR | ACCESS_MAKE_BLOCK,
  CLOCK_TICK_MS = 10,
};

/* The rest of /dev stays closed: through a disk's device, root could read any file. */
static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};

struct watched {
  struct list node;
  char *path;
  struct stat status;
  bool entries_matter;
};

struct ruleset {
  int descriptor;
  uint64_t handled;
  struct list watched;
  bool doubtful; /* a folder changed so lately that another change might not move its time */
};

static long landlock_abi(void) {
  return syscall(CALL_CREATE_RULESET, NULL, 0L, (long)CREATE_RULESET_VERSION);
}

static struct ruleset_attributes attributes_for(long abi) {
  struct ruleset_attributes attributes = {.handled_files = ACCESS_OF_FIRST_ABI};
  if (abi >= ABI_REFER) attributes.handled_files |= ACCESS_REFER;
  if (abi >= ABI_TRUNCATE) attributes.handled_files |= ACCESS_TRUNCATE;
  if (abi >= ABI_UNIX_SOCKETS) attributes.handled_files |= ACCESS_RESOLVE_UNIX;
  if (abi >= ABI_SCOPES) attributes.scoped = SCOPE_ABSTRACT_UNIX_SOCKET | SCOPE_SIGNAL;
  return attributes;
}

/* A rule that fails allows nothing, which the command then reports. */
static void add_open_rule(int ruleset, int file, uint64_t allowed) {
  struct path_beneath rule = {allowed, file};
  syscall(CALL_ADD_RULE, (long)ruleset, (long)RULE_PATH_BENEATH, &rule, 0L);
}

/* A rule on a link would do nothing, since the link itself is opened. */
static void add_rule(struct ruleset *ruleset, const char *path, uint64_t allowed) {
  int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (file < 0) return;
  add_open_rule(ruleset->descriptor, file, allowed);
  close(file);
}

static void report_unavailable(struct error *error, int cause) {
  if (cause == EOPNOTSUPP)
    error_set_reason(error, FAIL_UNSUPPORTED, "confine.landlock-off",
                     "confine commands: the kernel has Landlock, but it is turned off");
  else if (cause == ENOSYS || cause == EPERM)
    error_set_reason(error, FAIL_UNSUPPORTED, "confine.no-landlock",
                     "confine commands: the kernel has no Landlock, or a container blocks it");
  else
    error_set_reason(error, FAIL_UNSUPPORTED, "confine.failed", "confine commands: %s",
                     strerror(cause));
}

static struct ruleset *create(struct ruleset_attributes attributes, struct error *error) {
  int descriptor = (int)syscall(CALL_CREATE_RULESET, &attributes, sizeof attributes, 0L);
  if (descriptor < 0) {
    report_unavailable(error, errno);
    return NULL;
  }
  struct ruleset *ruleset = memory_alloc(sizeof *ruleset);
  ruleset->descriptor = descriptor;
  ruleset->handled = attributes.handled_files;
  list_init(&ruleset->watched);
  return ruleset;
}

struct ruleset *ruleset_new(struct error *error) {
  struct ruleset *ruleset = create(attributes_for(landlock_abi()), error);
  if (!ruleset) return NULL;
  add_rule(ruleset, "/", ACCESS_READ_DIR);
  add_rule(ruleset, "/proc", ACCESS_READ_FILE);
  for (size_t i = 0; i < COUNT_OF(devices); i++) add_rule(ruleset, devices[i], ACCESS_DEVICE);
  return ruleset;
}

bool ruleset_can_refuse_ports(void) {
  return landlock_abi() >= ABI_PORTS;
}

struct ruleset *ruleset_new_without_port(uint16_t port, struct error *error) {
  /* Every layer forbids renaming across folders unless it says otherwise. */
  struct ruleset_attributes attributes = {.handled_files = ACCESS_REFER,
                                          .handled_network = NETWORK_CONNECT_TCP};
  struct ruleset *ruleset = create(attributes, error);
  if (!ruleset) return NULL;
  add_rule(ruleset, "/", ACCESS_REFER);
  /* Rules only allow, and each names one port. */
  for (struct port_rule rule = {NETWORK_CONNECT_TCP, 0}; rule.port <= UINT16_MAX; rule.port++) {
    if (rule.port == port ||
        syscall(CALL_ADD_RULE, (long)ruleset->descriptor, (long)RULE_PORT, &rule, 0L) == 0)
      continue;
    error_set(error, FAIL_IO, "keep the command from the console: %s", strerror(errno));
    ruleset_free(ruleset);
    return NULL;
  }
  return ruleset;
}

void ruleset_free(struct ruleset *ruleset) {
  for (struct list *node; (node = list_shift(&ruleset->watched));) {
    struct watched *watched = container_of(node, struct watched, node);
    free(watched->path);
    free(watched);
  }
  close(ruleset->descriptor);
  free(ruleset);
}

static struct watched *watch(struct ruleset *ruleset, const char *path) {
  struct watched *watched = memory_alloc(sizeof *watched);
  watched->path = string_copy(path);
  lstat(path, &watched->status);
  list_append(&ruleset->watched, &watched->node);
  return watched;
}

static bool is_in_dev(const char *path) {
  return strcmp(path, "/dev") == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0;
}

void ruleset_allow(struct ruleset *ruleset, const char *path, enum grant grant) {
  if (grant == GRANT_WRITE) {
    watch(ruleset, path);
    add_rule(ruleset, path, ruleset->handled & ~(uint64_t)ACCESS_MAKE_DEVICE);
  } else if (!is_in_dev(path)) {
    add_rule(ruleset, path, ACCESS_READ);
  }
}

static int64_t milliseconds(struct timespec time) {
  return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

void ruleset_watch(struct ruleset *ruleset, const char *folder) {
  struct watched *watched = watch(ruleset, folder);
  watched->entries_matter = true;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (llabs(milliseconds(now) - milliseconds(watched->status.st_ctim)) <= CLOCK_TICK_MS)
    ruleset->doubtful = true;
}

static bool is_unchanged(const struct watched *watched) {
  const struct stat *then = &watched->status;
  struct stat now = {0};
  lstat(watched->path, &now);
  if (now.st_dev != then->st_dev || now.st_ino != then->st_ino) return false;
  return !watched->entries_matter || (now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
                                      now.st_ctim.tv_nsec == then->st_ctim.tv_nsec);
}

bool ruleset_is_current(const struct ruleset *ruleset) {
  list_for_each (node, &ruleset->watched)
    if (!is_unchanged(container_of(node, struct watched, node))) return false;
  return !ruleset->doubtful;
}

bool ruleset_share(const struct ruleset *ruleset, struct descriptors *rulesets,
                   struct error *error) {
  int descriptor = fcntl(ruleset->descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) return error_set(error, FAIL_IO, "confine the command: %s", strerror(errno));
  rulesets->items[rulesets->count++] = descriptor;
  return true;
}

bool privileges_forbid_new(void) {
  return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0;
}

bool ruleset_enforce(const struct descriptors *rulesets, int terminal) {
  /* /dev/stdout and ttyname() lead to the device itself, which /dev/tty does not cover. */
  if (terminal >= 0) add_open_rule(rulesets->items[0], terminal, ACCESS_DEVICE);
  long abi = landlock_abi();
  bool refuses_port = rulesets->count > 1;
  struct refusals refusals = {.truncate = abi < ABI_TRUNCATE,
                              .unix_sockets = abi < ABI_UNIX_SOCKETS,
                              .unchecked_tcp = refuses_port};
  bool enforced = privileges_forbid_new() && privileges_drop_capabilities() &&
                  privileges_filter_calls(refusals);
  /* Each layer copies those before it, so the large one for ports comes last. */
  for (size_t i = 0; enforced && i < rulesets->count; i++)
    enforced = syscall(CALL_RESTRICT_SELF, (long)rulesets->items[i], 0L) == 0;
  return enforced;
}

bool ruleset_enforce_read_only(const struct descriptors *rulesets) {
  return privileges_forbid_new() && privileges_drop_capabilities() &&
         syscall(CALL_RESTRICT_SELF, (long)rulesets->items[0], 0L) == 0 &&
         read_only_filter_calls(landlock_abi() >= ABI_SCOPES);
}
