#include "runner/search/traversal.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/search/glob.h"
#include "runner/search/ignore_stack.h"
#include "runner/search/matcher.h"
#include "workspace/escape.h"
#include "workspace/path.h"

enum { MAX_DEPTH = 100 };

struct level {
  struct open_folder *folder;
  size_t next, path_length;
  bool is_guarded;    /* something in it may be protected */
  bool skips_ignored; /* false in what would be left out if it had not been asked for */
  struct ignore_stack *rules;
};

struct name_filter {
  const char *glob;
  struct matcher *matcher; /* NULL without a glob */
};

struct traversal {
  const struct access *access;
  struct watchdog watchdog;
  struct name_filter wanted, excluded;
  struct batch *single_file;
  struct buffer path; /* the real path of the entry at hand */
  size_t depth;
  /* The first stands for all that is above the start, and has no folder. */
  struct level levels[1 + MAX_DEPTH];
};

static struct open_folder *open_folder_new(const char *path) {
  struct open_folder *folder = memory_alloc(sizeof *folder);
  atomic_init(&folder->holds, 1);
  folder->opened = NO_HANDLE;
  folder->path = string_copy(path);
  return folder;
}

static void open_folder_release(struct open_folder *folder) {
  if (atomic_fetch_sub(&folder->holds, 1) > 1) return;
  handle_close(&folder->opened);
  listing_fini(&folder->listing);
  free(folder->path);
  free(folder);
}

static void batch_add(struct batch **batch, struct open_folder *folder, const char *name,
                      enum skip skip) {
  if (!*batch) {
    *batch = memory_alloc(sizeof **batch);
    (*batch)->folder = folder;
    atomic_fetch_add(&folder->holds, 1);
  }
  (*batch)->entries[(*batch)->count++] = (struct batch_entry){name, skip};
}

void batch_free(struct batch *batch) {
  open_folder_release(batch->folder);
  free(batch);
}

static bool filter_init(struct traversal *traversal, struct name_filter *filter, const char *key) {
  struct request *request = traversal->access->request;
  filter->glob = json_string(request->params, key, "");
  if (!*filter->glob) return true;
  char *pattern = glob_to_pattern(filter->glob, &request->error);
  if (!pattern) return false;
  bool ignores_case = json_bool(request->params, "globIgnoresCase", false);
  char *cased = string_format("%s%s", ignores_case ? "(?i)" : "", pattern);
  filter->matcher = matcher_new(cased, "glob", traversal->watchdog, &request->error);
  free(cased);
  free(pattern);
  return filter->matcher != NULL;
}

static bool filter_matches(const struct traversal *traversal, const struct name_filter *filter,
                           const char *name) {
  const char *below = path_below(traversal->path.data, traversal->access->place.path);
  char *escaped = escape_encode(*below && strchr(filter->glob, '/') ? below : name);
  struct line line = {.text = escaped, .length = strlen(escaped)};
  size_t start;
  enum match match = matcher_find(filter->matcher, &line, &start);
  free(escaped);
  return match == MATCH_FOUND;
}

static bool is_excluded(const struct traversal *traversal, const char *name) {
  return traversal->excluded.matcher && filter_matches(traversal, &traversal->excluded, name);
}

static bool is_wanted_file(const struct traversal *traversal, const char *name) {
  if (traversal->wanted.matcher && !filter_matches(traversal, &traversal->wanted, name))
    return false;
  return !is_excluded(traversal, name);
}

/* With a slash at its end, a folder also matches a glob for all that is in it. */
static bool is_excluded_folder(struct traversal *traversal, const char *name) {
  if (!traversal->excluded.matcher) return false;
  buffer_append_string(&traversal->path, "/");
  bool has_no_wanted_entries = is_excluded(traversal, name);
  buffer_truncate(&traversal->path, traversal->path.length - 1);
  return has_no_wanted_entries || is_excluded(traversal, name);
}

static int compare_name(const void *name, const void *listed) {
  return strcmp(name, *(const char *const *)listed);
}

static bool has_entry(const struct open_folder *folder, const char *name) {
  const struct listing *listing = &folder->listing;
  return listing->count > 0 &&
         bsearch(name, listing->names, listing->count, sizeof *listing->names, compare_name);
}

