#include "runner/commands/os/posix/vector.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "core/memory.h"

char **vector_new(const cJSON *items) {
  char **vector = memory_alloc(((size_t)cJSON_GetArraySize(items) + 1) * sizeof *vector);
  char **next = vector;
  const cJSON *item;
  cJSON_ArrayForEach (item, items) {
    struct buffer text = {0};
    if (item->string) {
      buffer_append_string(&text, item->string);
      buffer_append_string(&text, "=");
    }
    buffer_append_string(&text, item->valuestring);
    *next++ = buffer_take(&text);
  }
  return vector;
}

void vector_free(char **vector) {
  for (char **item = vector; *item; item++) free(*item);
  free(vector);
}
