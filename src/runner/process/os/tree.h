/* A shell and all that descends from it, as its supervisor sees them. There is one at a time. */
#pragma once

#include <stdint.h>

#include "core/json.h"
#include "runner/os/poll.h"
#include "runner/process/os/ipc.h"

enum output_stream { OUTPUT_STDOUT, OUTPUT_STDERR, OUTPUT_STREAMS };

struct exit_status {
  int code;        /* unless there is a signal */
  char signal[16]; /* "SIGKILL", or empty */
};

#define EXIT_KILLED ((struct exit_status){.signal = "SIGKILL"})

/* All zeroes stands for no terminal. */
struct terminal_size {
  uint16_t columns, rows;
};

/* All of it must outlive the tree. */
struct launch {
  const cJSON *arguments;   /* the first is the program's path */
  const cJSON *script_file; /* its `text`, if the shell reads it; on Windows, at its `path` */
  const cJSON *env;
  const char *cwd;
  /* The next piece of stdin, which lasts until the next call. An empty one is the end. */
  const struct buffer *(*next_input)(void *context);
  struct terminal_size terminal; /* it takes the place of the input and of both outputs */
  struct descriptors rulesets;
  bool (*enforce)(const struct descriptors *, int terminal); /* in the child, after vfork() */
  bool merge_output; /* stderr goes to stdout, which keeps their order */
  bool only_removes; /* no file may grow; for a sandbox, and so only on Linux */
  bool may_sudo;     /* to kill what runs as another user */
  void (*on_output)(void *context, enum output_stream, const char *bytes, size_t length);
  void *context;
};

struct tree_state {
  bool shell_ended;
  bool empty;
  bool told_to_stop; /* the runner hung up, or someone asked to kill the job */
  struct exit_status shell;
  struct exit_status latest; /* of the process that ended last */
};

struct tree;

/* Readies this process to supervise. Call it once. */
void tree_setup(void);

/* Returns NULL with an error. */
struct tree *tree_start(const struct launch *, struct error *);
const struct tree_state *tree_state(const struct tree *);
/* Moves input and output until anything happens, or one of `others` can be read. `runner` may be
 * NULL. */
void tree_wait(struct tree *, struct ipc *runner, struct waited *others, size_t count,
               uint64_t timeout_ms);
/* Passes on the output that is already written, without waiting for more. */
void tree_drain(struct tree *);
/* Types into the terminal, and returns how many bytes it took. If that is not all, tree_wait()
 * returns when it can take more. */
size_t tree_type(struct tree *, const char *bytes, size_t length);
bool tree_resize(struct tree *, struct terminal_size, struct error *);
/* Kills every process and waits. The tree is then empty, unless one of them cannot be killed. */
void tree_kill(struct tree *);
void tree_free(struct tree *);