static bool is_environment(const struct open_folder *folder) {
  return has_entry(folder, "pyvenv.cfg") || has_entry(folder, "conda-meta");
}

static bool is_protected(const struct traversal *traversal, const struct level *level,
                         const char *path) {
  return level->is_guarded && boundary_zone(&traversal->access->boundary, path) == ZONE_PROTECTED;
}

/* A repository within another has only its own rules. */
static void load_rules(const struct traversal *traversal, struct level *level) {
  const struct open_folder *folder = level->folder;
  if (has_entry(folder, ".git")) level->rules = NULL;
  if (!has_entry(folder, ".gitignore")) return;
  char *file = path_join(folder->path, ".gitignore");
  if (!is_protected(traversal, level, file))
    level->rules = ignore_stack_push(level->rules, folder->opened, folder->path);
  free(file);
}

/* Opens and lists the folder at hand. Returns 0 or an errno value. */
static int push(struct traversal *traversal, handle parent, const char *name) {
  const struct access *access = traversal->access;
  struct open_folder *folder = open_folder_new(traversal->path.data);
  int problem = folder_open(parent, name, &folder->opened);
  if (!problem) problem = listing_read(&folder->listing, folder->opened);
  if (problem) {
    open_folder_release(folder);
    return problem;
  }
  const struct level *above = &traversal->levels[traversal->depth];
  traversal->levels[++traversal->depth] = (struct level){
      .folder = folder,
      .path_length = traversal->path.length,
      /* Whoever approved a protected folder approved all that is in it. */
      .is_guarded = access->zone != ZONE_PROTECTED &&
                    boundary_holds_protected(&access->boundary, folder->path),
      .rules = above->rules,
  };
  return 0;
}

static void pop(struct traversal *traversal) {
  struct level *level = &traversal->levels[traversal->depth--];
  ignore_stack_free(level->rules, level[-1].rules);
  open_folder_release(level->folder);
}

static const char *find_ignoring_rule(const struct traversal *traversal, const struct level *level,
                                      bool is_folder) {
  if (!level->skips_ignored) return NULL;
  return ignore_stack_find(level->rules, traversal->path.data, is_folder, traversal->watchdog);
}

/* A glob such as "*.log" asks for the files of the rule that it repeats. */
static bool is_ignored_file(const struct traversal *traversal, const struct level *level,
                            const char *name) {
  const char *rule = find_ignoring_rule(traversal, level, false), *glob = traversal->wanted.glob;
  return rule && !glob_names(glob, name) && !glob_names(glob, rule);
}

static bool is_clutter(const struct traversal *traversal, const char *name) {
  if (strcmp(name, ".git") != 0 && strcmp(name, "node_modules") != 0) return false;
  return !glob_names(traversal->wanted.glob, name) &&
         !glob_names(traversal->access->subject.path, name);
}

/* These two say whether the entry at hand belongs in a batch, and with which `*skip`. */

static bool visit_file(const struct traversal *traversal, const struct level *level,
                       const char *name, enum entry_type type, enum skip *skip) {
  if (!is_wanted_file(traversal, name)) return false;
  if (is_protected(traversal, level, traversal->path.data))
    *skip = SKIP_PROTECTED;
  else if (is_ignored_file(traversal, level, name))
    *skip = SKIP_IGNORED_FILE;
  else if (type != ENTRY_FILE || traversal->path.length > PATH_MAX_BYTES)
    *skip = SKIP_UNREADABLE;
  return true;
}

static bool visit_folder(struct traversal *traversal, const struct level *level, const char *name,
                         enum skip *skip) {
  if (is_excluded_folder(traversal, name)) return false;
  if (is_clutter(traversal, name)) {
    *skip = SKIP_PACKAGES;
    return strcmp(name, ".git") != 0;
  }
  bool is_named = glob_names(traversal->wanted.glob, name);
  bool would_be_ignored = find_ignoring_rule(traversal, level, true) != NULL;
  if (is_protected(traversal, level, traversal->path.data))
    *skip = SKIP_PROTECTED;
  else if (would_be_ignored && !is_named)
    *skip = SKIP_IGNORED_FOLDER;
  else if (traversal->path.length > PATH_MAX_BYTES || traversal->depth == MAX_DEPTH ||
           push(traversal, level->folder->opened, name))
    *skip = SKIP_UNREADABLE;
  if (*skip) return true;
  if (!level->skips_ignored || would_be_ignored) return false;

  struct level *entered = &traversal->levels[traversal->depth];
  entered->skips_ignored = !is_environment(entered->folder);
  if (entered->skips_ignored) load_rules(traversal, entered);
  if (entered->skips_ignored || is_named) return false;
  pop(traversal);
  *skip = SKIP_ENVIRONMENT;
  return true;
}

