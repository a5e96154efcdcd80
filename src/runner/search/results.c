#include "runner/search/results.h"

#include <stdlib.h>
#include <string.h>

#include "workspace/escape.h"
#include "workspace/path.h"

enum { MAX_NAMED_FOLDERS = 8, MAX_NAMED_FILES = 4 };

/* A text and a NUL follow it. */
struct record {
  enum { RECORD_FILE, RECORD_LINE, RECORD_UNREPORTED, RECORD_SKIP } type;
  union {
    enum line_role role;
    enum skip skip;
  };
  uint64_t number;
};

static void add_record(struct buffer *records, struct record record, const char *folder,
                       const char *text) {
  buffer_append(records, &record, sizeof record);
  buffer_append_string(records, folder);
  if (*folder && !path_ends_with(folder, "/")) buffer_append_string(records, "/");
  buffer_append(records, text, strlen(text) + 1);
}

void record_file(struct buffer *records, const char *folder, const char *name) {
  add_record(records, (struct record){.type = RECORD_FILE}, folder, name);
}

void record_line(struct buffer *records, enum line_role role, uint64_t number,
                 const char *excerpt) {
  struct record record = {.type = RECORD_LINE, .role = role, .number = excerpt ? number : 0};
  add_record(records, record, "", excerpt ? excerpt : "");
}

void record_unreported(struct buffer *records, uint64_t count) {
  add_record(records, (struct record){.type = RECORD_UNREPORTED, .number = count}, "", "");
}

void record_skip(struct buffer *records, enum skip skip, const char *folder, const char *name) {
  add_record(records, (struct record){.type = RECORD_SKIP, .skip = skip}, folder, name);
}

/* Release it with free(). */
static char *shown_path(const struct results *results, const char *real_path) {
  const char *relative = path_below(real_path, results->access->boundary.root);
  /* So that it can be passed back, a name like "~" must not read as the home folder. */
  bool looks_like_home = relative && path_below(relative, "~");
  return escape_encode(relative && !looks_like_home ? relative : real_path);
}

static void take_file(struct results *results, const char *real_path) {
  results->files++;
  if (atomic_load(&results->is_full)) return;
  free(results->path);
  results->path = shown_path(results, real_path);
}

static void take_line(struct results *results, const struct record *record, const char *text) {
  /* The lines before a match belong to it, and are sent only if it will be. */
  uint64_t owner = results->matches + (record->role != LINE_AFTER);
  results->matches += record->role == LINE_MATCH;
  if (results->matches > results->max_matches) atomic_store(&results->is_full, true);
  if (owner > results->max_matches) return;

  cJSON *line = cJSON_CreateObject();
  cJSON_AddStringToObject(line, "path", results->path);
  if (record->number) {
    cJSON_AddNumberToObject(line, "line", (double)record->number);
    cJSON_AddStringToObject(line, "text", text);
  }
  if (record->role != LINE_MATCH) cJSON_AddTrueToObject(line, "isContext");
  (void)request_write_json_line(results->access->request, line);
}

static const char *last_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static bool has_namesake(const cJSON *examples, const char *path) {
  const cJSON *example;
  cJSON_ArrayForEach (example, examples) {
    if (strcmp(last_name(json_string(example, "path", "")), last_name(path)) == 0) return true;
  }
  return false;
}

/* One __pycache__ stands for them all, and files leave room for folders. */
static void take_skip(struct results *results, enum skip skip, const char *real_path) {
  static const char *const reasons[SKIP_COUNT] = {
      [SKIP_IGNORED_FILE] = "gitignore",
      [SKIP_IGNORED_FOLDER] = "gitignore",
      [SKIP_ENVIRONMENT] = "environment",
      [SKIP_PACKAGES] = "packages",
  };
  results->skipped[skip]++;
  bool is_folder = skip != SKIP_IGNORED_FILE;
  unsigned *named = is_folder ? &results->named_folders : &results->named_files;
  if (!reasons[skip] || *named == (is_folder ? MAX_NAMED_FOLDERS : MAX_NAMED_FILES)) return;
  if (!results->left_out) results->left_out = cJSON_CreateArray();
  char *path = shown_path(results, real_path);
  if (!has_namesake(results->left_out, path)) {
    cJSON *example = cJSON_CreateObject();
    cJSON_AddStringToObject(example, "path", path);
    cJSON_AddBoolToObject(example, "isFolder", is_folder);
    cJSON_AddStringToObject(example, "reason", reasons[skip]);
    cJSON_AddItemToArray(results->left_out, example);
    ++*named;
  }
  free(path);
}

void results_take(struct results *results, const struct buffer *records) {
  for (const char *at = records->data; at < records->data + records->length;) {
    if (!results->counts_all && atomic_load(&results->is_full)) return;
    struct record record;
    memcpy(&record, at, sizeof record);
    const char *text = at + sizeof record;
    at = text + strlen(text) + 1;
    switch (record.type) {
    case RECORD_FILE: take_file(results, text); break;
    case RECORD_LINE: take_line(results, &record, text); break;
    case RECORD_UNREPORTED: results->matches += record.number; break;
    case RECORD_SKIP: take_skip(results, record.skip, text); break;
    }
  }
}

static void add_count(cJSON *object, const char *key, uint64_t count) {
  cJSON_AddNumberToObject(object, key, (double)count);
}

void results_reply(const struct results *results) {
  cJSON *reply = results->access->request->reply;
  const uint64_t *counts = results->skipped;
  cJSON *skipped = cJSON_AddObjectToObject(reply, "skipped");
  add_count(skipped, "protected", counts[SKIP_PROTECTED]);
  add_count(skipped, "binary", counts[SKIP_BINARY]);
  add_count(skipped, "unreadable", counts[SKIP_UNREADABLE]);
  if (!results->counts_all) return;

  cJSON *totals = cJSON_AddObjectToObject(reply, "totals");
  add_count(totals, "matches", results->matches);
  add_count(totals, "files", results->files);
  cJSON *left_out = cJSON_AddObjectToObject(reply, "leftOut");
  add_count(left_out, "links", counts[SKIP_LINK]);
  add_count(left_out, "files", counts[SKIP_IGNORED_FILE]);
  add_count(left_out, "folders",
            counts[SKIP_IGNORED_FOLDER] + counts[SKIP_ENVIRONMENT] + counts[SKIP_PACKAGES]);
  cJSON_AddItemToObject(left_out, "examples",
                        results->left_out ? cJSON_Duplicate(results->left_out, true)
                                          : cJSON_CreateArray());
}

void results_fini(struct results *results) {
  cJSON_Delete(results->left_out);
  free(results->path);
}
