/* Starts a program in a pod, which is named as in the API. */
#pragma once

#include "backends/backend.h"
#include "backends/kubernetes/exec_stream.h"

/* Copies its arguments; `argv` ends with NULL, and `what` begins each error message. On success
 * alone it sets `*transport`, which may still end at once with a reason of exec_stream.h. Its
 * deadline covers only that. */
struct op *kubernetes_exec(struct provider *, const char *what, const char *pod,
                           const char *const *argv, struct transport **transport);

enum { EXEC_MAX_OUTPUT_BYTES = 4096 };

struct exec_result {
  int exit_code;
  char output[EXEC_MAX_OUTPUT_BYTES + 1]; /* the beginning of stdout, as a string */
};

/* The same, but it waits for the program's end, with any exit code. It has no deadline for that. */
struct op *kubernetes_run(struct provider *, const char *what, const char *pod,
                          const char *const *argv, struct exec_result *);
