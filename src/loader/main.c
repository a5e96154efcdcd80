/* The loader: a pod's first process, which also receives the runner and becomes it. It is static,
 * needs nothing of the image, and keeps clear of stdio and malloc to stay small. A pod keeps its
 * loader when the plugin is upgraded, so its arguments and the lines that it prints are fixed:
 *
 *   loader start PLATFORM HASH SIZE ... -- PLACE ... -- serve no-new-privileges
 *
 *   loader: upload PLATFORM        it reads exactly that runner from stdin
 *   loader: incomplete             the upload ended early, stalled or had another hash; it exits
 *   loader: skipped WORD           full, unwritable, noexec or unrunnable; it tries the next place
 *   loader: unsupported PLATFORM   no runner fits its processor; it exits
 *
 * Only the runner's own marker shows success.
 *
 * In each place it keeps `uid-<user>/runner-<hash>`. An upload goes to `draft-<pid>` beside that,
 * and only a rename gives it the runner's name, so two uploads never write to one file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loader/entry.h"
#include "loader/measure.h"
#include "loader/probe.h"
#include "loader/sha256.h"

#if defined(__x86_64__)
#define PLATFORM "linux-x64"
#elif defined(__aarch64__)
#define PLATFORM "linux-arm64"
#else
#define PLATFORM "linux-arm"
#endif

#define RUNNER_PREFIX "runner-"
#define DRAFT_PREFIX "draft-"

enum {
  HASH_DIGITS = 32,
  NAME_BYTES = 128, /* for all that is added to a place's path */
  CHUNK_BYTES = 64 * 1024,
  SILENCE_MS = 60 * 1000, /* after which the sender of an upload counts as gone */
};

struct runner {
  const char *hash;
  size_t size;
  char **arguments; /* the first is set to its path */
};

static int run_init(void) {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  sigaddset(&awaited, SIGINT);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  for (int number = SIGCHLD; number == SIGCHLD; sigwait(&awaited, &number))
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
  return EXIT_SUCCESS;
}

static bool write_all(int file, const char *bytes, size_t length) {
  while (length > 0) {
    ssize_t written = write(file, bytes, length);
    if (written < 0) return false;
    bytes += written;
    length -= (size_t)written;
  }
  return true;
}

static void say(const char *word, const char *detail) {
  char line[NAME_BYTES];
  char *end = stpcpy(stpcpy(stpcpy(stpcpy(line, "loader: "), word), detail), "\n");
  if (!write_all(STDOUT_FILENO, line, (size_t)(end - line))) _exit(EXIT_FAILURE);
}

static char *put_number(char *text, uint64_t number) {
  char *end = text + 1;
  for (uint64_t rest = number / 10; rest; rest /= 10) end++;
  for (char *digit = end; digit > text; number /= 10) *--digit = (char)('0' + number % 10);
  *end = '\0';
  return end;
}

/* 0 unless it is a number that fits a pid. */
static int parse_number(const char *text) {
  int number = 0;
  for (; *text >= '0' && *text <= '9' && number < INT_MAX / 10; text++)
    number = number * 10 + (*text - '0');
  return *text ? 0 : number;
}

static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Reads exactly the runner's size, and returns whether that was the runner. What it reads goes to
 * `copy` too, if there is one, until a write sets `*problem`. */
static bool read_runner(const struct runner *runner, int source, int copy, int *problem) {
  static char chunk[CHUNK_BYTES];
  struct sha256 hash;
  sha256_init(&hash);
  for (size_t left = runner->size; left > 0;) {
    if (poll(&(struct pollfd){.fd = source, .events = POLLIN}, 1, SILENCE_MS) <= 0) return false;
    ssize_t length = read(source, chunk, left < sizeof chunk ? left : sizeof chunk);
    if (length <= 0) return false;
    left -= (size_t)length;
    sha256_update(&hash, chunk, (size_t)length);
    if (copy >= 0 && !*problem && !write_all(copy, chunk, (size_t)length)) *problem = errno;
  }
  char digits[SHA256_DIGITS];
  sha256_finish(&hash, digits);
  return strncmp(digits, runner->hash, HASH_DIGITS) == 0;
}

static bool is_right_copy(const struct runner *runner, const char *path) {
  int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return false;
  struct stat status;
  bool is_right = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                  status.st_size == (off_t)runner->size && read_runner(runner, file, -1, NULL);
  close(file);
  return is_right;
}

/* The runner keeps its state beside itself, and only in a folder of its user's own. The folder of a
 * volume is root's. Whatever else has taken the name is removed. */
static int make_folder(const char *path) {
  struct stat status;
  if (lstat(path, &status) == 0 && !S_ISDIR(status.st_mode)) unlink(path);
  if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST) return errno;
  (void)chmod(path, S_IRWXU);
  return 0;
}

