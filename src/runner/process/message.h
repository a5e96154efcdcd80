/* What a runner and a supervisor say to each other: a command's spec, then its outcome, in turns.
 *
 * A spec's fields are `arguments`, `scriptFile`, `env`, `cwd`, `timeoutMs`, `promoteAfterMs`,
 * `maxOutputBytes`, `background`, `tty` and `job`, which has the `store`, the `conversation` and
 * the `info` of the job that it may become. Without `job`, processes left running are killed. Its
 * stdin is the first `inputFileBytes` of `inputFile`, and then its body. Its descriptors are the
 * rulesets that confine it. `killedJob` names a job that had to make room for it. `readOnly` makes
 * it a read-only command, and is its scratch folder.
 *
 * An outcome's fields are `last` (the supervisor takes no more commands), `keepsJob` (it lives on),
 * and either `failure` or the call's `reply`. Its body is the call's output. */
#pragma once

#include "core/json.h"
#include "runner/process/os/tree.h"

struct message {
  cJSON *fields;
  struct buffer body;
  struct descriptors descriptors; /* the message owns them */
};

/* With no fields yet. */
struct message message_new(void);
void message_fini(struct message *);

bool message_send(struct ipc *, const struct message *);
/* Reads on into a new message, which is complete at IPC_DATA. Call again after IPC_QUIET.
 */
enum ipc_event message_receive(struct ipc *, struct message *);

void message_set_failure(struct message *, const struct error *);
/* Returns false, with the error set, if the message holds a failure. */
bool message_check(const struct message *, struct error *);

/* Adds `exitCode`, `signal` and `timedOut`. `status` is NULL when there is none. */
void exit_status_add(cJSON *object, const struct exit_status *status, bool timed_out);

/* A TerminalSize. Any other value, and NULL, give all zeroes. */
struct terminal_size terminal_size_read(const cJSON *size);
enum { TERMINAL_MAX_SIDE = 1000 };
