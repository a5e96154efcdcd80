#include "runner/files/describe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "workspace/escape.h"

const char *describe_type(enum entry_type type) {
  switch (type) {
  case ENTRY_FILE: return "file";
  case ENTRY_FOLDER: return "directory";
  case ENTRY_LINK: return "symlink";
  default: return "other";
  }
}

cJSON *describe_entry(const struct entry *entry) {
  int32_t milliseconds = entry->modified.nanoseconds / 1000000;
  cJSON *stat = cJSON_CreateObject();
  cJSON_AddStringToObject(stat, "type", describe_type(entry->type));
  cJSON_AddNumberToObject(stat, "size", (double)entry->size);
  cJSON_AddNumberToObject(stat, "mode", entry->mode);
  cJSON_AddNumberToObject(stat, "mtimeMs", (double)entry->modified.seconds * 1000 + milliseconds);
  return stat;
}

/* The time of the last change is there because a program can set the other one back. */
char *describe_version(const struct entry *entry) {
  return string_format("%" PRIx64 "-%" PRIx64 "-%" PRId64 ".%" PRId32 "-%" PRId64 ".%" PRId32,
                       entry->number, entry->size, entry->modified.seconds,
                       entry->modified.nanoseconds, entry->changed.seconds,
                       entry->changed.nanoseconds);
}

cJSON *describe_stat(const struct entry *entry) {
  cJSON *stat = describe_entry(entry);
  char *version = describe_version(entry);
  cJSON_AddStringToObject(stat, "version", version);
  free(version);
  return stat;
}

cJSON *describe_place(const struct place *place) {
  cJSON *described = cJSON_CreateObject();
  escape_add(described, "path", place->path);
  cJSON_AddBoolToObject(described, "viaLink", place->via_link);
  size_t missing = 0;
  for (const char *at = place->name; *at; at++) missing += *at == '/';
  cJSON_AddNumberToObject(described, "missingFolders", (double)missing);
  if (place->problem) return described;
  cJSON_AddItemToObject(described, "stat", describe_stat(&place->entry));
  cJSON_AddNumberToObject(described, "links", place->entry.links);
  return described;
}
