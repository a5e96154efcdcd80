#include "runner/undo/change.h"

#include <stdlib.h>
#include <string.h>

#include "core/bytes.h"
#include "core/memory.h"
#include "runner/disk/os/file.h"

enum { END_BYTES = DIGEST_MAX_BYTES / 2, WORD_BYTES = 8 };

/* Each step can be reversed, so two texts that differ in one word never collide. */
static uint64_t mix(uint64_t digest, uint64_t word) {
  digest = (digest ^ word) * 0x9E3779B97F4A7C15U;
  return digest ^ digest >> 32;
}

static uint64_t absorb(uint64_t digest, const uint8_t *bytes, size_t length) {
  for (; length >= WORD_BYTES; bytes += WORD_BYTES, length -= WORD_BYTES)
    digest = mix(digest, (uint64_t)bytes_get_u32(bytes) << 32 | bytes_get_u32(bytes + 4));
  for (size_t i = 0; i < length; i++) digest = mix(digest, bytes[i]);
  return digest;
}

uint64_t digest_of_bytes(const void *bytes, size_t size) {
  const uint8_t *start = bytes;
  uint64_t digest = size <= DIGEST_MAX_BYTES
                        ? absorb(1, start, size)
                        : absorb(absorb(1, start, END_BYTES), start + size - END_BYTES, END_BYTES);
  return digest ? digest : 1;
}

uint64_t digest_of_file(handle file, uint64_t size) {
  size_t tail = size > DIGEST_MAX_BYTES ? END_BYTES : 0, head = tail ? END_BYTES : (size_t)size;
  size_t head_read, tail_read;
  char *bytes = memory_resize(NULL, head + tail + 1);
  bool is_whole = !file_read(file, 0, bytes, head, &head_read) && head_read == head &&
                  !file_read(file, size - tail, bytes + head, tail, &tail_read) &&
                  tail_read == tail;
  uint64_t digest = is_whole ? digest_of_bytes(bytes, head + tail) : 0;
  free(bytes);
  return digest;
}

int state_read_without_digest(struct file_state *state, handle folder, const char *name) {
  *state = (struct file_state){0};
  int problem = folder_stat(folder, name, &state->entry);
  if (!problem && state->entry.type == ENTRY_LINK)
    (void)folder_read_link(folder, name, &state->target);
  return problem;
}

int state_read(struct file_state *state, handle folder, const char *name) {
  int problem = state_read_without_digest(state, folder, name);
  handle file;
  if (state->entry.type == ENTRY_FILE && !file_open(folder, name, &file)) {
    state->digest = digest_of_file(file, state->entry.size);
    handle_close(&file);
  }
  return problem;
}

void state_fini(struct file_state *state) {
  free(state->target);
  *state = (struct file_state){0};
}

bool time_equals(struct file_time a, struct file_time b) {
  return a.seconds == b.seconds && a.nanoseconds == b.nanoseconds;
}

/* A copy that undo has put back may lack the owner and the set-user-ID bit of the original, and has
 * another identity and time of change. So has any file after some disks are mounted again. */
bool state_matches(const struct file_state *now, const struct file_state *recorded) {
  const struct entry *a = &now->entry, *b = &recorded->entry;
  if (a->type != b->type) return false;
  if (!state_exists(now)) return true;
  bool has_same_rights = a->owner == b->owner && a->group == b->group && a->mode == b->mode;
  if (a->number == b->number && !has_same_rights) return false;
  if (a->type == ENTRY_LINK && now->target && recorded->target)
    return strcmp(now->target, recorded->target) == 0;
  if ((a->mode & 0777) != (b->mode & 0777)) return false;
  if (a->type == ENTRY_FOLDER) return true;
  return a->size == b->size && time_equals(a->modified, b->modified) &&
         (!now->digest || !recorded->digest || now->digest == recorded->digest);
}

enum change_kind change_kind(const struct change *change) {
  const struct entry *before = &change->before.entry, *after = &change->after.entry;
  if (!state_exists(&change->before))
    return state_exists(&change->after) ? CHANGE_ADDED : CHANGE_NONE;
  if (!state_exists(&change->after)) return CHANGE_REMOVED;
  if (change->from) return CHANGE_MOVED;
  bool is_same_folder = before->type == ENTRY_FOLDER && after->type == ENTRY_FOLDER &&
                        before->mode == after->mode && before->owner == after->owner &&
                        before->group == after->group;
  return is_same_folder ? CHANGE_NONE : CHANGE_CHANGED;
}

const char *change_kind_name(enum change_kind kind) {
  static const char *const names[] = {"none", "added", "changed", "moved", "removed"};
  return names[kind];
}

const char *loss_name(enum loss loss) {
  static const char *const names[LOSS_COUNT] = {
      "",           "too-large", "disk-full", "overwritten", "no-baseline",
      "unreadable", "special",   "no-store"};
  return names[loss];
}
