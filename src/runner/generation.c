#include "runner/generation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runner/disk/disk.h"
#include "workspace/path.h"

uint64_t generation_advance(const char *state_folder) {
  char *path = path_join(state_folder, "generation");
  struct buffer text = {0};
  disk_read(path, &text);
  uint64_t generation = (uint64_t)(uint32_t)strtoul(buffer_string(&text), NULL, 10) + 1;
  buffer_truncate(&text, 0);
  buffer_printf(&text, "%" PRIu64 "\n", generation);
  handle file = disk_replace(path, &text);
  bool is_stored = file != NO_HANDLE;
  handle_close(&file);
  buffer_fini(&text);
  free(path);
  return is_stored ? generation : 0;
}
