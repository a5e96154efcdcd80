#include "runner/undo/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"
#include "runner/undo/internal.h"
#include "runner/undo/journal.h"

enum {
  MAX_BY_BYTES = 2048,
  OPEN_RETRY_MS = 5,
  OPEN_WAIT_MS = 5000,
  SET_OVERHEAD_BYTES = 4096,
};

bool record_check(const cJSON *record, struct error *error) {
  if (!record) return true;
  const cJSON *by = json_member(record, "by");
  char *text = by ? json_print(by) : NULL;
  bool is_small = !text || strlen(text) <= MAX_BY_BYTES;
  free(text);
  if (!set_id_is_valid(json_string(record, "id", "")))
    return error_set(error, FAIL_INVALID, "record.id: not 1 to 32 small letters and digits");
  return is_small || error_set(error, FAIL_INVALID, "record.by: more than %d bytes", MAX_BY_BYTES);
}

struct recording *recording_begin(struct undo_store *store, const char *conversation,
                                  const char *root, const cJSON *record) {
  if (!record || !undo_store_is_enabled(store) || !record_check(record, &(struct error){0}))
    return NULL;
  uint32_t random = 0;
  if (!random_u32(&random)) random = (uint32_t)clock_wall_ms();
  struct recording *recording = memory_alloc(sizeof *recording);
  *recording = (struct recording){
      .store = store,
      .id = string_copy(json_string(record, "id", "")),
      .name = set_name(json_string(record, "id", ""), conversation),
      .root = string_copy(root),
      .by = cJSON_Duplicate(json_member(record, "by"), true),
      .is_required = json_bool(record, "required", false),
      .sets = NO_HANDLE,
      .last_id = (uint64_t)random << 32,
      .packs = {{.file = NO_HANDLE}, {.file = NO_HANDLE}},
  };
  recording->step = recording_next_id(recording);
  recording->summary = summary_begin(recording->root);
  return recording;
}

uint64_t recording_next_id(struct recording *recording) {
  return ++recording->last_id;
}

enum loss loss_of_problem(int problem) {
  bool is_full = problem == PROBLEM_AT_FLOOR || problem == ENOSPC || file_is_past_quota(problem);
  return is_full ? LOSS_DISK_FULL : LOSS_NO_STORE;
}

/* A quota does not show in the disk's free space, and nobody is asked at one either. */
static void begin_outage(struct recording *recording, int problem) {
  recording->outage = loss_of_problem(problem);
  if (file_is_past_quota(problem) && undo_store_is_near(recording->store))
    recording->is_required = false;
}

/* The set may be in the middle of being undone or removed. */
static int open_set(struct recording *recording) {
  for (uint64_t end_ms = clock_now_ms() + OPEN_WAIT_MS;; thread_sleep(OPEN_RETRY_MS)) {
    int problem = undo_store_open_sets(recording->store, true, &recording->sets);
    if (problem) return problem;
    problem = floor_check(recording->sets, (struct claim){0});
    if (!problem) problem = set_open(&recording->set, recording->sets, recording->name, SET_APPEND);
    if (!problem) return 0;
    set_close(&recording->set);
    handle_close(&recording->sets);
    if ((problem != EBUSY && problem != ENOENT) || clock_now_ms() >= end_ms) return problem;
  }
}

bool recording_open(struct recording *recording) {
  if (recording->outage || recording->set.name) return !recording->outage;
  struct entry folder;
  int problem = open_set(recording);
  if (!problem) problem = handle_stat(recording->set.folder, &folder);
  if (problem) {
    begin_outage(recording, problem);
    return false;
  }
  recording->device = folder.device;
  return true;
}

/* Every recording writes a header, since another's may be torn. */
bool recording_flush(struct recording *recording) {
  struct buffer *lines = &recording->lines;
  if (recording_open(recording) && lines->length > 0) {
    struct buffer text = {0};
    if (recording->journal_bytes == 0) {
      journal_encode_header(&text, recording->by, recording->undoes);
      undo_store_take_lines(recording->store, recording->name, &text);
    }
    buffer_move(&text, lines);
    int problem = undo_store_append(recording->store, &recording->set, &text);
    if (problem) begin_outage(recording, problem);
    recording->journal_bytes += text.length;
    buffer_fini(&text);
  }
  buffer_truncate(lines, 0);
  return !recording->outage;
}

