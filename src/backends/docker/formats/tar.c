#include "backends/docker/formats/tar.h"

#include <string.h>
#include <time.h>

enum { BLOCK_BYTES = 512 };

enum entry_type {
  TYPE_FILE = '0',
  TYPE_DIRECTORY = '5',
  TYPE_LONG_NAME = 'L', /* GNU: its content is the next entry's name */
  TYPE_ATTRIBUTES = 'x',
};

struct header {
  char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8];
  char type, link_name[100], magic[8], unused[247];
};
_Static_assert(sizeof(struct header) == BLOCK_BYTES, "a header is one block");

/* In octal, or in GNU's base 256 if that does not fit, as with the ids of a domain's users. */
static void put_number(char *field, size_t width, uint64_t value) {
  bool fits = value >> (3 * (width - 1)) == 0;
  if (fits) {
    for (size_t i = width - 1; i-- > 0; value >>= 3) field[i] = (char)('0' + (value & 7));
  } else {
    for (size_t i = width; i-- > 1; value >>= 8) field[i] = (char)(value & 0xff);
    field[0] = (char)0x80;
  }
}

static size_t padded(size_t length) {
  return (length + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static void append_zeroes(struct buffer *archive, size_t count) {
  memset(buffer_reserve(archive, count), 0, count);
  buffer_truncate(archive, archive->length + count);
}

static void append_entry(struct buffer *archive, const struct tar_entry *entry,
                         enum entry_type type, const char *content, size_t length) {
  struct header header = {.type = (char)type, .magic = "ustar  "};
  const char *name = entry->path + 1;
  memcpy(header.name, name, size_min(strlen(name), sizeof header.name));
  put_number(header.mode, sizeof header.mode, entry->mode);
  put_number(header.uid, sizeof header.uid, entry->uid);
  put_number(header.gid, sizeof header.gid, entry->gid);
  put_number(header.size, sizeof header.size, length);
  put_number(header.mtime, sizeof header.mtime, (uint64_t)time(NULL));
  memset(header.checksum, ' ', sizeof header.checksum);
  unsigned sum = 0;
  for (size_t i = 0; i < sizeof header; i++) sum += ((const uint8_t *)&header)[i];
  put_number(header.checksum, sizeof header.checksum, sum);

  buffer_append(archive, &header, sizeof header);
  buffer_append(archive, content, length);
  append_zeroes(archive, padded(length) - length);
}

void tar_add(struct buffer *archive, const struct tar_entry *entry) {
  const char *name = entry->path + 1;
  if (strlen(name) >= sizeof((struct header){0}.name)) {
    append_entry(archive, entry, TYPE_LONG_NAME, name, strlen(name) + 1);
  }
  if (entry->is_directory) {
    append_entry(archive, entry, TYPE_DIRECTORY, NULL, 0);
  } else {
    append_entry(archive, entry, TYPE_FILE, entry->content->data, entry->content->length);
  }
}

void tar_finish(struct buffer *archive) {
  append_zeroes(archive, (size_t)2 * BLOCK_BYTES);
}

static uint64_t get_octal(const char *field, size_t width) {
  uint64_t value = 0;
  for (size_t i = 0; i < width && field[i] >= '0' && field[i] <= '7'; i++) {
    value = value << 3 | (uint64_t)(field[i] - '0');
  }
  return value;
}

bool tar_read_file(const struct buffer *archive, struct buffer *content) {
  for (size_t at = 0; at + BLOCK_BYTES <= archive->length;) {
    struct header header;
    memcpy(&header, archive->data + at, sizeof header);
    at += BLOCK_BYTES;
    uint64_t size = get_octal(header.size, sizeof header.size);
    if (size > archive->length - at) return false;
    if (header.type == TYPE_FILE) buffer_append(content, archive->data + at, (size_t)size);
    if (header.type != TYPE_ATTRIBUTES) return header.type == TYPE_FILE;
    at += padded((size_t)size);
  }
  return false;
}
