#include "runner/process/os/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "core/memory.h"
#include "runner/os/thread.h"
#include "runner/process/os/posix/ipc.h"
#include "runner/process/os/posix/process.h"
#include "runner/process/os/posix/signals.h"
#include "runner/process/os/posix/spawn.h"

enum {
  READ_BYTES = 64 * 1024,
  DRAIN_BYTES =
      1024 * 1024, /* the largest pipe; a process that still writes must not hold us here */
  KILL_PAUSE_MS = 2,
  ORPHAN_POLL_MS = 250,
};

/* Bytes on their way to the shell. */
struct feed {
  int end;
  const char *bytes;
  size_t left;
};

struct tree {
  const struct launch *launch;
  struct tree_state state;
  pid_t shell;
  int output[OUTPUT_STREAMS]; /* each descriptor is -1 if there is none */
  /* The shell's ends stay open here too. Their hang-up would only wake us once more. */
  int shell_output[OUTPUT_STREAMS];
  struct feed input, script;
  bool awaits_input_room;
  struct buffer polled;      /* the array of tree_wait() */
  bool only_distant_orphans; /* no signal will tell when they end */
};

void tree_setup(void) {
  signals_setup();
  process_adopt_orphans();
  /* Once the runner is gone, nobody else would undo a command's SIGSTOP. */
  process_signal_when_orphaned(SIGCONT);
}

static void close_end(int *end) {
  if (*end >= 0) close(*end);
  *end = -1;
}

static bool connect_pipe(int *ours, int *theirs, int our_end) {
  int ends[2];
  if (!pipe_open(ends, our_end)) return false;
  *ours = ends[our_end];
  *theirs = ends[1 - our_end];
  return true;
}

static void take_next_input(struct tree *tree) {
  const struct buffer *piece = tree->launch->next_input(tree->launch->context);
  tree->input.bytes = piece->data;
  tree->input.left = piece->length;
}

static bool connect_script(struct tree *tree, int standard[SHELL_DESCRIPTORS]) {
  struct feed *script = &tree->script;
  script->bytes = json_string(tree->launch->script_file, "text", "");
  script->left = strlen(script->bytes);
  return script->left == 0 || connect_pipe(&script->end, &standard[SCRIPT_DESCRIPTOR], 1);
}

/* Without input, the shell shares our own stdin, which is /dev/null. */
static bool connect_pipes(struct tree *tree, int standard[SHELL_DESCRIPTORS]) {
  take_next_input(tree);
  tree->awaits_input_room = tree->input.left > 0;
  if (tree->awaits_input_room && !connect_pipe(&tree->input.end, &standard[0], 1)) return false;
  int last = tree->launch->merge_output ? OUTPUT_STDOUT : OUTPUT_STDERR;
  for (int stream = 0; stream <= last; stream++)
    if (!connect_pipe(&tree->output[stream], &tree->shell_output[stream], 0)) return false;
  standard[STDOUT_FILENO] = tree->shell_output[OUTPUT_STDOUT];
  standard[STDERR_FILENO] = tree->shell_output[last];
  return true;
}

static bool set_size(int terminal, struct terminal_size size) {
  struct winsize window = {.ws_col = size.columns, .ws_row = size.rows};
  return ioctl(terminal, TIOCSWINSZ, &window) == 0;
}

static bool connect_terminal(struct tree *tree, int standard[SHELL_DESCRIPTORS]) {
  int ours = tree->output[OUTPUT_STDOUT] = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
  const char *path = ours >= 0 && grantpt(ours) == 0 && unlockpt(ours) == 0 ? ptsname(ours) : NULL;
  int theirs = path ? open(path, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
  struct termios modes;
  tree->shell_output[OUTPUT_STDOUT] = theirs;
  if (theirs < 0 || tcgetattr(theirs, &modes) != 0) return false;
  modes.c_iflag |= IUTF8; /* so that a backspace erases a whole character */
  for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++) standard[i] = theirs;
  tree->input.end = fcntl(ours, F_DUPFD_CLOEXEC, 0);
  return tree->input.end >= 0 && fcntl(ours, F_SETFL, O_NONBLOCK) == 0 &&
         tcsetattr(theirs, TCSANOW, &modes) == 0 && set_size(theirs, tree->launch->terminal);
}

static bool connect_shell(struct tree *tree, int standard[SHELL_DESCRIPTORS], struct error *error) {
  if (!connect_script(tree, standard))
    return process_fail(error, "connect", "the script's pipe", errno);
  if (!tree->launch->terminal.columns)
    return connect_pipes(tree, standard) ||
           process_fail(error, "connect", "the command's pipes", errno);
  return connect_terminal(tree, standard) ||
         error_set_reason(error, FAIL_UNSUPPORTED, "terminal.unavailable",
                          "open a terminal with /dev/ptmx and /dev/pts: %s", strerror(errno));
}

struct tree *tree_start(const struct launch *launch, struct error *error) {
  struct tree *tree = memory_alloc(sizeof *tree);
  *tree = (struct tree){.launch = launch,
                        .shell = -1,
                        .output = {-1, -1},
                        .shell_output = {-1, -1},
                        .input.end = -1,
                        .script.end = -1};
  signals_set_busy(true);

  int standard[SHELL_DESCRIPTORS] = {STDIN_FILENO, -1, -1, -1};
  if (connect_shell(tree, standard, error)) tree->shell = spawn_shell(launch, standard, error);
  if (!launch->terminal.columns && standard[STDIN_FILENO] != STDIN_FILENO)
    close(standard[STDIN_FILENO]);
  close_end(&standard[SCRIPT_DESCRIPTOR]);

  if (tree->shell > 0) return tree;
  tree_free(tree);
  return NULL;
}

