#include "backends/docker/formats/progress.h"

#include <string.h>

#include "core/json.h"

/* NULL past the limits: such a layer is only left out of the sums. */
static struct pull_layer *find_layer(struct pull_progress *progress, const char *id) {
  for (size_t i = 0; i < progress->layer_count; i++) {
    if (strcmp(progress->layers[i].id, id) == 0) return &progress->layers[i];
  }
  size_t length = strlen(id);
  if (progress->layer_count == PULL_MAX_LAYERS || length >= PULL_LAYER_ID_BYTES) return NULL;
  struct pull_layer *layer = &progress->layers[progress->layer_count++];
  memcpy(layer->id, id, length + 1);
  return layer;
}

static void count(struct pull_progress *progress, const cJSON *event) {
  const char *status = json_string(event, "status", "");
  bool downloading = strcmp(status, "Downloading") == 0;
  if (!downloading && strcmp(status, "Download complete") != 0) return;
  struct pull_layer *layer = find_layer(progress, json_string(event, "id", ""));
  if (!layer) return;

  const cJSON *detail = json_member(event, "progressDetail");
  uint64_t total = downloading ? json_uint(detail, "total", layer->total) : layer->total;
  uint64_t done = downloading ? json_uint(detail, "current", layer->done) : total;
  if (total < done) total = done;
  progress->done = progress->done - layer->done + done;
  progress->total = progress->total - layer->total + total;
  layer->done = done;
  layer->total = total;
}

static bool end_line(struct pull_progress *progress, struct error *error) {
  cJSON *event = cJSON_Parse(buffer_string(&progress->line));
  buffer_truncate(&progress->line, 0);
  const char *failure =
      json_string(json_member(event, "errorDetail"), "message", json_string(event, "error", NULL));
  bool succeeded = !failure || error_set(error, FAIL_BACKEND, "%s", failure);
  count(progress, event);
  cJSON_Delete(event);
  return succeeded;
}

bool pull_progress_feed(struct pull_progress *progress, const char *bytes, size_t length,
                        struct error *error) {
  while (length > 0) {
    const char *newline = memchr(bytes, '\n', length);
    size_t taken = newline ? (size_t)(newline - bytes) + 1 : length;
    if (taken > PULL_MAX_LINE_BYTES - progress->line.length) {
      return error_set(error, FAIL_BACKEND, "a progress line is longer than %d bytes",
                       PULL_MAX_LINE_BYTES);
    }
    buffer_append(&progress->line, bytes, taken);
    if (newline && !end_line(progress, error)) return false;
    bytes += taken;
    length -= taken;
  }
  return true;
}

void pull_progress_fini(struct pull_progress *progress) {
  buffer_fini(&progress->line);
}
