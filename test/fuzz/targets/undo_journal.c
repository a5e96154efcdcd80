/* A change set's journal, which a kill, a full disk or a command may have damaged. */
#include "fuzz/support/fuzz.h"
#include "runner/changes/change_set.h"
#include "runner/undo/summary.h"

static struct input file;

int __wrap_file_read(handle opened, uint64_t offset, void *bytes, size_t space, size_t *length) {
  (void)opened;
  *length = offset < file.length ? size_min(space, file.length - (size_t)offset) : 0;
  if (*length > 0) memcpy(bytes, file.bytes + offset, *length);
  return 0;
}

/* The boundary judges a path by its text, so nothing in it may climb. */
static void check_path(const char *path) {
  char *ended = string_format("%s/", path);
  REQUIRE(path[0] == '/' && !strstr(ended, "/../") && !strstr(ended, "/./") && !strstr(path, "//"));
  free(ended);
}

static void check_history(const struct change_set *set, size_t history, struct summary *summary) {
  uint32_t index = set->histories[history].last;
  for (size_t length = 1; set->links[index].previous != NO_INDEX; length++) {
    REQUIRE(length < set->journal.count && set->links[index].history == history);
    index = set->links[index].previous;
  }
  REQUIRE(index == set->histories[history].first);
  struct change net = change_set_net(set, history);
  check_path(net.path);
  summary_add(summary, &net);
}

static void check_set(const struct change_set *set) {
  for (size_t i = 0; i < set->journal.count; i++) {
    const struct change *change = change_set_at(set, i);
    if (change->path) check_path(change->path);
    if (change->from) check_path(change->from);
    REQUIRE(change_kind(change) == CHANGE_NONE || set->links[i].history < set->history_count);
  }
  struct summary summary = summary_begin("/w");
  for (size_t i = 0; i < set->history_count; i++) check_history(set, i, &summary);
  cJSON *reply = cJSON_CreateObject();
  summary_end(&summary, reply);
  free(json_print(reply));
  cJSON_Delete(reply);
}

void fuzz(struct input input) {
  file = input;
  struct change_set set = {0};
  if (!change_set_read(&set)) check_set(&set);
  free(set.histories);
  free(set.links);
  journal_fini(&set.journal);
}
