/* From a logged-in session to a running runner, in a dialogue with a shell on the server. The
 * shell's side is the settings' `startScript`, which is js/service/kinds/ssh/start-runner.sh. */
#pragma once

#include "backends/backend.h"
#include "backends/ssh/session.h"

/* Once `*transport` is set, it owns the session and `*session` is NULL. The caller closes both,
 * also after a failure. */
struct op *ssh_launch(struct provider *, struct ssh_session **session,
                      struct transport **transport);
