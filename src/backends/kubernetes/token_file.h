/* A bearer token in a file, which the kubelet or a scheduled job replaces from time to time. */
#pragma once

#include "core/async/op.h"

/* Reads it off the loop, and on success alone sets `*token`, without the space around it. Free
 * that. The reason of a failure is kubernetes.token-file. */
struct op *token_file_read(struct driver *, const char *path, char **token);
