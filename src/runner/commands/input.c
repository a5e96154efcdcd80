#include "runner/commands/input.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

enum {
  MAX_SCRIPT_BYTES = 4 * 1024 * 1024,
  MAX_STDIN_BYTES = 64 * 1024 * 1024,
  PIECE_BYTES = 256 * 1024, /* a shorter stdin needs no file */
};

struct spool {
  struct temporary *temporary;
  handle file;
  uint64_t bytes;
  bool is_full;
};

static void create_file(struct spool *spool, const struct session *session, cJSON *spec) {
  const char *folder = workspace_state_folder(session->workspace);
  char *sibling = path_join(folder, "input");
  struct place place;
  place_find(&place, sibling, KEEP_LAST_LINK, NULL);
  if (place.folder != NO_HANDLE && path_is_name(place.name)) {
    *spool->temporary = temporary_begin(session, &place);
    char *path = path_join(folder, spool->temporary->name);
    if (file_create(place.folder, spool->temporary->name, true, &spool->file))
      handle_close(&spool->file);
    else
      cJSON_AddStringToObject(spec, "inputFile", path);
    free(path);
  }
  place_fini(&place);
  free(sibling);
}

/* Memory will do, so the file never takes the disk to its floor or a sandbox to its quota, where
 * the undo store would give way. The margin covers all of it, since a quota is measured late. */
static bool has_room(handle file) {
  return floor_shortfall(file, (struct claim){.bytes = MAX_STDIN_BYTES}).bytes == 0;
}

/* Moves the spec's body to the end of its file. Megabytes can come at once, so the room is
 * checked for each piece. */
static void spill(struct spool *spool, const struct request *request, struct message *spec) {
  struct buffer *body = &spec->body;
  if (spool->file == NO_HANDLE) create_file(spool, request->session, spec->fields);
  size_t moved = 0;
  while (moved < body->length && !spool->is_full) {
    size_t length = size_min(PIECE_BYTES, body->length - moved);
    spool->is_full = spool->file == NO_HANDLE || !has_room(spool->file) ||
                     file_write(spool->file, body->data + moved, length);
    if (!spool->is_full) moved += length;
  }
  spool->bytes += moved;
  buffer_consume(body, moved);
}

static bool receive_stdin(struct request *request, struct message *spec, struct temporary *file) {
  struct spool spool = {.temporary = file, .file = NO_HANDLE};
  bool ended = false, is_sound = true;
  while (is_sound && !ended) {
    if (spec->body.length >= PIECE_BYTES && !spool.is_full) spill(&spool, request, spec);
    is_sound = request_read(request, &spec->body, &ended);
    if (is_sound && spool.bytes + spec->body.length > MAX_STDIN_BYTES)
      is_sound = error_set(&request->error, FAIL_LIMIT,
                           "run the command: its stdin is longer than %d bytes", MAX_STDIN_BYTES);
  }
  if (spool.bytes > 0) cJSON_AddNumberToObject(spec->fields, "inputFileBytes", (double)spool.bytes);
  handle_close(&spool.file);
  return is_sound;
}

/* What follows the script stays in `input`. */
static char *receive_script(struct request *request, struct buffer *input) {
  struct error *error = &request->error;
  uint64_t length = json_uint(request->params, "scriptBytes", 0);
  if (length > MAX_SCRIPT_BYTES) {
    error_set(error, FAIL_LIMIT, "run the command: it is longer than %d bytes", MAX_SCRIPT_BYTES);
    return NULL;
  }
  for (bool ended = false; !ended && input->length < length;)
    if (!request_read(request, input, &ended)) return NULL;
  if (input->length < length || memchr(buffer_string(input), '\0', (size_t)length)) {
    error_set(error, FAIL_INVALID, "run the command: it %s",
              input->length < length ? "is incomplete" : "holds a NUL character");
    return NULL;
  }
  char *script = string_copy_n(buffer_string(input), (size_t)length);
  buffer_consume(input, (size_t)length);
  return script;
}

char *input_receive(struct request *request, struct message *spec, struct temporary *file) {
  char *script = receive_script(request, &spec->body);
  if (script && receive_stdin(request, spec, file)) return script;
  free(script);
  return NULL;
}

void input_remove_file(const struct message *spec) {
  const char *path = json_string(spec->fields, "inputFile", NULL);
  if (path) disk_remove(path);
}

void input_clean_up(const struct message *spec, struct temporary *file) {
  input_remove_file(spec);
  if (file->name) temporary_end(file);
}

bool input_reader_init(struct input_reader *reader, const struct message *spec,
                       struct error *error) {
  *reader = (struct input_reader){.file = NO_HANDLE,
                                  .file_bytes = json_uint(spec->fields, "inputFileBytes", 0),
                                  .rest = &spec->body};
  if (reader->file_bytes == 0) return true;
  reader->file = disk_open(json_string(spec->fields, "inputFile", ""));
  return reader->file != NO_HANDLE ||
         error_set(error, FAIL_IO, "start the command: the file that held its stdin is gone");
}

const struct buffer *input_reader_next(struct input_reader *reader) {
  struct buffer *piece = &reader->piece;
  const struct buffer *rest = reader->rest;
  size_t wanted = size_min(PIECE_BYTES, (size_t)(reader->file_bytes - reader->offset)), length = 0;
  if (wanted == 0 || reader->has_failed) {
    input_reader_fini(reader); /* a long job then holds no space on the disk */
    reader->rest = NULL;
    return rest && !reader->has_failed ? rest : piece;
  }
  buffer_truncate(piece, 0);
  reader->has_failed =
      file_read(reader->file, reader->offset, buffer_reserve(piece, wanted), wanted, &length) ||
      length < wanted;
  if (!reader->has_failed) buffer_truncate(piece, length);
  reader->offset += piece->length;
  return piece;
}

void input_reader_fini(struct input_reader *reader) {
  handle_close(&reader->file);
  buffer_fini(&reader->piece);
}
