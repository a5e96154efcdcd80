#include "runner/quota.h"

#include <stdatomic.h>

#include "runner/disk/floor.h"
#include "runner/disk/os/file.h"
#include "runner/os/system.h"
#include "runner/os/thread.h"
#include "runner/undo/store.h"

/* A baseline that is in use lets go on its own thread. */
enum { SHED_WAIT_MS = 3000, SHED_POLL_MS = 10 };

static uint64_t own_device;
static atomic_uint_least64_t latest_serial;

static void describe_own_disk(cJSON *reply) {
  handle top = NO_HANDLE;
  if (folder_open_anchor("/", &top)) return;
  struct capacity bytes = file_disk_space(top).bytes;
  handle_close(&top);
  cJSON *disk = cJSON_AddObjectToObject(reply, "hostDisk");
  cJSON_AddNumberToObject(disk, "freeBytes", (double)bytes.available);
  cJSON_AddNumberToObject(disk, "totalBytes", (double)bytes.total);
}

bool quota_begin(const struct session *session, cJSON *facts, struct error *error) {
  if (!json_bool(session->settings, "isolated", false)) return true;
  handle top = NO_HANDLE;
  struct entry entry;
  const char *counted = json_string(session->settings, "quotaFolder", "/");
  if (!folder_open_anchor(counted, &top) && !handle_stat(top, &entry)) own_device = entry.device;
  handle_close(&top);
  describe_own_disk(facts);
  uint64_t max_bytes = json_uint(session->settings, "maxFileBytes", 0);
  return max_bytes == 0 || process_limit_file_size(max_bytes) ||
         error_set(error, FAIL_UNSUPPORTED, "limit the size of files: the system refuses");
}

void quota_note(const struct request *request) {
  const cJSON *quota = json_member(request->params, "quota");
  uint64_t serial = json_uint(quota, "serial", 0), latest = atomic_load(&latest_serial);
  if (serial <= latest || !atomic_compare_exchange_strong(&latest_serial, &latest, serial)) return;
  floor_set_quota(own_device, (int64_t)json_uint(quota, "allowedBytes", 0) -
                                  (int64_t)json_uint(quota, "usedBytes", 0));
}

bool method_quota_apply(struct request *request) {
  struct undo_store *store = request->session->undo;
  uint64_t due_ms = clock_now_ms() + SHED_WAIT_MS;
  undo_store_make_room(store);
  while (undo_store_owes_room(store) && clock_now_ms() < due_ms && !request_is_cancelled(request))
    thread_sleep(SHED_POLL_MS);
  describe_own_disk(request->reply);
  return true;
}
