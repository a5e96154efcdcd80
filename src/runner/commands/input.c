#include "runner/commands/input.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/disk.h"
#include "runner/disk/os/file.h"
#include "runner/os/system.h"
#include "workspace/path.h"
#include "workspace/workspace.h"

enum {
  MAX_SCRIPT_BYTES = 4 * 1024 * 1024,
  MAX_STDIN_BYTES = 64 * 1024 * 1024,
  PIECE_BYTES = 256 * 1024,           /* a shorter stdin needs no file */
  SPARED_BYTES = 64 * 1024 * 1024,    /* of the disk, which the command may need */
  ABANDONED_MS = 24 * 60 * 60 * 1000, /* then a file was left by a runner that was killed */
};

struct spool {
  handle file;
  uint64_t bytes;
  bool is_full;
};

static void remove_abandoned(const char *folder) {
  cJSON *names = disk_list(folder), *name;
  int64_t oldest_s = (int64_t)((clock_wall_ms() - ABANDONED_MS) / 1000);
  cJSON_ArrayForEach (name, names) {
    char *path = path_join(folder, name->valuestring);
    struct entry entry;
    if (!folder_stat(NO_HANDLE, path, &entry) && entry.modified.seconds < oldest_s)
      disk_remove(path);
    free(path);
  }
  cJSON_Delete(names);
}

static handle create_file(const struct request *request, cJSON *spec) {
  char *folder = path_join(workspace_state_folder(request->session->workspace), "input");
  char *name = file_temporary_name(), *path = path_join(folder, name);
  remove_abandoned(folder);
  bool has_folder = disk_make_folders(folder, &(struct error){0});
  handle file = has_folder ? disk_replace(path, &(struct buffer){0}) : NO_HANDLE;
  if (file != NO_HANDLE) cJSON_AddStringToObject(spec, "inputFile", path);
  free(path);
  free(name);
  free(folder);
  return file;
}

static bool has_room(handle file) {
  struct capacity space = file_disk_space(file).bytes;
  return space.total == 0 || space.available > SPARED_BYTES;
}

/* Moves the spec's body to the end of its file. */
static void spill(struct spool *spool, const struct request *request, struct message *spec) {
  struct buffer *body = &spec->body;
  if (spool->file == NO_HANDLE) spool->file = create_file(request, spec->fields);
  spool->is_full = spool->file == NO_HANDLE || !has_room(spool->file) ||
                   file_write(spool->file, body->data, body->length);
  if (spool->is_full) return;
  spool->bytes += body->length;
  buffer_truncate(body, 0);
}

static bool receive_stdin(struct request *request, struct message *spec) {
  struct spool spool = {.file = NO_HANDLE};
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

char *input_receive(struct request *request, struct message *spec) {
  char *script = receive_script(request, &spec->body);
  if (script && receive_stdin(request, spec)) return script;
  free(script);
  return NULL;
}

void input_clean_up(const struct message *spec) {
  const char *path = json_string(spec->fields, "inputFile", NULL);
  if (path) disk_remove(path);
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
