#include "runner/autorun/autorun.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/autorun/names.h"
#include "runner/disk/disk.h"
#include "workspace/listing.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum {
  MAX_CONFIG_BYTES = 1 << 20,
  MAX_CONFIG_FILES = 16,
  MAX_SCANNED_DEPTH = 32,
  MAX_SCANNED_ENTRIES = 200000,
};

/* What one folder's entries say about the paths below it. */
struct findings {
  bool is_git_folder;
  struct buffer targets; /* real paths that programs load, each with a NUL */
};

struct search {
  const struct boundary *boundary;
  const char *folder;
  unsigned config_files;
  struct findings *findings;
};

static bool is_windows(const char *path) {
  return syntax_anchor_length(path) > 1;
}

bool autorun_is_named(const struct boundary *boundary, const char *path) {
  const char *below = path_below(path, boundary->root);
  return autorun_path_is_named(below ? below : path + syntax_anchor_length(path), is_windows(path));
}

/* A target that holds the whole workspace says nothing about one file in it. */
static void note_target(struct search *search, const char *target) {
  struct place place;
  place_find(&place, target, FOLLOW_LAST_LINK, search->boundary);
  if (!path_below(search->boundary->root, place.path))
    buffer_append(&search->findings->targets, place.path, strlen(place.path) + 1);
  place_fini(&place);
}

static void note_entry(struct search *search, const char *folder, const char *name) {
  char *path = path_join(folder, name);
  note_target(search, path);
  free(path);
}

struct links {
  struct search *search;
  const char *folder;
};

static bool may_be_link(enum entry_type type) {
  return type == ENTRY_LINK || type == ENTRY_UNKNOWN;
}

static bool visit_link(void *context, const char *name, enum entry_type type) {
  const struct links *links = context;
  if (may_be_link(type)) note_entry(links->search, links->folder, name);
  return true;
}

/* A folder that cannot be read has nothing to visit. */
static void visit_folder(const struct search *search, const char *path, folder_visitor *visitor,
                         void *context) {
  struct place place;
  handle folder;
  place_find(&place, path, FOLLOW_LAST_LINK, search->boundary);
  if (!place_open_folder(&place, &folder)) (void)folder_each(folder, visitor, context);
  handle_close(&folder);
  place_fini(&place);
}

static void note_links(struct search *search, const char *parent, const char *name) {
  char *folder = path_join(parent, name);
  visit_folder(search, folder, visit_link, &(struct links){search, folder});
  free(folder);
}

/* The value of a line of git's config that sets `key`, without quotes or a comment, or NULL. */
static char *config_value(const char *line, const char *key) {
  line += strspn(line, " \t");
  if (*line == '[') line += strcspn(line, "]\n");
  line += strspn(line, "] \t");
  if (!path_starts_any_case(line, key)) return NULL;
  line += strlen(key);
  line += strspn(line, " \t");
  if (*line != '=') return NULL;
  line += 1 + strspn(line + 1, " \t");
  if (*line == '"') return string_copy_n(line + 1, strcspn(line + 1, "\"\r\n"));
  size_t length = strcspn(line, "#;\r\n");
  while (length > 0 && strchr(" \t", line[length - 1])) length--;
  return string_copy_n(line, length);
}

/* Notes the path that the line gives `key`, and returns it, or NULL. */
static char *note_setting(struct search *search, const char *line, const char *key,
                          const char *base) {
  char *value = config_value(line, key);
  char *imported = value && *value ? syntax_import(value) : NULL;
  char *path = imported ? path_expand(imported, base, search->boundary->home) : NULL;
  if (path) note_target(search, path);
  free(imported);
  free(value);
  return path;
}

static void note_git_config(struct search *search, const char *path) {
  struct place place;
  struct buffer text = {0};
  place_find(&place, path, FOLLOW_LAST_LINK, search->boundary);
  if (!place.problem && place.entry.type == ENTRY_FILE && place.entry.size <= MAX_CONFIG_BYTES &&
      ++search->config_files <= MAX_CONFIG_FILES)
    disk_read(place.path, &text);
  place_fini(&place);
  char *own_folder = path_parent(path);
  for (const char *line = buffer_string(&text); *line;) {
    char *included = note_setting(search, line, "path", own_folder);
    if (included) note_git_config(search, included);
    free(included);
    free(note_setting(search, line, "hookspath", search->folder));
    free(note_setting(search, line, "fsmonitor", search->folder));
    free(note_setting(search, line, "attributesfile", search->folder));
    line += strcspn(line, "\n");
    line += *line == '\n';
  }
  free(own_folder);
  buffer_fini(&text);
}

