#include "runner/disk/writeback.h"

#include "runner/os/thread.h"

enum { STEP_BYTES = 4 * 1024 * 1024, LOOK_AGAIN_MS = 1 };

static void sync_meanwhile(void *context) {
  struct writeback *self = context;
  int problem = file_sync(self->file);
  if (problem) self->problem = problem;
  atomic_store(&self->is_syncing, false);
}

void writeback_advance(struct writeback *self, uint64_t size) {
  if (size - self->begun_bytes < STEP_BYTES) return;
  self->begun_bytes = size;
  file_start_writeback(self->file);
  if (!self->is_durable || atomic_exchange(&self->is_syncing, true)) return;
  if (!thread_start(sync_meanwhile, self)) atomic_store(&self->is_syncing, false);
}

int writeback_finish(struct writeback *self, bool is_whole) {
  int problem = self->is_durable && is_whole ? file_sync(self->file) : 0;
  while (atomic_load(&self->is_syncing)) thread_sleep(LOOK_AGAIN_MS);
  return self->problem ? self->problem : problem;
}
