#include "runner/archive/format.h"

#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum field { TYPE, MODE, SECONDS_HIGH, SECONDS_LOW, NANOSECONDS, NAME, TARGET, FIELD_COUNT };
enum { FIELD_BYTES = ARCHIVE_HEADER_BYTES / FIELD_COUNT, MAX_MODE = 07777, NS_PER_S = 1000000000 };

/* From 1901 to 9999, which no system's own form of a time overflows on. */
static const int64_t MIN_SECONDS = INT32_MIN, MAX_SECONDS = 253402300799;

void archive_put_header(void *bytes, const struct archive_header *header) {
  uint64_t seconds = (uint64_t)header->modified.seconds;
  const uint32_t fields[FIELD_COUNT] = {
      [TYPE] = header->type,
      [MODE] = header->mode,
      [SECONDS_HIGH] = (uint32_t)(seconds >> 32),
      [SECONDS_LOW] = (uint32_t)seconds,
      [NANOSECONDS] = (uint32_t)header->modified.nanoseconds,
      [NAME] = (uint32_t)header->name_length,
      [TARGET] = (uint32_t)header->target_length,
  };
  for (size_t i = 0; i < FIELD_COUNT; i++)
    bytes_put_u32((char *)bytes + i * FIELD_BYTES, fields[i]);
}

bool archive_get_header(const void *bytes, struct archive_header *header) {
  uint32_t fields[FIELD_COUNT];
  for (size_t i = 0; i < FIELD_COUNT; i++)
    fields[i] = bytes_get_u32((const char *)bytes + i * FIELD_BYTES);
  bool is_link = fields[TYPE] == RECORD_LINK || fields[TYPE] == RECORD_HARD_LINK;
  if (fields[TYPE] < RECORD_FILE || fields[TYPE] > RECORD_HARD_LINK || fields[MODE] > MAX_MODE ||
      fields[NANOSECONDS] >= NS_PER_S || fields[NAME] > ARCHIVE_MAX_NAME ||
      fields[TARGET] >= PATH_MAX_BYTES || is_link != (fields[TARGET] > 0))
    return false;
  int64_t seconds = (int64_t)((uint64_t)fields[SECONDS_HIGH] << 32 | fields[SECONDS_LOW]);
  if (seconds < MIN_SECONDS) seconds = MIN_SECONDS;
  if (seconds > MAX_SECONDS) seconds = MAX_SECONDS;
  *header = (struct archive_header){.type = (enum record_type)fields[TYPE],
                                    .mode = fields[MODE],
                                    .modified = {seconds, (int32_t)fields[NANOSECONDS]},
                                    .name_length = fields[NAME],
                                    .target_length = fields[TARGET]};
  return true;
}

bool archive_is_name(const char *name) {
  char *imported = syntax_import(name);
  bool is_name = imported && strcmp(imported, name) == 0 && path_is_name(name);
  free(imported);
  return is_name;
}

/* A name may be a link itself, so ".." after one could lead anywhere. */
static bool climbs_at_most(const char *path, size_t depth) {
  while (*path) {
    size_t length = strcspn(path, "/");
    if (length == 2 && strncmp(path, "..", length) == 0) {
      if (depth == 0) return false;
      depth--;
    } else if (length != 1 || *path != '.') {
      depth = 0;
    }
    path += length + strspn(path + length, "/");
  }
  return true;
}

bool archive_link_stays_inside(const char *target, size_t depth) {
  char *path = syntax_import(target);
  bool stays =
      path && *path != '/' && syntax_anchor_length(path) == 0 && climbs_at_most(path, depth);
  free(path);
  return stays;
}