static void visit_next(struct traversal *traversal, struct level *level, struct batch **batch) {
  struct open_folder *folder = level->folder;
  const char *name = folder->listing.names[level->next];
  enum entry_type type = listing_type(&folder->listing, level->next++, folder->opened);
  struct buffer *path = &traversal->path;
  buffer_truncate(path, level->path_length);
  if (path->data[path->length - 1] != '/') buffer_append_string(path, "/");
  buffer_append_string(path, name);

  enum skip skip = type == ENTRY_LINK ? SKIP_LINK : SKIP_NONE;
  if (type == ENTRY_LINK ||
      (type == ENTRY_FOLDER ? visit_folder(traversal, level, name, &skip)
                            : visit_file(traversal, level, name, type, &skip)))
    batch_add(batch, folder, name, skip);
}

struct batch *traversal_next(struct traversal *traversal) {
  struct batch *batch = traversal->single_file;
  traversal->single_file = NULL;
  while (traversal->depth > 0 && watchdog_allows(traversal->watchdog)) {
    struct level *level = &traversal->levels[traversal->depth];
    if (batch && (batch->folder != level->folder || batch->count == BATCH_MAX_ENTRIES)) break;
    if (level->next < level->folder->listing.count) {
      visit_next(traversal, level, &batch);
      continue;
    }
    if (level->folder->listing.incomplete) batch_add(&batch, level->folder, "", SKIP_UNREADABLE);
    pop(traversal);
  }
  return batch;
}

static bool start_at_folder(struct traversal *traversal) {
  const struct access *access = traversal->access;
  if (!access_succeeded(access, push(traversal, access->place.folder, access->place.name)))
    return false;
  struct level *above = &traversal->levels[0], *level = &traversal->levels[1];
  if (!json_bool(access->request->params, "skipIgnored", false) || is_environment(level->folder))
    return true;
  bool is_start_ignored;
  level->rules = above->rules = ignore_stack_above(access, traversal->watchdog, &is_start_ignored);
  level->skips_ignored = !is_start_ignored;
  if (level->skips_ignored) load_rules(traversal, level);
  return true;
}

static bool start_at_file(struct traversal *traversal) {
  const struct access *access = traversal->access;
  if (!access_expect_file(access)) return false;
  if (!is_wanted_file(traversal, access->place.name)) return true;
  struct open_folder *folder = open_folder_new(access->place.path);
  (void)path_ascend(folder->path);
  int problem = folder_open(access->place.folder, ".", &folder->opened);
  batch_add(&traversal->single_file, folder, access->place.name,
            problem ? SKIP_UNREADABLE : SKIP_NONE);
  open_folder_release(folder);
  return true;
}

struct traversal *traversal_new(const struct access *access, struct watchdog watchdog) {
  struct traversal *traversal = memory_alloc(sizeof *traversal);
  traversal->access = access;
  traversal->watchdog = watchdog;
  if (filter_init(traversal, &traversal->wanted, "glob") &&
      filter_init(traversal, &traversal->excluded, "exclude"))
    return traversal;
  traversal_free(traversal);
  return NULL;
}

bool traversal_start(struct traversal *traversal) {
  const struct place *place = &traversal->access->place;
  buffer_append_string(&traversal->path, place->path);
  bool is_folder = !place->problem && place->entry.type == ENTRY_FOLDER;
  return is_folder ? start_at_folder(traversal) : start_at_file(traversal);
}

void traversal_free(struct traversal *traversal) {
  if (!traversal) return;
  while (traversal->depth > 0) pop(traversal);
  ignore_stack_free(traversal->levels[0].rules, NULL);
  if (traversal->single_file) batch_free(traversal->single_file);
  matcher_free(traversal->wanted.matcher);
  matcher_free(traversal->excluded.matcher);
  buffer_fini(&traversal->path);
  free(traversal);
}
