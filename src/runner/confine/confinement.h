/* Confines commands to their workspace, where the target can. It guards against mistakes, and is no
 * sandbox. Landlock hides nothing below a folder that it opens, so a workspace that holds a
 * protected path cannot be confined. These stay open:
 *
 *   always        the network; names, sizes and times in every folder; chmod and the like on the
 *                 account's files; other processes' command lines; /dev/shm; CPU, memory and disk
 *   below ABI 6   signals to the account's other processes (before Linux 6.12)
 *   below ABI 4   the console's port (before Linux 6.7)
 *   below ABI 3   emptying a readable file with O_RDONLY | O_TRUNC (before Linux 6.2)
 *
 * These fail, although they would do no harm:
 *
 *   always        reading a file that appears beside a protected path after the command's start
 *   below ABI 9   a unix socket of the command's own, as Chromium and Python's Manager() make
 *   ABI 1         renaming or linking into another folder, where `mv` copies instead */
#pragma once

#include "runner/process/dispatcher.h"
#include "workspace/boundary.h"

struct confinement;

/* Finds out whether confinement works here, by trying it. The arguments must outlive the result. */
struct confinement *confinement_new(const struct session *, struct dispatcher *, const cJSON *env);
void confinement_free(struct confinement *);
/* Adds `canConfine`, and `confineProblem` or `consoleProblem` if there is one. */
void confinement_describe(const struct confinement *, cJSON *facts);

/* Attaches the conversation's rulesets to a spec, and adjusts its `env`. Fails with UNSUPPORTED
 * where commands cannot be confined. Safe on any thread. */
bool confinement_apply(struct confinement *, struct request *, const struct boundary *,
                       struct message *spec);
