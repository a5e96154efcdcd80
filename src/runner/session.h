/* What `hello` settles for the life of the link. Read-only after that, so all threads share it. */
#pragma once

#include "core/buffer.h"
#include "core/json.h"

struct session {
  const char *program; /* the absolute path of the runner's own file */
  cJSON *settings;     /* the parameters of `hello` */

  struct workspace *workspace; /* paths and their rules */
  struct commands *commands;   /* shell, environment, supervisors and confinement */
};
