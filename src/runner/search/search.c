/* Goes through the tree depth first, in the order of names, and never through a link. */
#include <stdlib.h>
#include <string.h>

#include "runner/disk/os/file.h"
#include "runner/files/access.h"
#include "runner/files/methods.h"
#include "runner/os/thread.h"
#include "runner/search/glob.h"
#include "runner/search/scanner.h"
#include "workspace/escape.h"
#include "workspace/listing.h"
#include "workspace/path.h"

enum {
  DEFAULT_MAX_MATCHES = 200,
  DEFAULT_TIMEOUT_MS = 20000,
  MAX_PATTERN_BYTES = 4096,
  MAX_DEPTH = 100,
};

struct search {
  const struct access *access;
  const char *glob_text;
  struct matcher *glob;   /* NULL: every file */
  struct scanner scanner; /* without a matcher, files are listed */
  uint64_t deadline_ms, matches_left;

  struct buffer path; /* the real path of the entry at hand */
  unsigned depth;
  const char *stopped_by;
  struct {
    uint64_t protected, binary, unreadable;
  } skipped;
};

static bool may_go_on(void *context) {
  struct search *search = context;
  if (!search->stopped_by && clock_now_ms() >= search->deadline_ms) search->stopped_by = "time";
  return !search->stopped_by && request_check(search->access->request);
}

/* Without an excerpt, the file itself is the match. */
static bool send_match(void *context, uint64_t line_number, const char *excerpt) {
  struct search *search = context;
  if (search->matches_left == 0) {
    search->stopped_by = "matches";
    return false;
  }
  search->matches_left--;
  const char *relative = path_below(search->path.data, search->access->boundary.root);
  cJSON *match = cJSON_CreateObject();
  /* So that it can be passed back, a name like "~" must not read as the home folder. */
  bool looks_like_home = relative && path_below(relative, "~");
  escape_add(match, "path", relative && !looks_like_home ? relative : search->path.data);
  if (excerpt) {
    cJSON_AddNumberToObject(match, "line", (double)line_number);
    cJSON_AddStringToObject(match, "text", excerpt);
  }
  return request_write_json_line(search->access->request, match);
}

static bool glob_accepts(const struct search *search, const char *name) {
  if (!search->glob) return true;
  const char *below = path_below(search->path.data, search->access->place.path);
  char *escaped = escape_encode(*below && strchr(search->glob_text, '/') ? below : name);
  struct line line = {.text = escaped, .length = strlen(escaped)};
  size_t start;
  enum match match = matcher_find(search->glob, &line, &start);
  free(escaped);
  return match == MATCH_FOUND;
}

static void search_file(struct search *search, handle folder, const char *name) {
  if (!search->scanner.matcher) {
    (void)send_match(search, 0, NULL);
    return;
  }
  handle file;
  enum scan result =
      file_open(folder, name, &file) ? SCAN_UNREADABLE : scanner_scan(&search->scanner, file);
  handle_close(&file);
  search->skipped.binary += result == SCAN_BINARY;
  search->skipped.unreadable += result == SCAN_UNREADABLE;
}

static bool is_clutter(const struct search *search, const char *name) {
  if (strcmp(name, ".git") != 0 && strcmp(name, "node_modules") != 0) return false;
  return !glob_names(search->glob_text, name) && !glob_names(search->access->subject.path, name);
}

static int search_folder(struct search *, handle parent, const char *name);

static void search_entry(struct search *search, handle folder, const char *name,
                         enum entry_type type, bool guarded) {
  if (type == ENTRY_LINK) return;
  if (type == ENTRY_FOLDER ? is_clutter(search, name) : !glob_accepts(search, name)) return;
  bool reachable = search->path.length <= PATH_MAX_BYTES;
  if (guarded && boundary_zone(&search->access->boundary, search->path.data) == ZONE_PROTECTED)
    search->skipped.protected ++;
  else if (reachable && type == ENTRY_FILE)
    search_file(search, folder, name);
  else if (reachable && type == ENTRY_FOLDER && search->depth < MAX_DEPTH)
    search->skipped.unreadable += search_folder(search, folder, name) != 0;
  else
    search->skipped.unreadable++;
}