/* Removes other versions, whose running processes go on, and the drafts of loaders that died. */
static void remove_leftovers(int folder, const char *runner_name) {
  uint64_t entries[512];
  long length;
  while ((length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
    for (long at = 0; at < length;) {
      const struct folder_entry *entry = (const void *)((const char *)entries + at);
      const char *pid = after(entry->name, DRAFT_PREFIX);
      bool is_left =
          pid ? parse_number(pid) == getpid() || kill(parse_number(pid), 0) < 0
              : after(entry->name, RUNNER_PREFIX) && strcmp(entry->name, runner_name) != 0;
      if (is_left) unlinkat(folder, entry->name, 0);
      at += entry->length;
    }
  }
}

/* Returns 0 or an errno value. It reads all of the upload even if the disk is full, so that the
 * input stays in step for the next place. */
static int receive(const struct runner *runner, int folder, const char *name) {
  char draft[NAME_BYTES], aside[NAME_BYTES];
  put_number(stpcpy(draft, DRAFT_PREFIX), (uint64_t)getpid());
  /* No rename replaces a folder. */
  struct stat status;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode)) {
    put_number(stpcpy(aside, "moved-"), status.st_ino);
    (void)renameat(folder, name, folder, aside);
  }
  int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL, S_IRWXU);
  if (file < 0) return errno;
  /* This saves an upload to a volume that is mounted noexec. */
  int problem = faccessat(folder, draft, X_OK, 0) < 0 ? EPERM : 0;
  if (!problem) {
    say("upload ", PLATFORM);
    if (!read_runner(runner, STDIN_FILENO, file, &problem)) {
      unlinkat(folder, draft, 0);
      say("incomplete", "");
      _exit(EXIT_FAILURE);
    }
  }
  if (close(file) < 0 && !problem) problem = errno;
  if (!problem && renameat(folder, draft, folder, name) < 0) problem = errno;
  if (problem) unlinkat(folder, draft, 0);
  return problem;
}

/* Becomes the runner, or returns a word for why this place cannot hold it. */
static const char *start_in(const struct runner *runner, const char *place) {
  static char path[PATH_MAX];
  if (strlen(place) > sizeof path - NAME_BYTES) return "unwritable";
  char *end = put_number(stpcpy(stpcpy(path, place), "/uid-"), geteuid());
  int problem = make_folder(path);
  int folder = problem ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return problem == ENOSPC || problem == EDQUOT ? "full" : "unwritable";

  const char *name = end + 1;
  stpcpy(stpcpy(end, "/" RUNNER_PREFIX), runner->hash);
  runner->arguments[0] = path;
  remove_leftovers(folder, name);
  struct stat before;
  bool existed = lstat(path, &before) == 0;
  if (existed && is_right_copy(runner, path)) execv(path, runner->arguments);
  /* Only what was found wanting goes, to make room: another loader may just have put a copy here.
   */
  struct stat now;
  if (existed && lstat(path, &now) == 0 && now.st_ino == before.st_ino) unlink(path);

  problem = receive(runner, folder, name);
  if (problem == ENOSPC || problem == EDQUOT) return "full";
  if (problem) return problem == EPERM ? "noexec" : "unwritable";
  execv(path, runner->arguments);
  return errno == EACCES || errno == EPERM ? "noexec" : "unrunnable";
}

/* The arguments are three lists, with `--` between them: for each runner its platform, hash and
 * size; the places to try; the runner's own arguments. */
static int run_start(char **arguments) {
  struct runner runner = {0};
  for (; arguments[0] && strcmp(arguments[0], "--") != 0; arguments += 3) {
    if (!arguments[1] || !arguments[2]) return EXIT_FAILURE;
    if (strcmp(arguments[0], PLATFORM) != 0 || strlen(arguments[1]) != HASH_DIGITS) continue;
    runner.hash = arguments[1];
    runner.size = (size_t)parse_number(arguments[2]);
  }
  if (!*arguments) return EXIT_FAILURE;
  char **places = ++arguments;
  while (*arguments && strcmp(*arguments, "--") != 0) arguments++;
  if (!*arguments) return EXIT_FAILURE;
  runner.arguments = arguments;

  if (!runner.size) {
    say("unsupported ", PLATFORM);
    return EXIT_FAILURE;
  }
  for (; places < runner.arguments; places++) say("skipped ", start_in(&runner, *places));
  return EXIT_FAILURE;
}

int main(int argc, char **argv) {
  const char *role = argc > 1 ? argv[1] : "";
  if (strcmp(role, "init") == 0) return run_init();
  if (strcmp(role, "start") == 0) return run_start(argv + 2);
  if (strcmp(role, "measure") == 0) return measure_main(argv + 2);
  if (strcmp(role, "listen") == 0) return probe_listen();
  if (strcmp(role, "dial") == 0) return probe_dial(argv + 2);
  static const char USAGE[] = "This program is started by koishi-plugin-chatluna-environment.\n";
  (void)write_all(STDERR_FILENO, USAGE, sizeof USAGE - 1);
  return EXIT_FAILURE;
}
