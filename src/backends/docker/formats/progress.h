/* The body of an image pull: one JSON object on each line. It does no I/O. */
#pragma once

#include <stdint.h>

#include "core/buffer.h"
#include "core/error.h"

enum { PULL_MAX_LINE_BYTES = 64 * 1024, PULL_MAX_LAYERS = 128, PULL_LAYER_ID_BYTES = 72 };

/* All zeroes is a pull of which nothing has come. */
struct pull_progress {
  uint64_t done, total; /* bytes to download, over the layers heard of so far */

  /* Private. */
  struct buffer line;
  struct pull_layer {
    char id[PULL_LAYER_ID_BYTES];
    uint64_t done, total;
  } layers[PULL_MAX_LAYERS];
  size_t layer_count;
};

/* False if the engine reports a failure, or a line is too long. The error has no reason. */
bool pull_progress_feed(struct pull_progress *, const char *bytes, size_t length, struct error *);
void pull_progress_fini(struct pull_progress *);
