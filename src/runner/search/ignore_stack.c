#include "runner/search/ignore_stack.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/search/gitignore.h"
#include "workspace/path.h"

/* For all that are in force together. A file that does not fit is not obeyed. */
enum { MAX_STACK_BYTES = 1024 * 1024 };

struct ignore_stack {
  struct ignore_stack *outer;
  size_t bytes;       /* with those of the outer ones */
  size_t path_length; /* of its folder, with the slash */
  struct gitignore rules;
};

static bool read_rules(handle folder, size_t max_bytes, struct buffer *contents) {
  handle file;
  struct entry entry;
  size_t length = 0;
  bool is_read = !file_open_entry(folder, ".gitignore", &file, &entry) && entry.size <= max_bytes &&
                 !file_read(file, 0, buffer_reserve(contents, (size_t)entry.size),
                            (size_t)entry.size, &length);
  buffer_truncate(contents, length);
  handle_close(&file);
  return is_read;
}

struct ignore_stack *ignore_stack_push(struct ignore_stack *outer, handle folder,
                                       const char *path) {
  size_t used = outer ? outer->bytes : 0;
  struct buffer contents = {0};
  if (!read_rules(folder, MAX_STACK_BYTES - used, &contents)) {
    buffer_fini(&contents);
    return outer;
  }
  struct ignore_stack *stack = memory_alloc(sizeof *stack);
  stack->outer = outer;
  stack->bytes = used + contents.length;
  stack->path_length = strlen(path) + !path_ends_with(path, "/");
  gitignore_init(&stack->rules, &contents);
  return stack;
}

void ignore_stack_free(struct ignore_stack *stack, const struct ignore_stack *base) {
  while (stack && stack != base) {
    struct ignore_stack *outer = stack->outer;
    gitignore_fini(&stack->rules);
    free(stack);
    stack = outer;
  }
}

const char *ignore_stack_find(const struct ignore_stack *stack, const char *path, bool is_folder,
                              struct watchdog watchdog) {
  const struct ignore_rule *rule = NULL;
  for (; stack && !rule; stack = stack->outer)
    rule = gitignore_find(&stack->rules, path + stack->path_length, is_folder, watchdog);
  return rule && !rule->keeps ? rule->pattern : NULL;
}

static bool is_free_to_read(const struct access *access, const char *path) {
  enum zone zone = boundary_zone(&access->boundary, path);
  bool guards_outside = json_bool(access->request->params, "guardOutside", false);
  return zone == ZONE_INSIDE || (zone == ZONE_OUTSIDE && !guards_outside);
}

/* NO_HANDLE unless the folder is free to read, and still has that real path. */
static handle open_folder(const struct access *access, const char *path) {
  handle folder = NO_HANDLE;
  if (!is_free_to_read(access, path)) return folder;
  struct place place;
  place_find(&place, path, KEEP_LAST_LINK, &access->boundary);
  if (strcmp(place.path, path) == 0) (void)place_open_folder(&place, &folder);
  place_fini(&place);
  return folder;
}

/* The length of the path of the highest folder whose rules count. */
static size_t find_top(const struct access *access) {
  char *path = string_copy(access->place.path);
  size_t top = strlen(path_below(path, access->boundary.root) ? access->boundary.root : path);
  for (bool goes_on = true; goes_on;) {
    struct entry entry;
    handle folder = open_folder(access, path);
    bool is_top = folder != NO_HANDLE && !folder_stat(folder, ".git", &entry);
    if (is_top) top = strlen(path);
    goes_on = folder != NO_HANDLE && !is_top && path_ascend(path);
    handle_close(&folder);
  }
  free(path);
  return top;
}

static struct ignore_stack *push_if_free(const struct access *access, struct ignore_stack *stack,
                                         const char *path) {
  char *file = path_join(path, ".gitignore");
  handle folder = is_free_to_read(access, file) ? open_folder(access, path) : NO_HANDLE;
  if (folder != NO_HANDLE) stack = ignore_stack_push(stack, folder, path);
  handle_close(&folder);
  free(file);
  return stack;
}

struct ignore_stack *ignore_stack_above(const struct access *access, struct watchdog watchdog,
                                        bool *is_ignored) {
  const char *start = access->place.path;
  struct ignore_stack *stack = NULL;
  struct buffer path = {0};
  buffer_append(&path, start, find_top(access));
  *is_ignored = false;
  while (start[path.length] && !*is_ignored && watchdog_allows(watchdog)) {
    stack = push_if_free(access, stack, path.data);
    buffer_append(&path, start + path.length, 1 + strcspn(start + path.length + 1, "/"));
    *is_ignored = ignore_stack_find(stack, path.data, true, watchdog) != NULL;
    /* What a repository says of a workspace that it ignores is not meant for the files in it. */
    if (*is_ignored && path_below(access->boundary.root, path.data)) {
      ignore_stack_free(stack, NULL);
      stack = NULL;
      *is_ignored = false;
      bool is_inside = path_below(start, access->boundary.root) != NULL;
      buffer_truncate(&path, 0);
      buffer_append_string(&path, is_inside ? access->boundary.root : start);
    }
  }
  buffer_fini(&path);
  return stack;
}