void recording_announce(struct recording *recording, struct change *change) {
  journal_encode_change(&recording->lines, recording->step, change);
  if (recording_flush(recording)) {
    set_vouch_for(&recording->set, &change->before.entry);
    return;
  }
  hold_cancel(recording, change);
  change->loss = recording->outage;
}

void recording_settle(struct recording *recording, const struct change *change, bool was_made) {
  if (was_made) {
    summary_add(&recording->summary, change);
    recording->change_count += change_kind(change) != CHANGE_NONE;
  } else {
    journal_encode_retraction(&recording->lines, recording->step);
    (void)recording_flush(recording);
  }
}

static void add_one(struct recording *recording, struct change change) {
  /* A folder's time alone is not worth a set, so it waits for a change that is. */
  if (change_kind(&change) == CHANGE_NONE)
    journal_encode_change(&recording->lines, recording->step, &change);
  else
    recording_announce(recording, &change);
  recording_settle(recording, &change, true);
}

/* A folder cannot take a file's place in one step, so the journal has no such change. */
void recording_add(struct recording *recording, const struct change *change) {
  bool was_folder = change->before.entry.type == ENTRY_FOLDER;
  bool is_folder = change->after.entry.type == ENTRY_FOLDER;
  if (change_kind(change) != CHANGE_CHANGED || was_folder == is_folder) {
    add_one(recording, *change);
    return;
  }
  struct change removal = *change;
  removal.after = (struct file_state){0};
  add_one(recording, removal);
  add_one(recording, (struct change){.path = change->path, .after = change->after});
}

void recording_flag(struct recording *recording, enum step_flag flag) {
  recording->summary.flags |= flag;
}

static void write_last_lines(struct recording *recording) {
  struct summary *summary = &recording->summary;
  recording_add_folder_times(recording, NULL);
  if (summary->flags) journal_encode_flags(&recording->lines, summary->flags);
  (void)recording_flush(recording);
  if (!recording->set.name) return;
  set_touch(&recording->set);
  undo_store_count(recording->store, summary->held_bytes - summary->deleted_bytes +
                                         recording->journal_bytes + SET_OVERHEAD_BYTES);
}

static void remove_set_if_unused(struct recording *recording) {
  struct entry journal;
  set_close(&recording->set);
  if (!set_open(&recording->set, recording->sets, recording->name, SET_OWN) &&
      !handle_stat(recording->set.journal, &journal) && journal.size <= recording->journal_bytes)
    (void)set_destroy(&recording->set);
}

/* Folder times alone make no set, but they belong to the one that their turn has or gets. */
static void keep_folder_times(struct recording *recording) {
  struct set set = {0};
  handle sets;
  bool has_set = !undo_store_open_sets(recording->store, false, &sets) &&
                 !set_open(&set, sets, recording->name, SET_READ) &&
                 set_undone(&set) == UNDONE_NONE;
  set_close(&set);
  handle_close(&sets);
  if (has_set)
    write_last_lines(recording);
  else
    undo_store_defer_lines(recording->store, recording->name, &recording->lines);
}

void recording_end(struct recording *recording, cJSON *reply) {
  if (!recording) return;
  for (size_t i = 0; i < COUNT_OF(recording->packs); i++) handle_close(&recording->packs[i].file);
  if (recording->change_count > 0)
    write_last_lines(recording);
  else if (recording->set.name)
    remove_set_if_unused(recording);
  else if (recording->lines.length > 0 && !recording->undoes)
    keep_folder_times(recording);
  set_close(&recording->set);
  handle_close(&recording->sets);

  cJSON *changes = cJSON_AddObjectToObject(reply, "changes");
  cJSON_AddStringToObject(changes, "id", recording->id);
  summary_end(&recording->summary, changes);
  path_map_fini(&recording->folder_times, free);
  buffer_fini(&recording->lines);
  cJSON_Delete(recording->by);
  free(recording->undoes);
  free(recording->root);
  free(recording->name);
  free(recording->id);
  free(recording);
}
