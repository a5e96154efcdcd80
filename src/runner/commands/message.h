/* What a runner and a supervisor say to each other: one task, then one outcome, in turns.
 *
 * A task's fields are `arguments`, `scriptFile`, `env`, `cwd`, `timeoutMs`, `promoteAfterMs`,
 * `maxOutputBytes`, `background` and `job`, which has the `store`, `conversation` and `command` for
 * the job that it may become. Without `job`, processes left running are killed. Its body is stdin,
 * and its attachment is the ruleset that confines it. `killedJob` names a job that had to make room
 * for it.
 *
 * An outcome's fields are `last` (the supervisor takes no more tasks), `keepsJob` (it lives on),
 * and either `failure` or the call's `reply`. Its body is the call's output. */
#pragma once

#include "core/json.h"
#include "runner/commands/os/channel.h"

struct message {
  cJSON *fields;
  struct buffer body;
  int attachment; /* a descriptor that the message owns, or NO_ATTACHMENT */
};

/* With no fields yet. */
struct message message_new(void);
void message_fini(struct message *);

bool message_send(struct channel *, const struct message *);
/* Reads on into a new message, which is complete at CHANNEL_DATA. Call again after CHANNEL_QUIET.
 */
enum channel_event message_receive(struct channel *, struct message *);

void message_set_failure(struct message *, const struct error *);
/* Returns false, with the error set, if the message holds a failure. */
bool message_check(const struct message *, struct error *);
