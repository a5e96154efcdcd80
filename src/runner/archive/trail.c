#include "runner/archive/trail.h"

#include <stdlib.h>

#include "runner/disk/recursive.h"
#include "workspace/escape.h"
#include "workspace/path.h"

enum { MAX_NAMED = 16 };

size_t trail_enter(struct trail *trail, const char *name) {
  size_t mark = trail->below.length;
  if (mark > 0) buffer_append_string(&trail->below, "/");
  buffer_append_string(&trail->below, name);
  trail->depth++;
  return mark;
}

void trail_leave(struct trail *trail, size_t mark) {
  buffer_truncate(&trail->below, mark);
  trail->depth--;
}

char *trail_path(const struct trail *trail) {
  return path_join(trail->top->place.path, buffer_string(&trail->below));
}

bool trail_is_protected(const struct trail *trail) {
  const struct access *top = trail->top;
  if (top->zone == ZONE_PROTECTED) return false;
  char *path = trail_path(trail);
  bool is_protected = boundary_zone(&top->boundary, path) == ZONE_PROTECTED;
  free(path);
  return is_protected;
}

bool trail_leave_out(struct trail *trail, const char *cause) {
  if (++trail->left_out > MAX_NAMED) return true;
  cJSON *reply = trail->top->request->reply, *item = cJSON_CreateObject();
  cJSON *named = trail->left_out == 1 ? cJSON_AddArrayToObject(reply, "leftOutPaths")
                                      : cJSON_GetObjectItem(reply, "leftOutPaths");
  escape_add(item, "path", buffer_string(&trail->below));
  cJSON_AddStringToObject(item, "cause", cause);
  cJSON_AddItemToArray(named, item);
  return true;
}

/* Release its path with free(). */
static struct subject subject_here(const struct trail *trail, char **path) {
  struct subject subject = trail->top->subject;
  char *below = escape_encode(buffer_string(&trail->below));
  subject.path = *path = path_join(subject.path, below);
  free(below);
  return subject;
}

bool trail_fail(const struct trail *trail, enum error_code code, const char *cause) {
  char *path;
  struct subject subject = subject_here(trail, &path);
  problem_say(&subject, code, "", cause);
  free(path);
  return false;
}

bool trail_succeeded(const struct trail *trail, int problem) {
  if (!problem) return true;
  char *path;
  struct subject subject = subject_here(trail, &path);
  problem_report(&subject, problem);
  free(path);
  return false;
}

bool trail_count(struct trail *trail) {
  if (++trail->entries <= trail->max_entries || trail->max_entries == 0) return true;
  return problem_say(&trail->top->subject, FAIL_LIMIT, "",
                     "has over 300,000 entries; copy its folders one by one, or pack it first");
}

bool trail_may_descend(const struct trail *trail) {
  return trail->depth < MAX_COPY_DEPTH ||
         trail_fail(trail, FAIL_LIMIT, "lies too many folders deep to be copied");
}

void trail_fini(struct trail *trail) {
  cJSON_AddNumberToObject(trail->top->request->reply, "leftOut", (double)trail->left_out);
  buffer_fini(&trail->below);
}
