/* What the methods of commands and jobs share. It does not change after `hello`. */
#pragma once

#include "runner/commands/commands.h"

struct commands {
  cJSON *env;
  char *shell;
  char *job_store; /* the folder of all jobs */
  struct dispatcher *dispatcher;
  struct confinement *confinement;
  struct pressure_gauge *gauge; /* NULL unless the target is a sandbox */
};
