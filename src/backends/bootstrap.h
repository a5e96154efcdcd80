/* From a transport to a target's `/bin/sh -s`, to a transport to a running runner. The shell's side
 * of the dialogue is start-runner.sh, which the build embeds. */
#pragma once

#include "backends/backend.h"

/* What differs between kinds. */
struct bootstrap_options {
  /* Both are shell words: the name of the runner's folder, and the places to try for it, in order.
   * "$cache" is ~/.cache if there is a home. Jobs are kept in that folder, so an upgrade that
   * changed either would lose them. */
  const char *folder_name, *places;
  uint64_t shell_timeout_ms;

  /* The kind's own reasons. */
  const char *program_ended; /* with which the transport ends when its program exits */
  const char *no_shell, *unsupported_platform, *no_folder;
  /* Only for a kind with the setting `runnerDir`, which is tried before the places. */
  const char *runner_dir_skipped;
};

/* Keeps the runner out of the settings' `root`. The caller still owns the transport, and closes it
 * after a failure. `options` outlives the op. */
struct op *bootstrap_runner(struct provider *, const struct bootstrap_options *,
                            struct transport *);
