/* What the methods of commands and jobs share. Only the last member changes after `hello`. */
#pragma once

#include <stdatomic.h>

#include "runner/commands/commands.h"

struct commands {
  cJSON *env;
  char *shell;
  char *job_store; /* the folder of all jobs */
  struct dispatcher *dispatcher;
  struct confinement *confinement;
  struct pressure_gauge *gauge; /* NULL unless the target is a sandbox */
  atomic_size_t refusals_seen;  /* the count of refused forks when a command last started */
};
