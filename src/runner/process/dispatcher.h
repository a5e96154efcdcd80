/* Runs commands on supervisors, and keeps a few idle ones so that a command costs one process. */
#pragma once

#include "runner/process/message.h"
#include "runner/request.h"

struct dispatcher;

struct dispatcher *dispatcher_new(const char *program);
void dispatcher_free(struct dispatcher *);

/* Fills a new message with the command's outcome, which then has a `reply`. Safe on any thread.
 * `request` may be NULL; its cancel kills the command, but is no failure here. */
bool dispatcher_run(struct dispatcher *, struct request *, const struct message *spec,
                    struct message *outcome, struct error *);