static void note_repository(struct search *search, const char *name) {
  char *git_folder = path_join(search->folder, name);
  char *config = path_join(git_folder, "config");
  search->config_files = 0;
  note_git_config(search, config);
  note_links(search, search->folder, name);
  note_links(search, git_folder, "hooks");
  free(config);
  free(git_folder);
}

static void note_environment(struct search *search) {
  static const char *const parts[] = {"bin", "Scripts", "lib", "lib64", "etc"};
  for (size_t i = 0; i < COUNT_OF(parts); i++) note_entry(search, search->folder, parts[i]);
}

static bool visit_neighbour(void *context, const char *name, enum entry_type type) {
  struct search *search = context;
  const char *rest = path_below(search->boundary->root, search->folder);
  bool is_above_workspace = rest && *rest;
  if (autorun_name_is(name, ".git")) note_repository(search, name);
  if (autorun_name_is(name, "head") && type != ENTRY_FOLDER && !is_above_workspace)
    search->findings->is_git_folder = true;
  if (autorun_name_is(name, "pyvenv.cfg") || autorun_name_is(name, "conda-meta"))
    note_environment(search);
  if (may_be_link(type) && autorun_path_is_named(name, is_windows(search->folder)))
    note_entry(search, search->folder, name);
  return true;
}

static void release_findings(void *findings) {
  buffer_fini(&((struct findings *)findings)->targets);
  free(findings);
}

void autorun_cache_fini(struct autorun_cache *cache) {
  path_map_fini(&cache->folders, release_findings);
}

static const struct findings *findings_in(struct autorun_cache *cache,
                                          const struct boundary *boundary, const char *folder) {
  struct findings *findings = path_map_get(&cache->folders, folder);
  if (findings) return findings;
  struct search search = {boundary, folder, .findings = memory_alloc(sizeof *findings)};
  visit_folder(&search, folder, visit_neighbour, &search);
  path_map_set(&cache->folders, folder, search.findings);
  return search.findings;
}

/* A path above a target counts too, since a folder could be moved there. */
static bool findings_cover(const struct findings *findings, const char *path) {
  const struct buffer *targets = &findings->targets;
  for (size_t at = 0; at < targets->length; at += strlen(targets->data + at) + 1) {
    const char *target = targets->data + at;
    if (path_below_any_case(path, target) || path_below_any_case(target, path)) return true;
  }
  return findings->is_git_folder;
}

bool autorun_covers_cached(struct autorun_cache *cache, const struct boundary *boundary,
                           const char *real_path) {
  bool found = autorun_is_named(boundary, real_path);
  char *folder = string_copy(real_path);
  while (!found && path_depth(folder) > 0) {
    char *parent = path_parent(folder);
    free(folder);
    folder = parent;
    found = findings_cover(findings_in(cache, boundary, folder), real_path);
  }
  free(folder);
  return found;
}

bool autorun_covers(const struct boundary *boundary, const char *real_path) {
  struct autorun_cache cache = {0};
  bool found = autorun_covers_cached(&cache, boundary, real_path);
  autorun_cache_fini(&cache);
  return found;
}

struct scan {
  bool is_windows;
  size_t entries;
};

static char *find_below(struct scan *scan, handle parent, const char *name, unsigned depth) {
  handle folder = NO_HANDLE;
  struct listing listing = {0};
  bool is_read = depth < MAX_SCANNED_DEPTH && !folder_open(parent, name, &folder) &&
                 !listing_read(&listing, folder);
  scan->entries += listing.count;
  char *found = is_read && scan->entries <= MAX_SCANNED_ENTRIES ? NULL : string_copy("");
  for (size_t i = 0; !found && i < listing.count; i++) {
    const char *entry = listing.names[i];
    if (autorun_path_is_named(entry, scan->is_windows)) {
      found = string_copy(entry);
    } else if (listing_type(&listing, i, folder) == ENTRY_FOLDER) {
      char *below = find_below(scan, folder, entry, depth + 1);
      if (below) found = *below ? path_join(entry, below) : string_copy("");
      free(below);
    }
  }
  listing_fini(&listing);
  handle_close(&folder);
  return found;
}

char *autorun_find_within(const struct place *place) {
  if (place->problem || place->entry.type != ENTRY_FOLDER) return NULL;
  return find_below(&(struct scan){is_windows(place->path), 0}, place->folder, place->name, 0);
}