const struct tree_state *tree_state(const struct tree *tree) {
  return &tree->state;
}

/* Returns how much there was. */
static size_t read_output(struct tree *tree, enum output_stream stream) {
  static char bytes[READ_BYTES];
  if (tree->output[stream] < 0) return 0;
  ssize_t count = read(tree->output[stream], bytes, sizeof bytes);
  /* A terminal can be hung up although we hold its other end. */
  if (count == 0 || (count < 0 && errno == EIO)) close_end(&tree->output[stream]);
  if (count <= 0) return 0;
  tree->launch->on_output(tree->launch->context, stream, bytes, (size_t)count);
  return (size_t)count;
}

/* Returns whether the shell still reads. */
static bool write_some(struct feed *feed) {
  ssize_t count = write(feed->end, feed->bytes, feed->left);
  if (count < 0) return errno == EAGAIN;
  feed->bytes += count;
  feed->left -= (size_t)count;
  return true;
}

static void write_input(struct tree *tree) {
  bool is_read = write_some(&tree->input);
  if (tree->input.left == 0) take_next_input(tree);
  if (!is_read || tree->input.left == 0) close_end(&tree->input.end);
}

static void write_script(struct tree *tree) {
  if (!write_some(&tree->script) || tree->script.left == 0) close_end(&tree->script.end);
}

size_t tree_type(struct tree *tree, const char *bytes, size_t length) {
  if (tree->awaits_input_room || tree->output[OUTPUT_STDOUT] < 0) return 0;
  ssize_t count = write(tree->input.end, bytes, length);
  tree->awaits_input_room = count < (ssize_t)length;
  return count > 0 ? (size_t)count : 0;
}

bool tree_resize(struct tree *tree, struct terminal_size size, struct error *error) {
  return set_size(tree->input.end, size) || process_fail(error, "resize", "the terminal", errno);
}

static void reap(struct tree *tree) {
  int status;
  pid_t pid;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
    tree->state.latest = signals_decode_status(status);
    if (pid != tree->shell || tree->state.shell_ended) continue;
    tree->state.shell = tree->state.latest;
    tree->state.shell_ended = true;
  }
  bool childless = pid < 0 && errno == ECHILD;
  tree->only_distant_orphans = childless && process_has_distant_orphans();
  tree->state.empty = childless && !tree->only_distant_orphans;
}

void tree_wait(struct tree *tree, struct ipc *runner, struct waited *others, size_t count,
               uint64_t timeout_ms) {
  enum { INPUT = OUTPUT_STREAMS, SCRIPT, SIGNALS, RUNNER, OTHERS };
  struct pollfd *watched =
      (void *)buffer_reserve(&tree->polled, (OTHERS + count) * sizeof *watched);
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    watched[stream] = (struct pollfd){.fd = tree->output[stream], .events = POLLIN};
  watched[INPUT] =
      (struct pollfd){.fd = tree->awaits_input_room ? tree->input.end : -1, .events = POLLOUT};
  watched[SCRIPT] = (struct pollfd){.fd = tree->script.end, .events = POLLOUT};
  watched[SIGNALS] = (struct pollfd){.fd = signals_descriptor(), .events = POLLIN};
  watched[RUNNER] = (struct pollfd){.fd = runner ? runner->socket : -1, .events = POLLIN};
  for (size_t i = 0; i < count; i++)
    watched[OTHERS + i] = (struct pollfd){.fd = (int)others[i].handle, .events = POLLIN};
  uint64_t limit_ms = tree->only_distant_orphans ? ORPHAN_POLL_MS : INT_MAX;
  int ready =
      poll(watched, (nfds_t)(OTHERS + count), (int)(timeout_ms < limit_ms ? timeout_ms : limit_ms));

  for (size_t i = 0; i < count; i++) others[i].is_ready = watched[OTHERS + i].revents != 0;
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    if (watched[stream].revents) read_output(tree, stream);
  if (watched[INPUT].revents && tree->launch->terminal.columns)
    tree->awaits_input_room = false;
  else if (watched[INPUT].revents)
    write_input(tree);
  if (watched[SCRIPT].revents) write_script(tree);
  if (ready < 0 || watched[SIGNALS].revents || (ready == 0 && tree->only_distant_orphans)) {
    signals_acknowledge();
    reap(tree);
  }
  /* A runner says nothing during a command, so this can only be its hang-up. */
  if (watched[RUNNER].revents || signals_told_to_stop()) tree->state.told_to_stop = true;
}

void tree_drain(struct tree *tree) {
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++)
    for (size_t total = 0, count = 1; count > 0 && total < DRAIN_BYTES; total += count)
      count = read_output(tree, stream);
}

void tree_kill(struct tree *tree) {
  uint64_t deadline = clock_now_ms() + PROCESS_KILL_WAIT_MS;
  if (!tree->state.shell_ended) kill(-tree->shell, SIGKILL);
  bool may_sudo = tree->launch->may_sudo;
  while (!tree->state.empty && clock_now_ms() < deadline) {
    process_kill_descendants(getpid(), NULL);
    thread_sleep(KILL_PAUSE_MS);
    reap(tree);
    if (may_sudo && !tree->state.empty) may_sudo = process_sudo_kill_descendants(deadline);
  }
}

void tree_free(struct tree *tree) {
  for (enum output_stream stream = 0; stream < OUTPUT_STREAMS; stream++) {
    close_end(&tree->output[stream]);
    close_end(&tree->shell_output[stream]);
  }
  close_end(&tree->input.end);
  close_end(&tree->script.end);
  buffer_fini(&tree->polled);
  free(tree);
  signals_set_busy(false);
}
