#include "runner/undo/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "runner/disk/os/file.h"
#include "runner/undo/path_map.h"
#include "workspace/escape.h"
#include "workspace/os/syntax.h"
#include "workspace/path.h"

enum { READ_BYTES = 64 * 1024, MAX_LINE_BYTES = 256 * 1024, NANOSECONDS_IN_SECOND = 1000000000 };
/* No disk has larger files or later times, and sums of these do not overflow. */
#define MAX_SIZE (UINT64_C(1) << 53)
#define MAX_SECONDS (INT64_C(1) << 39)

/* The numbers of a state and of held contents, in the order in which they are written. */
enum { TYPE, MODE, OWNER, GROUP, LINKS, SIZE, NUMBER, SECONDS, NANOSECONDS, DIGEST, STATE_FIELDS };
enum { HELD_FILE, HELD_OFFSET, HELD_IS_ORIGINAL, HELD_IS_DELETED, HELD_FIELDS };

/* JSON's own numbers have only 53 bits. */
static void add_numbers(cJSON *line, const char *key, const uint64_t *numbers, size_t count) {
  struct buffer text = {0};
  for (size_t i = 0; i < count; i++) buffer_printf(&text, "%s%" PRIx64, i ? " " : "", numbers[i]);
  cJSON_AddStringToObject(line, key, text.data);
  buffer_fini(&text);
}

static bool read_numbers(const char *text, uint64_t *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    char *end;
    numbers[i] = strtoull(text, &end, 16);
    if (end == text) return false;
    text = end;
  }
  return !*text;
}

/* The newline comes first, so that a torn line does not spoil the next. */
static void encode(struct buffer *lines, cJSON *line) {
  char *text = json_print(line);
  buffer_printf(lines, "\n%s", text);
  free(text);
  cJSON_Delete(line);
}

void journal_encode_header(struct buffer *lines, const cJSON *by, const char *undoes) {
  cJSON *line = cJSON_CreateObject();
  cJSON_AddNumberToObject(line, "format", UNDO_FORMAT);
  if (by) cJSON_AddItemToObject(line, "by", cJSON_Duplicate(by, true));
  if (undoes) cJSON_AddStringToObject(line, "undoes", undoes);
  encode(lines, line);
}

static void add_state(cJSON *line, const char *key, const char *target_key,
                      const struct file_state *state) {
  if (!state_exists(state)) return;
  const struct entry *entry = &state->entry;
  const uint64_t numbers[STATE_FIELDS] = {
      [TYPE] = entry->type,
      [MODE] = entry->mode,
      [OWNER] = entry->owner,
      [GROUP] = entry->group,
      [LINKS] = entry->links,
      [SIZE] = entry->size,
      [NUMBER] = entry->number,
      [SECONDS] = (uint64_t)entry->modified.seconds,
      [NANOSECONDS] = (uint64_t)entry->modified.nanoseconds,
      [DIGEST] = state->digest,
  };
  add_numbers(line, key, numbers, STATE_FIELDS);
  if (state->target) escape_add(line, target_key, state->target);
}

void journal_encode_change(struct buffer *lines, uint64_t step, const struct change *change) {
  const struct held *held = &change->held;
  cJSON *line = cJSON_CreateObject();
  add_numbers(line, "step", &step, 1);
  escape_add(line, "path", change->path);
  if (change->from) escape_add(line, "from", change->from);
  add_state(line, "before", "beforeTarget", &change->before);
  add_state(line, "after", "afterTarget", &change->after);
  const uint64_t numbers[] = {held->file, held->offset, held->is_original, held->is_deleted};
  if (held->file) add_numbers(line, "held", numbers, HELD_FIELDS);
  if (change->loss) cJSON_AddStringToObject(line, "lost", loss_name(change->loss));
  encode(lines, line);
}

static void encode_retraction(struct buffer *lines, uint64_t step, const char *key) {
  cJSON *line = cJSON_CreateObject();
  add_numbers(line, "step", &step, 1);
  cJSON_AddTrueToObject(line, key);
  encode(lines, line);
}

void journal_encode_retraction(struct buffer *lines, uint64_t step) {
  encode_retraction(lines, step, "retracted");
}

