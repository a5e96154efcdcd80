#include "runner/archive/reader.h"

#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/memory.h"

bool archive_refuse(struct archive_reader *reader, const char *fault) {
  return error_set_reason(&reader->request->error, FAIL_BACKEND, "runner.misbehaved",
                          "copy: the other side sent %s", fault);
}

/* Waits until there are `length` unread bytes, or no more will come. */
static bool fill(struct archive_reader *reader, size_t length) {
  for (bool ended = false; !ended && reader->input.length - reader->offset < length;) {
    buffer_consume(&reader->input, reader->offset);
    reader->offset = 0;
    if (!request_read(reader->request, &reader->input, &ended)) return false;
  }
  return true;
}

/* NULL on failure. */
static const char *take(struct archive_reader *reader, size_t length) {
  if (!fill(reader, length)) return NULL;
  if (reader->input.length - reader->offset < length) {
    archive_refuse(reader, "only a part of the tree");
    return NULL;
  }
  reader->offset += length;
  return buffer_string(&reader->input) + reader->offset - length;
}

static bool take_text(struct archive_reader *reader, size_t length, char **text) {
  const char *bytes = take(reader, length);
  if (!bytes) return false;
  *text = string_copy_n(bytes, length);
  return strlen(*text) == length || archive_refuse(reader, "a name with a NUL");
}

bool archive_read_record(struct archive_reader *reader, struct archive_record *record) {
  *record = (struct archive_record){0};
  const char *bytes = take(reader, ARCHIVE_HEADER_BYTES);
  if (!bytes) return false;
  if (!archive_get_header(bytes, &record->header)) {
    archive_refuse(reader, "a damaged record");
    return false;
  }
  return take_text(reader, record->header.name_length, &record->name) &&
         take_text(reader, record->header.target_length, &record->target);
}

bool archive_read_piece(struct archive_reader *reader, const char **bytes, size_t *length) {
  const char *prefix = take(reader, ARCHIVE_LENGTH_BYTES);
  if (!prefix) return false;
  *length = bytes_get_u32(prefix);
  if (*length > ARCHIVE_MAX_PIECE) return archive_refuse(reader, "a piece that is too long");
  *bytes = take(reader, *length);
  return *bytes != NULL;
}

static bool skip_pieces(struct archive_reader *reader) {
  const char *bytes = NULL;
  bool going = true;
  for (size_t length = ARCHIVE_MAX_PIECE; going && length == ARCHIVE_MAX_PIECE;)
    going = archive_read_piece(reader, &bytes, &length);
  return going;
}

bool archive_skip_contents(struct archive_reader *reader, enum record_type type) {
  bool going = type != RECORD_FILE || skip_pieces(reader);
  for (uint64_t open_folders = type == RECORD_FOLDER; going && open_folders > 0;) {
    struct archive_record record;
    going = archive_read_record(reader, &record) &&
            (record.header.type != RECORD_FILE || skip_pieces(reader));
    open_folders += record.header.type == RECORD_FOLDER;
    open_folders -= record.header.type == RECORD_END;
    archive_record_fini(&record);
  }
  return going;
}

bool archive_read_end(struct archive_reader *reader) {
  return fill(reader, 1) &&
         (reader->offset == reader->input.length || archive_refuse(reader, "more than one tree"));
}

void archive_record_fini(struct archive_record *record) {
  free(record->name);
  free(record->target);
}
