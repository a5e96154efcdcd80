#include "workspace/os/win32/reparse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "workspace/os/syntax.h"
#include "workspace/os/win32/wide.h"

#define TAG_JUNCTION 0xA0000003U
#define TAG_SYMBOLIC_LINK 0xA000000CU
#define TAG_NAME_SURROGATE_BIT 0x20000000U

/* A symbolic link has 32 bits of flags between this and its names. */
struct link_header {
  uint32_t tag;
  uint16_t data_bytes, reserved;
  uint16_t target_offset, target_bytes;
  uint16_t label_offset, label_bytes;
};

bool reparse_is_link(uint32_t tag) {
  return (tag & TAG_NAME_SURROGATE_BIT) != 0;
}

static char *import_target(const char *bytes, size_t length) {
  wide_char *units = memory_alloc(length);
  memcpy(units, bytes, length);
  char *text = wide_to_text(units, length / sizeof *units);
  char *target = syntax_import(text);
  free(text);
  free(units);
  return target;
}

int reparse_read_target(const void *data, size_t length, char **target) {
  struct link_header header = {0};
  memcpy(&header, data, size_min(length, sizeof header));
  if (!reparse_is_link(header.tag)) return EINVAL;
  if (header.tag != TAG_JUNCTION && header.tag != TAG_SYMBOLIC_LINK) return EILSEQ;

  size_t start = sizeof header + header.target_offset;
  if (header.tag == TAG_SYMBOLIC_LINK) start += sizeof(uint32_t);
  if (header.target_bytes == 0 || start + header.target_bytes > length) return EILSEQ;
  *target = import_target((const char *)data + start, header.target_bytes);
  return *target ? 0 : EILSEQ;
}

/* The label is the target without its prefix. A NUL follows each, and neither length counts it. */
void reparse_write_junction(struct buffer *data, const char *target) {
  static const char prefix[] = "/?\?/";
  char *prefixed = string_format("%s%s", prefix, target);
  wide_char *units = wide_from_path(prefixed);
  size_t count = 0, skipped = strlen(prefix);
  while (units[count]) count++;
  size_t target_bytes = count * sizeof *units, label_bytes = (count - skipped) * sizeof *units;
  size_t names_bytes = target_bytes + label_bytes + 2 * sizeof *units;
  struct link_header header = {
      .tag = TAG_JUNCTION,
      .data_bytes =
          (uint16_t)(sizeof header - offsetof(struct link_header, target_offset) + names_bytes),
      .target_bytes = (uint16_t)target_bytes,
      .label_offset = (uint16_t)(target_bytes + sizeof *units),
      .label_bytes = (uint16_t)label_bytes,
  };
  buffer_append(data, &header, sizeof header);
  buffer_append(data, units, target_bytes + sizeof *units);
  buffer_append(data, units + skipped, label_bytes + sizeof *units);
  free(units);
  free(prefixed);
}