void journal_encode_step_retraction(struct buffer *lines, uint64_t step) {
  encode_retraction(lines, step, "allRetracted");
}

void journal_encode_flags(struct buffer *lines, unsigned step_flags) {
  buffer_printf(lines, "\n{\"flags\":%u}", step_flags);
}

static char *read_text(const cJSON *line, const char *key) {
  const char *escaped = json_string(line, key, NULL);
  return escaped ? escape_decode(escaped) : NULL;
}

static bool read_state(const cJSON *line, const char *key, const char *target_key,
                       struct file_state *state) {
  if (!json_member(line, key)) return true;
  uint64_t numbers[STATE_FIELDS];
  if (!read_numbers(json_string(line, key, ""), numbers, STATE_FIELDS)) return false;
  int64_t seconds = (int64_t)numbers[SECONDS];
  if (numbers[TYPE] == ENTRY_UNKNOWN || numbers[TYPE] > ENTRY_DEVICE || numbers[SIZE] > MAX_SIZE ||
      seconds > MAX_SECONDS || seconds < -MAX_SECONDS ||
      numbers[NANOSECONDS] >= NANOSECONDS_IN_SECOND)
    return false;
  state->entry = (struct entry){
      .type = (enum entry_type)numbers[TYPE],
      .mode = (uint32_t)numbers[MODE] & 07777,
      .owner = (uint32_t)numbers[OWNER],
      .group = (uint32_t)numbers[GROUP],
      .links = (uint32_t)numbers[LINKS],
      .size = numbers[SIZE],
      .number = numbers[NUMBER],
      .modified = {seconds, (int32_t)numbers[NANOSECONDS]},
  };
  state->digest = numbers[DIGEST];
  if (state->entry.type == ENTRY_LINK) state->target = read_text(line, target_key);
  return true;
}

static bool read_contents(const cJSON *line, struct change *change) {
  const char *lost = json_string(line, "lost", "");
  for (int loss = 0; loss < LOSS_COUNT; loss++) {
    if (strcmp(lost, loss_name((enum loss)loss)) == 0) change->loss = (enum loss)loss;
  }
  uint64_t numbers[HELD_FIELDS];
  if (!read_numbers(json_string(line, "held", "0 0 0 0"), numbers, HELD_FIELDS)) return false;
  change->held = (struct held){numbers[HELD_FILE], numbers[HELD_OFFSET],
                               numbers[HELD_IS_ORIGINAL] != 0, numbers[HELD_IS_DELETED] != 0};
  return change->held.offset <= MAX_SIZE && (change->loss || !*lost);
}

/* Absolute, as this system writes it, and made of plain names. */
static bool is_real_path(const char *path) {
  char *imported = path && strlen(path) <= PATH_MAX_BYTES ? syntax_import(path) : NULL;
  size_t anchor = imported && strcmp(imported, path) == 0 ? syntax_anchor_length(path) : 0;
  free(imported);
  if (anchor == 0) return false;
  for (const char *name = path + anchor; *name;) {
    size_t length = strcspn(name, "/");
    if (length <= 2 && strspn(name, ".") == length) return false;
    name += length;
    if (*name && !*++name) return false;
  }
  return true;
}

static bool read_change(const cJSON *line, struct change *change) {
  change->path = read_text(line, "path");
  change->from = read_text(line, "from");
  if (!is_real_path(change->path) || !read_state(line, "before", "beforeTarget", &change->before) ||
      !read_state(line, "after", "afterTarget", &change->after) || !read_contents(line, change))
    return false;
  enum entry_type before = change->before.entry.type, after = change->after.entry.type;
  if (change->from && !change->loss) change->before.digest = change->after.digest;
  if (change->from) return before && before == after && is_real_path(change->from);
  return before && after ? (before == ENTRY_FOLDER) == (after == ENTRY_FOLDER) : before || after;
}

struct step {
  uint32_t order;
  size_t first_entry, last_entry;
  bool is_retracted;
};

struct reader {
  struct journal *journal;
  size_t capacity;
  struct path_map steps;
};

void journal_entry_clear(struct journal_entry *entry) {
  state_fini(&entry->change.before);
  state_fini(&entry->change.after);
  free(entry->change.from);
  free(entry->change.path);
  entry->change = (struct change){0};
}