static void search_entries(struct search *search, handle folder, const struct listing *listing) {
  const struct access *access = search->access;
  /* Whoever approved a protected folder approved all that is in it. */
  bool guarded = access->zone != ZONE_PROTECTED &&
                 boundary_holds_protected(&access->boundary, search->path.data);
  size_t length = search->path.length;
  search->depth++;
  for (size_t i = 0; i < listing->count && may_go_on(search); i++) {
    if (search->path.data[length - 1] != '/') buffer_append_string(&search->path, "/");
    buffer_append_string(&search->path, listing->names[i]);
    search_entry(search, folder, listing->names[i], listing_type(listing, i, folder), guarded);
    buffer_truncate(&search->path, length);
  }
  search->depth--;
  search->skipped.unreadable += listing->incomplete;
}

/* Returns 0 or an errno value. */
static int search_folder(struct search *search, handle parent, const char *name) {
  handle folder;
  struct listing listing = {0};
  int problem = folder_open(parent, name, &folder);
  if (!problem) problem = listing_read(&listing, folder);
  if (!problem) search_entries(search, folder, &listing);
  listing_fini(&listing);
  handle_close(&folder);
  return problem;
}

static bool compile(struct search *search) {
  struct request *request = search->access->request;
  struct error *error = &request->error;
  const char *pattern = json_string(request->params, "pattern", "");
  if (strlen(pattern) > MAX_PATTERN_BYTES || strlen(search->glob_text) > MAX_PATTERN_BYTES)
    return error_set(error, FAIL_LIMIT, "search: a pattern or glob may have at most %d bytes",
                     MAX_PATTERN_BYTES);
  if (*pattern) search->scanner.matcher = matcher_new(pattern, "pattern", may_go_on, search, error);
  if (*search->glob_text) {
    char *translated = glob_to_pattern(search->glob_text, error);
    if (translated) search->glob = matcher_new(translated, "glob", may_go_on, search, error);
    free(translated);
  }
  return !error->code;
}

static bool run(struct search *search) {
  const struct access *access = search->access;
  const struct place *place = &access->place;
  buffer_append_string(&search->path, place->path);
  if (!place->problem && place->entry.type == ENTRY_FOLDER)
    return access_succeeded(access, search_folder(search, place->folder, place->name));
  if (!access_expect_file(access)) return false;
  if (glob_accepts(search, place->name)) search_file(search, place->folder, place->name);
  return true;
}

static void reply(const struct search *search, cJSON *reply) {
  if (search->stopped_by) cJSON_AddStringToObject(reply, "stoppedBy", search->stopped_by);
  cJSON *skipped = cJSON_AddObjectToObject(reply, "skipped");
  cJSON_AddNumberToObject(skipped, "protected", (double)search->skipped.protected);
  cJSON_AddNumberToObject(skipped, "binary", (double)search->skipped.binary);
  cJSON_AddNumberToObject(skipped, "unreadable", (double)search->skipped.unreadable);
}

static bool search_place(struct access *access) {
  struct request *request = access->request;
  struct search search = {
      .access = access,
      .glob_text = json_string(request->params, "glob", ""),
      .scanner = {.on_match = send_match, .context = &search},
      .deadline_ms = clock_now_ms() + json_uint(request->params, "timeoutMs", DEFAULT_TIMEOUT_MS),
      .matches_left = json_uint(request->params, "maxMatches", DEFAULT_MAX_MATCHES),
  };
  bool searched = compile(&search) && run(&search) && !request->error.code;
  if (searched) reply(&search, request->reply);
  matcher_free(search.scanner.matcher);
  matcher_free(search.glob);
  scanner_fini(&search.scanner);
  buffer_fini(&search.path);
  return searched;
}

bool method_search(struct request *request) {
  return access_run(request, "search", PURPOSE_READ, search_place);
}