static int take_change(struct reader *reader, const cJSON *line) {
  struct journal *journal = reader->journal;
  const char *key = json_string(line, "step", "");
  struct step *step = path_map_get(&reader->steps, key);
  if (step && json_bool(line, "retracted", false))
    journal_entry_clear(&journal->entries[step->last_entry]);
  if (step && !step->is_retracted && json_bool(line, "allRetracted", false)) {
    step->is_retracted = true;
    for (size_t i = step->first_entry; i <= step->last_entry; i++) {
      if (journal->entries[i].step == step->order) journal_entry_clear(&journal->entries[i]);
    }
  }
  if (journal->count == JOURNAL_MAX_CHANGES) return EFBIG;
  struct journal_entry entry = {.line = (uint32_t)journal->count};
  if (!read_change(line, &entry.change)) {
    journal_entry_clear(&entry);
    return 0;
  }
  if (!step) {
    step = memory_alloc(sizeof *step);
    step->order = (uint32_t)reader->steps.count;
    step->first_entry = journal->count;
    path_map_set(&reader->steps, key, step);
  }
  if (journal->count == reader->capacity) {
    reader->capacity += reader->capacity / 2 + 4;
    journal->entries = memory_resize(journal->entries, reader->capacity * sizeof entry);
  }
  entry.step = step->order;
  step->last_entry = journal->count;
  journal->entries[journal->count++] = entry;
  return 0;
}

static int take_line(struct reader *reader, const char *text, size_t length) {
  struct journal *journal = reader->journal;
  cJSON *line = cJSON_ParseWithLength(text, length);
  uint64_t format = json_uint(line, "format", 0);
  if (format == UNDO_FORMAT && !journal->header) {
    journal->header = line;
    return 0;
  }
  journal->flags |= (unsigned)json_uint(line, "flags", 0);
  int problem = format > UNDO_FORMAT ? ENOTSUP : take_change(reader, line);
  cJSON_Delete(line);
  return problem;
}

/* Leaves what follows the last newline. */
static int take_lines(struct reader *reader, struct buffer *text) {
  int problem = 0;
  size_t start = 0;
  for (const char *end; !problem && (end = memchr(text->data + start, '\n', text->length - start));
       start = (size_t)(end - text->data) + 1)
    problem = take_line(reader, text->data + start, (size_t)(end - text->data) - start);
  buffer_consume(text, text->length - start > MAX_LINE_BYTES ? text->length : start);
  return problem;
}

static int compare_entries(const void *first, const void *second) {
  const struct journal_entry *a = first, *b = second;
  if (a->step != b->step) return a->step < b->step ? -1 : 1;
  return (a->line > b->line) - (a->line < b->line);
}

static void put_in_order(struct journal *journal) {
  size_t kept = 0;
  bool is_sorted = true;
  for (size_t i = 0; i < journal->count; i++) {
    if (!journal->entries[i].change.path) continue;
    if (kept > 0 && journal->entries[kept - 1].step > journal->entries[i].step) is_sorted = false;
    journal->entries[kept++] = journal->entries[i];
  }
  journal->count = kept;
  if (!is_sorted) qsort(journal->entries, kept, sizeof *journal->entries, compare_entries);
}

int journal_read(struct journal *journal, handle file) {
  *journal = (struct journal){0};
  struct reader reader = {.journal = journal};
  struct buffer text = {0};
  int problem = 0;
  size_t length = READ_BYTES;
  for (uint64_t offset = 0; !problem && length == READ_BYTES; offset += length) {
    problem = file_read(file, offset, buffer_reserve(&text, READ_BYTES), READ_BYTES, &length);
    if (problem) break;
    buffer_truncate(&text, text.length + length);
    if (length < READ_BYTES) buffer_append_string(&text, "\n");
    problem = take_lines(&reader, &text);
  }
  buffer_fini(&text);
  path_map_fini(&reader.steps, free);
  put_in_order(journal);
  return problem || journal->header ? problem : EINVAL;
}

void journal_fini(struct journal *journal) {
  for (size_t i = 0; i < journal->count; i++) journal_entry_clear(&journal->entries[i]);
  free(journal->entries);
  cJSON_Delete(journal->header);
  *journal = (struct journal){0};
}
